//! What either kind of source comes to.

use poolc_engine::Effect;
use serde_json::Value;

use super::notes::Notes;

pub struct Catalog {
    pub name: String,
    pub adapter: &'static str,
    pub operations: Vec<Operation>,
    /// The origin of an API, or the URL of an MCP server.
    pub upstream: String,
    /// Where the egress Worker puts the credential; null if there is none.
    pub credential: Value,
    /// About the source as a whole.
    pub notes: Notes,
}

pub struct Operation {
    /// Unique, and valid for a tool or an action.
    pub name: String,
    /// How the source knows it, such as `GET /pets`.
    pub label: String,
    pub group: String,
    pub description: String,
    pub effect: Effect,
    pub standing: Standing,
    pub input: Value,
    pub output: Option<Value>,
    /// The route line, without its runtime.
    pub route: String,
    pub is_form: bool,
    /// How the egress Worker builds the request, where the Pool cannot, after the key that the route names.
    pub recipe: Option<(String, Value)>,
    pub notes: Notes,
}

/// From lax to strict.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Standing {
    /// Clearly a read.
    Open,
    NeedsApproval,
    /// It cannot be sent as the source describes it.
    Forbidden,
}

impl Catalog {
    pub fn runtime(&self) -> String {
        format!("{}_upstream", self.name)
    }

    pub fn capability(&self, operation: &Operation) -> String {
        format!("{}.{}", self.name, operation.name)
    }

    /// The name in the spelling of hosts and Workers.
    pub fn dashed_name(&self) -> String {
        self.name.replace('_', "-")
    }
}

impl Standing {
    pub fn of(can_be_sent: bool, is_read: bool) -> Self {
        match (can_be_sent, is_read) {
            (false, _) => Self::Forbidden,
            (true, true) => Self::Open,
            (true, false) => Self::NeedsApproval,
        }
    }
}
