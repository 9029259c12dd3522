//! What every downstream is told about a call, whichever adapter carries it.

use poolc_engine::{Catalog, Context, Effect, Value, Word};

use crate::auth::Caller;
use crate::http::{Headers, escape_header};
use crate::pool::Visit;

pub(crate) enum Purpose<'a> {
    /// The Pool asks who the caller is.
    Context,
    /// The resolver granted this effect, and these connectors satisfied its gate.
    Call { effect: Effect, connectors: Vec<&'a str> },
}

/// Each field's key in JSON, its header, and its value: text, a list of texts, or null.
pub(crate) struct Envelope<'a>([(&'static str, &'static str, Value<'a>); 13]);

impl<'a> Envelope<'a> {
    pub fn new<H>(
        visit: &'a Visit<H>,
        caller: &'a Caller,
        context: &'a Context,
        traceparent: &'a str,
        purpose: Purpose<'a>,
    ) -> Self {
        let text = |text: &'a str| Value::from(Some(text).filter(|text| !text.is_empty()));
        let installation = context.installation.as_ref();
        let installation_id = caller.identity.installation.as_deref().or(installation.map(|it| &*it.id));
        let (purpose, effect, connectors) = match purpose {
            Purpose::Context => ("context", Effect::Read, Vec::new()),
            Purpose::Call { effect, connectors } => ("call", effect, connectors),
        };
        Self([
            ("channel", "x-installation-channel", text(installation.map_or("", |it| &it.channel))),
            ("client_id", "x-client-id", text(&caller.client_id)),
            ("connectors", "x-pool-connectors", connectors.into_iter().collect()),
            ("correlation_id", "x-correlation-id", text(&visit.correlation_id)),
            ("effect", "x-pool-effect", text(effect.name())),
            ("installation_id", "x-installation-id", text(installation_id.unwrap_or(""))),
            ("policy_version", "x-policy-version", text(&context.policy_version)),
            ("purpose", "x-pool-purpose", text(purpose)),
            ("roles", "x-user-role", context.names(visit.tables, Catalog::Roles).collect()),
            ("tenant_id", "x-tenant-id", text(&context.tenant)),
            ("traceparent", "traceparent", text(traceparent)),
            ("user_id", "x-user-id", text(&context.user)),
            ("workspace_id", "x-workspace-id", text(&context.workspace)),
        ])
    }

    /// A list is joined with commas, and an empty field is left out.
    pub fn headers(&self) -> Headers {
        let header = |(_, name, value): &(_, &'static str, Value)| {
            let mut joined = String::new();
            for text in value.as_str().into_iter().chain(value.items().iter().filter_map(Value::as_str)) {
                escape_header(text, b"%,", &mut joined);
                joined.push(',');
            }
            joined.pop().map(|_| (*name, joined.into()))
        };
        self.0.iter().filter_map(header).collect()
    }

    pub fn to_value(&self) -> Value<'_> {
        Value::map(self.0.iter().map(|(key, _, value)| (*key, value.borrowed())))
    }
}

/// A W3C `traceparent` that continues the client's trace, or starts one named by the correlation id.
pub(crate) fn traceparent<H>(visit: &Visit<H>, client: Option<&str>) -> String {
    let is_hex = |text: &str, len| text.len() == len && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    let is_id = |text: &str, len| is_hex(text, len) && text.bytes().any(|digit| digit != b'0');
    let continued = client.and_then(|header| {
        let (trace, rest) = header.strip_prefix("00-")?.split_once('-')?;
        let (parent, flags) = rest.split_once('-')?;
        (is_id(trace, 32) && is_id(parent, 16) && is_hex(flags, 2)).then_some((trace, flags))
    });
    let (trace, flags) = continued.unwrap_or((&visit.correlation_id, "00"));
    ["00", trace, &visit.span_id, flags].join("-")
}
