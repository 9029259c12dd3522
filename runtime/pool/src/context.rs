//! The caller's context: from the context service or its cache, or else from the token.

use std::cell::RefCell;
use std::rc::Rc;

use poolc_engine::tables::ContextService;
use poolc_engine::{Context, Tables, Value, choose_version, outgoing_without_call};

use crate::Host;
use crate::adapters::{self, Delivery};
use crate::auth::Caller;
use crate::envelope::{Envelope, Purpose};
use crate::pool::Visit;

const MAX_CONTEXT_BYTES: u32 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// No older than `ttl`.
    Cached,
    Authority,
}

/// The service gave no usable answer. The log says why.
pub(crate) struct Unanswered;

/// A reply of the context service.
pub(crate) struct Lookup {
    facts: Value<'static>,
    /// Counted from when the request was sent, and never extended.
    expires: u64,
    /// The context for the token that last used this reply. Another token may have other scopes.
    latest: RefCell<(Rc<Caller>, Rc<Context<'static>>)>,
}

impl Lookup {
    fn context(&self, tables: &'static Tables, caller: &Rc<Caller>) -> Option<Rc<Context<'static>>> {
        let mut latest = self.latest.borrow_mut();
        if latest.0.client_id != caller.client_id {
            return None;
        }
        if !Rc::ptr_eq(&latest.0, caller) {
            *latest = (caller.clone(), Rc::new(caller.identity.context(tables, self.facts.clone())));
        }
        Some(latest.1.clone())
    }
}

pub(crate) async fn load<H: Host>(
    visit: &Visit<'_, H>,
    caller: &Rc<Caller>,
    traceparent: &str,
    freshness: Freshness,
) -> Result<Rc<Context<'static>>, Unanswered> {
    let (tables, cache, identity) = (visit.tables, &visit.pool.contexts, &caller.identity);
    let Some(service) = tables.settings.context else { return Ok(caller.claimed_context(tables).clone()) };
    let parts =
        [&*identity.tenant, &identity.workspace, &identity.user, identity.installation.as_deref().unwrap_or("")];
    let (key, now) = (Value::from_iter(parts).to_json(), visit.host.now());
    if freshness == Freshness::Cached
        && let Some(lookup) = cache.borrow().get(&key).filter(|lookup| now < lookup.expires)
        && let Some(context) = lookup.context(tables, caller)
    {
        return Ok(context);
    }

    let answer = ask(visit, caller, traceparent, service).await;
    let (facts, bytes) = answer.map_err(|why| {
        visit.log("context_failed", &why);
        Unanswered
    })?;
    let (context, expires) = (Rc::new(identity.context(tables, facts.clone())), now + u64::from(service.ttl_ms));
    let mut cache = cache.borrow_mut();
    if context.invalid.is_some() {
        cache.remove(&key);
    } else if cache.get(&key).is_none_or(|other| other.expires <= expires) {
        // A slow reply does not replace one that was asked for later.
        let latest = RefCell::new((caller.clone(), context.clone()));
        cache.insert(key, Rc::new(Lookup { facts, expires, latest }), bytes + context.connectors.len());
    }
    Ok(context)
}

async fn ask<H: Host>(
    visit: &Visit<'_, H>,
    caller: &Caller,
    traceparent: &str,
    ContextService { route, .. }: ContextService,
) -> Result<(Value<'static>, usize), String> {
    let (tables, claimed) = (visit.tables, caller.claimed_context(visit.tables));
    let delivery = Delivery {
        route,
        version: choose_version(tables, claimed, tables[route].runtime).ok_or("no version is a candidate")?,
        outgoing: outgoing_without_call(tables, claimed, route).map_err(|_| "the route does not evaluate")?,
        envelope: Envelope::new(visit, caller, claimed, traceparent, Purpose::Context),
        max_reply: MAX_CONTEXT_BYTES,
    };
    let data = adapters::read(tables, visit.host, delivery).await.map_err(|fault| fault.for_log())?;
    let facts = Value::parse(&data).map_err(|error| error.to_string())?;
    Ok((facts.to_static(), data.len()))
}
