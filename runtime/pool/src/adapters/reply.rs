//! The two shapes of a service's reply. The data is checked to be JSON, and is not taken apart.

use std::collections::HashMap;

use poolc_engine::Value;
use serde_json::value::RawValue;

use super::Fault;
use crate::host::Fetched;

const NOT_JSON: Fault = Fault::Malformed("the reply is not JSON");

/// The body is the data. An empty one is `null`.
pub(super) fn bare(reply: Fetched) -> Result<String, Fault> {
    let text = successful(reply)?;
    if text.is_empty() {
        return Ok("null".into());
    }
    let data: &RawValue = serde_json::from_str(&text).map_err(|_| NOT_JSON)?;
    Ok(if data.get().len() == text.len() { text } else { data.get().to_owned() })
}

/// `{success: true, data}` or `{success: false, error}`.
pub(super) fn wrapped(reply: Fetched) -> Result<String, Fault> {
    let (status, text) = (reply.status, successful(reply)?);
    let fields: HashMap<String, &RawValue> =
        serde_json::from_str(&text).map_err(|_| Fault::Malformed("the reply is not a JSON object"))?;
    let field = |name: &str| fields.get(name).map(|raw| raw.get());
    match field("success") {
        Some("true") => Ok(field("data").unwrap_or("null").to_owned()),
        Some("false") => Err(Fault::Refused { status, message: message(text.as_bytes()) }),
        _ => Err(Fault::Malformed("the reply has no boolean `success`")),
    }
}

fn successful(Fetched { status, body }: Fetched) -> Result<String, Fault> {
    match status {
        200..300 => String::from_utf8(body).map_err(|_| NOT_JSON),
        400..500 => Err(Fault::Refused { status, message: message(&body) }),
        _ => Err(Fault::Status(status)),
    }
}

/// The sentence in an error's body, from the places where services put one.
fn message(body: &[u8]) -> Option<String> {
    let body = Value::parse(str::from_utf8(body).ok()?).ok()?;
    let error = body.get("error");
    let places = [error.and_then(|error| error.get("message")), body.get("message"), error, body.get("detail")];
    places.into_iter().flatten().find_map(Value::as_str).map(str::to_owned)
}
