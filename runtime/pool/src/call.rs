//! One tool call, from its arguments to evidence or an error.

use std::rc::Rc;

use poolc_engine::tables::{Capability, Id, Tool};
use poolc_engine::{Call, Choice, Context, Effect, Outcome, Tables, Value};
use poolc_engine::{outgoing, resolve, satisfying_connectors};

use crate::Host;
use crate::adapters::{self, Delivery, Fault};
use crate::auth::Caller;
use crate::context::{self, Freshness};
use crate::denial::ToolError;
use crate::envelope::{Envelope, Purpose};
use crate::evidence::Evidence;
use crate::pool::Visit;

pub(crate) async fn run<H: Host>(
    visit: &Visit<'_, H>,
    caller: &Rc<Caller>,
    traceparent: &str,
    tool: &str,
    arguments: Value<'_>,
) -> Result<Evidence, ToolError> {
    let tables = visit.tables;
    let (action, input) = split_arguments(tables, tool, arguments);
    let action = action.as_ref().and_then(Value::as_str);
    // No input schema takes null, so a call of the wrong shape fails at its proper gate, after the earlier ones.
    let misshapen = input.as_ref().err().map(|why| why.to_string());
    let call = Call::new(tables, tool, action, input.unwrap_or(Value::Null));

    let target = tables.tool(tool).and_then(|tool| tables.target(tool, action));
    let writes = target.is_some_and(|capability| tables[capability].effect == Effect::Write);
    let freshness = if writes { Freshness::Authority } else { Freshness::Cached };
    let context = context::load(visit, caller, traceparent, freshness).await?;
    if let Some(why) = &context.invalid {
        visit.log("context_invalid", why);
    }

    let decision = resolve(tables, &context, &call, &mut ());
    match (decision.outcome, decision.capability.zip(decision.route)) {
        (Outcome::Denied, _) => {
            Err(ToolError::denied(tables, &context, &call, &decision, misshapen.or_else(|| call.complaint(tables))))
        }
        (Outcome::Read, Some((capability, choice))) => {
            let read = read(visit, caller, traceparent, &context, &call, capability, choice).await;
            read.map_err(|fault| {
                let (name, binding) = (&tables[tables[capability].name], &tables[tables[choice.version].binding]);
                visit.log("read_failed", &format!("{name} through {binding}: {}", fault.for_log()));
                ToolError::failed(tables, capability, choice, fault)
            })
        }
        _ => Err(ToolError::unsupported()),
    }
}

async fn read<H: Host>(
    visit: &Visit<'_, H>,
    caller: &Caller,
    traceparent: &str,
    context: &Context<'_>,
    call: &Call<'_>,
    capability: Id<Capability>,
    Choice { route, version, .. }: Choice,
) -> Result<Evidence, Fault> {
    let tables = visit.tables;
    let connectors = satisfying_connectors(tables, context, call, capability);
    let delivery = Delivery {
        route,
        version,
        outgoing: outgoing(tables, context, call, capability, route)
            .map_err(|_| Fault::Unsendable("the request cannot be built from these arguments"))?,
        envelope: Envelope::new(
            visit,
            caller,
            context,
            traceparent,
            Purpose::Call { effect: Effect::Read, connectors },
        ),
        max_reply: tables.settings.max_reply,
    };
    let data = adapters::read(tables, visit.host, delivery).await?;
    Evidence::new(tables, tables.details_of(capability), data, visit.host.now())
}

/// The action, and the capability's input or what is wrong around it.
fn split_arguments<'a>(
    tables: &Tables,
    tool: &str,
    mut arguments: Value<'a>,
) -> (Option<Value<'a>>, Result<Value<'a>, &'static str>) {
    if tables.tool(tool).is_none_or(|tool| tables[tool].capability.is_some()) {
        return (None, Ok(arguments));
    }
    let (action, input) = (arguments.remove("action"), arguments.remove("input"));
    if arguments.entries().is_empty() {
        (action, Ok(input.unwrap_or(Value::Map(Vec::new()))))
    } else {
        (action, Err("the arguments must have only `action` and `input`"))
    }
}

/// Whether some call to the tool could be allowed in this context, given the right scopes.
pub(crate) fn is_eligible(tables: &Tables, context: &Context, tool: Id<Tool>) -> bool {
    tables.targets(tool).any(|(action, _)| {
        let call = Call::open(&tables[tables[tool].name], action).with_any_scopes();
        resolve(tables, context, &call, &mut ()).outcome != Outcome::Denied
    })
}
