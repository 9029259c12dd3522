//! The named entry point. Only a service binding reaches it, and whoever has one is trusted.

use poolc_engine::Value;

use crate::host::Bounds;
use crate::http::{Request, Response, split_url};
use crate::pool::Visit;
use crate::{Host, context};

const BODY: Bounds = Bounds { timeout_ms: 10_000, max_bytes: 1 << 20 };

pub(crate) async fn answer<H: Host>(visit: &Visit<'_, H>, request: &Request<'_>) -> Response {
    let path = split_url(request.url).1;
    if (request.method, path) == ("GET", "/readiness") {
        return Response::json(200, visit.readiness().await.to_json());
    }
    let bytes =
        if request.method == "POST" { visit.host.body(BODY).await.unwrap_or_default() } else { return not_found() };
    let Some(body @ Value::Map(_)) = str::from_utf8(&bytes).ok().and_then(|text| Value::parse(text).ok()) else {
        return Response::problem(400, "invalid_request", "The body must be a JSON object of at most 1 MiB.");
    };
    match path {
        "/invalidate" => invalidate(visit, &body).await,
        _ => not_found(),
    }
}

fn not_found() -> Response {
    Response::problem(404, "not_found", "There is no such operation.")
}

async fn invalidate<H: Host>(visit: &Visit<'_, H>, body: &Value<'_>) -> Response {
    let parts: Vec<_> = ["tenant", "workspace", "user"].into_iter().map_while(|key| body.text(key)).collect();
    if parts.is_empty() || parts.len() != body.entries().len() {
        return Response::problem(
            400,
            "invalid_request",
            "Give `tenant`, then perhaps `workspace`, then perhaps `user`, as strings.",
        );
    }
    Response::json(200, Value::map([("complete", context::invalidate(visit, &parts).await.into())]).to_json())
}
