//! The [`Host`] on workerd: each effect becomes a JSON head and a body for the shim.

use std::rc::Rc;

use poolc_engine::Value;

use super::task::{Outcome, Port};
use crate::host::{Bounds, Failure, Fetch, Fetched, Host, Signed};
use crate::http::{Headers, Response};

#[link(wasm_import_module = "shim")]
unsafe extern "C" {
    safe fn now() -> f64;
    fn random(buffer: *mut u8, len: usize);
}

const VERIFY_TIMEOUT_MS: u32 = 5_000;

pub struct ShimHost(pub Rc<Port>);

impl ShimHost {
    async fn ask(&self, head: String, body: Vec<u8>) -> Result<Fetched, Failure> {
        let Outcome { status, body } = self.0.ask(head, body).await;
        match status {
            0.. => Ok(Fetched { status: status as u16, body }),
            -1 => Err(Failure::Unbound),
            -2 => Err(Failure::Timeout),
            -3 => Err(Failure::TooLarge),
            -4 => Err(Failure::Busy),
            _ => Err(Failure::Broken),
        }
    }
}

impl Host for ShimHost {
    fn now(&self) -> u64 {
        now() as u64
    }

    fn random(&self, buffer: &mut [u8]) {
        // SAFETY: the shim writes `len` bytes at this address, and nothing else.
        unsafe { random(buffer.as_mut_ptr(), buffer.len()) }
    }

    fn log(&self, line: String) {
        self.0.tell(format!(r#"{{"kind":"log","line":{line}}}"#), Vec::new());
    }

    fn reply(&self, Response { status, headers, body }: Response) {
        let head = format!(r#"{{"kind":"reply","status":{status},"headers":{}}}"#, object(&headers));
        self.0.tell(head, body.into_bytes());
    }

    async fn body(&self, Bounds { timeout_ms, max_bytes }: Bounds) -> Result<Vec<u8>, Failure> {
        let head = format!(r#"{{"kind":"body","timeout":{timeout_ms},"limit":{max_bytes}}}"#);
        Ok(self.ask(head, Vec::new()).await?.body)
    }

    async fn fetch(
        &self,
        Fetch { binding, method, url, headers, body, bounds }: Fetch<'_>,
    ) -> Result<Fetched, Failure> {
        let head = format!(
            r#"{{"kind":"fetch","timeout":{},"limit":{},"binding":{},"method":"{method}","url":{},"headers":{}}}"#,
            bounds.timeout_ms,
            bounds.max_bytes,
            Value::from(binding),
            Value::from(url),
            object(&headers),
        );
        self.ask(head, body).await
    }

    async fn verify(&self, Signed { algorithm, key, message, signature }: Signed<'_>) -> Result<bool, Failure> {
        let head = format!(
            r#"{{"kind":"verify","timeout":{VERIFY_TIMEOUT_MS},"algorithm":{algorithm},"key":{},"split":{}}}"#,
            Value::from(key),
            message.len(),
        );
        Ok(self.ask(head, [message, signature].concat()).await?.status == 1)
    }

    async fn sleep(&self, ms: u32) {
        self.0.ask(format!(r#"{{"kind":"sleep","timeout":{ms}}}"#), Vec::new()).await;
    }
}

fn object(headers: &Headers) -> Value<'_> {
    Value::map(headers.iter().map(|(name, value)| (*name, Value::from(&**value))))
}
