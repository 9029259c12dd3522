//! All that the Pool asks of the world. On workerd the shim provides it, and in tests a script does.

use crate::http::{Headers, Response};

/// A host serves one [`Entry`](crate::Entry). Every effect ends: with its result, or with a [`Failure`].
#[expect(async_fn_in_trait, reason = "a Worker has one thread, so no future needs to be `Send`")]
pub trait Host {
    /// Milliseconds since the Unix epoch.
    fn now(&self) -> u64;
    /// Fills the buffer from a cryptographic source.
    fn random(&self, buffer: &mut [u8]);
    /// Writes one line of JSON to the Worker's log.
    fn log(&self, line: String);
    /// Answers the caller. Effects may follow.
    fn reply(&self, response: Response);

    /// The body of the request that is being served.
    async fn body(&self, bounds: Bounds) -> Result<Vec<u8>, Failure>;
    /// Never follows a redirect.
    async fn fetch(&self, fetch: Fetch<'_>) -> Result<Fetched, Failure>;
    async fn verify(&self, signed: Signed<'_>) -> Result<bool, Failure>;
    async fn sleep(&self, ms: u32);
}

/// How long an effect may take, to its last byte, and how many bytes it may bring in.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub timeout_ms: u32,
    pub max_bytes: u32,
}

#[derive(Clone, Debug)]
pub struct Fetch<'a> {
    /// A service binding, or `None` for the global `fetch`.
    pub binding: Option<&'a str>,
    pub method: &'static str,
    pub url: String,
    pub headers: Headers,
    pub body: Vec<u8>,
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct Fetched {
    pub status: u16,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Signed<'a> {
    /// WebCrypto's parameters for both `importKey` and `verify`, as JSON.
    pub algorithm: &'a str,
    /// A public JWK, as JSON.
    pub key: &'a str,
    pub message: &'a [u8],
    pub signature: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The Worker has no such binding, so nothing was sent.
    Unbound,
    Timeout,
    TooLarge,
    /// The isolate already holds as many bytes as it safely can.
    Busy,
    /// An exception or a broken connection.
    Broken,
}
