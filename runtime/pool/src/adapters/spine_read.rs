//! `spine_read`: `POST /read/OPERATION` with `{args, context}`, answered by `{success, data}`.

use poolc_engine::{Outgoing, Value};

use super::ServiceRequest;
use crate::envelope::Envelope;

pub(super) fn request(operation: &str, outgoing: Outgoing, envelope: &Envelope) -> ServiceRequest {
    let body = [("args", outgoing.payload), ("context", envelope.to_value())];
    ServiceRequest::post_json(["/read/", operation].concat(), &Value::map(body))
}
