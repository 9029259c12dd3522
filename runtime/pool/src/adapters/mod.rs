//! From a chosen route to a downstream's data. Each adapter's contract has a file of its own.

mod mcp_invoke;
mod reply;
mod service_http;
mod spine_read;

use poolc_engine::tables::{Id, Route, Version};
use poolc_engine::{Adapter, Method, Outgoing, Tables, Value, Word};

use crate::Host;
use crate::envelope::Envelope;
use crate::host::{Bounds, Failure, Fetch, Fetched};

/// A service binding ignores the host, but a request must have one.
const ORIGIN: &str = "https://pool.internal";

pub(crate) struct Delivery<'a> {
    pub route: Id<Route>,
    pub version: Id<Version>,
    pub outgoing: Outgoing<'a>,
    pub envelope: Envelope<'a>,
    pub max_reply: u32,
}

/// Why a delivery brought no data.
pub(crate) enum Fault {
    /// This version of the Pool does not speak the adapter. Nothing was sent.
    Unsupported,
    /// The arguments cannot travel on this route, for the reason given. Nothing was sent.
    Unsendable(&'static str),
    Transport(Failure),
    /// A business error: the downstream works, and said no.
    Refused {
        status: u16,
        message: Option<String>,
    },
    /// A redirect or a server error.
    Status(u16),
    /// The reply breaks the adapter's contract, as said.
    Malformed(&'static str),
}

impl Fault {
    /// Without the downstream's own words, which may quote an argument.
    pub fn for_log(&self) -> String {
        match self {
            Self::Unsupported => "the adapter is not supported".into(),
            Self::Unsendable(why) | Self::Malformed(why) => (*why).into(),
            Self::Transport(failure) => format!("{failure:?}"),
            Self::Refused { status, .. } | Self::Status(status) => format!("status {status}"),
        }
    }
}

/// A request to a service binding.
struct ServiceRequest {
    method: Method,
    /// The path and query.
    target: String,
    /// The media type and the text.
    body: Option<(&'static str, String)>,
}

impl ServiceRequest {
    fn post_json(target: String, body: &Value) -> Self {
        Self { method: Method::Post, target, body: Some(("application/json", body.to_json())) }
    }
}

/// The data is JSON text, exactly as the downstream wrote it.
pub(crate) async fn read<H: Host>(tables: &Tables, host: &H, delivery: Delivery<'_>) -> Result<String, Fault> {
    type Reader = fn(Fetched) -> Result<String, Fault>;
    let Delivery { route, version, outgoing, envelope, max_reply } = delivery;
    let (route, runtime) = (&tables[route], &tables[tables[route].runtime]);
    let operation = &tables[route.operation];
    let (request, data): (_, Reader) = match runtime.adapter {
        Adapter::ServiceHttp => (service_http::request(route, outgoing)?, reply::bare),
        Adapter::McpInvoke => (mcp_invoke::request(operation, outgoing, &envelope), reply::wrapped),
        Adapter::SpineRead => (spine_read::request(operation, outgoing, &envelope), reply::wrapped),
        _ => return Err(Fault::Unsupported),
    };
    let mut headers = envelope.headers();
    headers.push(("accept", "application/json".into()));
    headers.extend(request.body.as_ref().map(|&(media_type, _)| ("content-type", media_type.into())));
    let fetch = Fetch {
        binding: Some(&tables[tables[version].binding]),
        method: request.method.name(),
        url: [ORIGIN, &request.target].concat(),
        headers,
        body: request.body.map(|(_, text)| text.into_bytes()).unwrap_or_default(),
        bounds: Bounds { timeout_ms: runtime.timeout_ms, max_bytes: max_reply },
    };
    data(host.fetch(fetch).await.map_err(Fault::Transport)?)
}
