use crate::tables::Tables;
use crate::{Flaw, MAX_SAFE_INTEGER, Value, Violation, fill_defaults};

/// A decoded call. Its arguments have their defaults, and are the one value that is checked, hashed and sent.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    tool: &'a str,
    action: Option<&'a str>,
    args: Option<Value<'a>>,
    scopes_known: bool,
    pub(crate) has_unsafe_integer: bool,
}

impl<'a> Call<'a> {
    /// `args` is the capability's input.
    pub fn new(tables: &'a Tables, tool: &'a str, action: Option<&'a str>, mut args: Value<'a>) -> Self {
        let capability = tables.tool(tool).and_then(|tool| tables.target(tool, action));
        if let Some(capability) = capability.map(|id| &tables[id]).filter(|capability| capability.has_defaults) {
            fill_defaults(tables, capability.input, &mut args);
        }
        Self { tool, action, has_unsafe_integer: safe_integers(&args).is_err(), args: Some(args), scopes_known: true }
    }

    /// A call whose arguments are unknown: it is denied only if it would be with any.
    pub fn open(tool: &'a str, action: Option<&'a str>) -> Self {
        Self { tool, action, args: None, scopes_known: true, has_unsafe_integer: false }
    }

    /// Leaves the caller's scopes unknown too.
    pub fn with_any_scopes(self) -> Self {
        Self { scopes_known: false, ..self }
    }

    pub fn tool(&self) -> &'a str {
        self.tool
    }

    pub fn action(&self) -> Option<&'a str> {
        self.action
    }

    pub fn args(&self) -> Option<&Value<'a>> {
        self.args.as_ref()
    }

    pub fn scopes_known(&self) -> bool {
        self.scopes_known
    }
}

/// Past 2^53, a downstream in JavaScript would act on another number than the one that was checked.
pub fn safe_integers<'v>(value: &'v Value<'v>) -> Result<(), Violation<'v>> {
    let is_unsafe = |value: &Value| value.as_f64().is_some_and(|number| number.abs() > MAX_SAFE_INTEGER as f64);
    value.find(&is_unsafe).map_or(Ok(()), |at| Err(Violation { at, flaw: Flaw::UnsafeInteger }))
}
