//! A downstream's data as the client gets it: checked against `output`, without `omit`, timed and hashed.

use poolc_engine::tables::Details;
use poolc_engine::{Tables, Value, validate};
use sha2::{Digest, Sha256};

use crate::adapters::Fault;
use crate::http::hex;

pub(crate) struct Evidence {
    /// JSON text.
    pub data: String,
    /// Milliseconds since the Unix epoch.
    pub time: u64,
    /// SHA-256 of `data`, in hex.
    pub hash: String,
}

impl Evidence {
    pub fn new(tables: &Tables, details: &Details, mut data: String, time: u64) -> Result<Self, Fault> {
        if details.output.is_some() || !details.omit.is_empty() {
            let mut value = Value::parse(&data)
                .map_err(|_| Fault::Malformed("the data repeats a key, or is too deep or too large to check"))?;
            if details.output.is_some_and(|schema| validate(tables, schema, &value).is_err()) {
                return Err(Fault::Malformed("the data does not fit `output`"));
            }
            if !details.omit.is_empty() {
                tables.texts(details.omit).for_each(|path| omit(&mut value, path));
                data = value.to_json();
            }
        }
        Ok(Self { hash: hex(&Sha256::digest(&data)), data, time })
    }
}

/// A step of the dotted path goes through lists, and `*` is any key.
fn omit(value: &mut Value, path: &str) {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let selects = |key: &str| step == "*" || step == key;
    match (value, rest) {
        (Value::List(items), _) => items.iter_mut().for_each(|item| omit(item, path)),
        (Value::Map(entries), None) => entries.retain(|(key, _)| !selects(key)),
        (Value::Map(entries), Some(rest)) => {
            entries.iter_mut().filter(|(key, _)| selects(key)).for_each(|(_, value)| omit(value, rest));
        }
        _ => {}
    }
}
