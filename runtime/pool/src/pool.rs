//! What an isolate keeps between requests, and what one request carries along.

use std::cell::RefCell;

use poolc_engine::{Tables, Value};

use crate::auth::Keys;
use crate::cache::Cache;
use crate::context::Lookup;
use crate::http::{Request, hex};
use crate::{Host, ingress};

/// No borrow of a cache lasts across an `await`, and no cache holds work in flight.
pub struct Pool {
    tables: &'static Tables,
    pub(crate) keys: Keys,
    pub(crate) contexts: RefCell<Cache<Lookup>>,
}

/// Why the Worker was woken.
#[derive(Clone, Debug)]
pub enum Entry<'a> {
    /// A request from the internet.
    Public(Request<'a>),
}

impl Pool {
    pub fn new(tables: &'static Tables) -> Self {
        Self { tables, keys: Keys::default(), contexts: RefCell::default() }
    }

    /// Calls [`Host::reply`] exactly once.
    pub async fn serve<H: Host>(&self, host: &H, entry: Entry<'_>) {
        let mut random = [0; 24];
        host.random(&mut random);
        let (correlation_id, span_id) = (hex(&random[..16]), hex(&random[16..]));
        let visit = Visit { pool: self, tables: self.tables, host, correlation_id, span_id };
        let response = match entry {
            Entry::Public(request) => ingress::answer(&visit, &request).await,
        };
        host.reply(response.with("x-correlation-id", visit.correlation_id));
    }
}

/// One entry on its way through the Pool.
pub(crate) struct Visit<'a, H> {
    pub pool: &'a Pool,
    pub tables: &'static Tables,
    pub host: &'a H,
    pub correlation_id: String,
    pub span_id: String,
}

impl<H: Host> Visit<'_, H> {
    /// Tells the operator what the client may not be told. `detail` never holds a token, an argument or a result.
    pub fn log(&self, event: &str, detail: &str) {
        let fields = [("correlation_id", &*self.correlation_id), ("detail", detail), ("event", event)];
        self.host.log(Value::map(fields.map(|(key, text)| (key, text.into()))).to_json());
    }
}
