//! Where an API wants its credential.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::Written;
use crate::import::document::{Documents, entries, items, text};
use crate::import::notes::Notes;

pub struct Security {
    pub credential: Value,
    /// The place and lower-case name of every API key.
    keys: FxHashSet<(String, String)>,
}

fn credential(scheme: &Value) -> Option<Value> {
    let authorization = |scheme| json!({"in": "header", "name": "authorization", "scheme": scheme});
    match (text(&scheme["type"]), &*text(&scheme["scheme"]).to_lowercase()) {
        ("apiKey", _) => Some(json!({"in": scheme["in"].as_str()?, "name": scheme["name"].as_str()?})),
        ("http", "basic") => Some(authorization("Basic")),
        ("http", "bearer") | ("oauth2" | "openIdConnect", _) => Some(authorization("Bearer")),
        _ => None,
    }
}

impl Security {
    /// Takes the first scheme that the API requires, else the first that an operation does, else any.
    pub fn of(documents: &Documents, operations: &[Written], has_egress: bool, notes: &mut Notes) -> Self {
        let root = documents.root();
        let schemes = &root["components"]["securitySchemes"];
        let holders = [root].into_iter().chain(operations.iter().map(|written| written.operation));
        let required = holders.flat_map(|holder| items(&holder["security"]).iter().take(16)).flat_map(entries);
        let mut named = required.chain(entries(schemes)).map(|(name, _)| name);
        let chosen = named.find_map(|name| Some((name, credential(documents.follow(&schemes[name])?)?)));
        let declared = entries(schemes).count();
        notes.extend(match &chosen {
            _ if declared == 0 => None,
            _ if !has_egress => Some("a registry holds no credential; `--egress DIR` writes a Worker that does".into()),
            None => Some("the egress Worker supports none of the security schemes, and sends no credential".into()),
            Some((name, _)) => (declared > 1).then(|| format!("of the security schemes, only `{name:.60}` is used")),
        });
        let keys = entries(schemes).filter_map(|(_, scheme)| documents.follow(scheme));
        let keys = keys.map(|scheme| (text(&scheme["in"]).into(), text(&scheme["name"]).to_lowercase())).collect();
        Self { credential: chosen.map(|(_, credential)| credential).unwrap_or_default(), keys }
    }

    pub fn is_key(&self, place: &str, name: &str) -> bool {
        self.keys.contains(&(place.into(), name.to_lowercase()))
    }
}
