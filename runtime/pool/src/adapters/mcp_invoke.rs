//! `mcp_invoke`: `POST /invoke` with `{capability, args, context}`, answered by `{success, data}`.

use poolc_engine::{Outgoing, Value};

use super::ServiceRequest;
use crate::envelope::Envelope;

pub(super) fn request(operation: &str, outgoing: Outgoing, envelope: &Envelope) -> ServiceRequest {
    let body = [("args", outgoing.payload), ("capability", operation.into()), ("context", envelope.to_value())];
    ServiceRequest::post_json("/invoke".into(), &Value::map(body))
}
