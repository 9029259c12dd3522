//! Whole requests through the Pool, over a scripted host.

use std::cell::{Cell, RefCell};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures_util::FutureExt;
use poolc_pool::host::{Bounds, Failure, Fetch, Fetched, Operation, Signed};
use poolc_pool::http::{Request, Response};
use poolc_pool::{Entry, Host, Pool};
use serde_json::{Value, json};

const REGISTRY: &str = r#"
version: 1
pool:
  name: p
  url: https://p.example/mcp
  auth: {issuer: "https://i.example", jwks_url: "https://i.example/jwks", claims: {tenant: org}}
  context: {route: state GET /context}
scopes: [see]
runtimes:
  state: {adapter: service_http, service: state}
  ledger: {adapter: mcp_invoke, service: ledger}
capabilities:
  entry.get: {effect: read, scopes: see, route: ledger lookup, omit: rows.secret}
tools:
  get: {description: Reads., capability: entry.get}
"#;

#[derive(Default)]
struct Script {
    now: Cell<u64>,
    context: &'static str,
    data: &'static str,
    urls: RefCell<Vec<String>>,
    reply: Cell<Option<Response>>,
}

impl Host for Script {
    fn now(&self) -> u64 {
        self.now.get()
    }
    fn random(&self, buffer: &mut [u8]) {
        buffer.fill(1)
    }
    fn log(&self, _: String) {}
    fn reply(&self, response: Response) {
        assert!(self.reply.replace(Some(response)).is_none())
    }
    async fn body(&self, _: Bounds) -> Result<Vec<u8>, Failure> {
        Ok(br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get"}}"#.into())
    }
    async fn fetch(&self, fetch: Fetch<'_>) -> Result<Fetched, Failure> {
        self.urls.borrow_mut().push(fetch.url);
        let keys = r#"{"keys":[{"kty":"EC","crv":"P-256","kid":"k"}]}"#;
        let body = fetch.binding.map_or(keys, |binding| if binding == "STATE" { self.context } else { self.data });
        Ok(Fetched { status: 200, body: body.into(), session: None })
    }
    async fn operate(&self, _: &str, _: Operation<'_>, _: u32) -> Result<String, Failure> {
        Err(Failure::Unbound)
    }
    fn is_bound(&self, binding: &str) -> bool {
        ["STATE", "LEDGER"].contains(&binding)
    }
    async fn verify(&self, signed: Signed<'_>) -> Result<bool, Failure> {
        Ok(signed.signature == b"good")
    }
    async fn sleep(&self, ms: u32) {
        self.now.set(self.now.get() + u64::from(ms))
    }
}

impl Script {
    /// `changes` replace parts of a good token.
    fn call(&self, pool: &Pool, changes: Value) -> Response {
        let mut token = json!({"alg": "ES256", "kid": "k", "signature": "good", "iss": "https://i.example",
            "aud": "https://p.example/mcp", "exp": 100, "sub": "u", "org": "a", "scope": "see"});
        token.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let (part, signature) = (URL_SAFE_NO_PAD.encode(token.to_string()), token["signature"].as_str().unwrap());
        let bearer = format!("Bearer {part}.{part}.{}", URL_SAFE_NO_PAD.encode(signature));
        let headers = vec![
            ("authorization", &*bearer),
            ("content-type", "application/json"),
            ("mcp-protocol-version", "2025-11-25"),
        ];
        let request = Request { method: "POST", url: "https://p.example/mcp", headers };
        pool.serve(self, Entry::Public(request)).now_or_never().unwrap();
        self.reply.take().unwrap()
    }

    fn fetches(&self, path: &str) -> usize {
        self.urls.borrow().iter().filter(|url| url.ends_with(path)).count()
    }
}

fn start(context: &'static str, data: &'static str) -> (Pool, Script) {
    let tables = Box::leak(Box::new(poolc_compiler::compile_text(REGISTRY).unwrap().tables));
    (Pool::new(tables), Script { context, data, ..Script::default() })
}

#[test]
fn refuses_bad_tokens_and_refetches_keys_once() {
    let (pool, host) = start("{}", "");
    let bad = json!([{"alg": "none"}, {"alg": "HS256"}, {"signature": "bad"}, {"exp": 0}, {"nbf": 60}, {"aud": "x"},
        {"iss": "x"}, {"org": null}, {"crit": []}, {"kid": "new"}, {"kid": "newer"}]);
    for changes in bad.as_array().unwrap() {
        assert_eq!(host.call(&pool, changes.clone()).status, 401, "{changes}");
    }
    assert_eq!((host.fetches("/jwks"), host.urls.borrow().len()), (2, 2));
}

#[test]
fn caches_contexts_and_tokens_no_longer_than_they_hold() {
    let (pool, host) = start("{}", r#"{"success":true}"#);
    let steps = [
        (0, json!({}), 200, 1),
        (29_999, json!({}), 200, 1),
        (29_999, json!({"scope": ""}), 403, 1),
        (30_000, json!({}), 200, 2),
        (30_000, json!({"azp": "c"}), 200, 3),
        (30_000, json!({"org": "b"}), 200, 4),
        (100_000, json!({}), 401, 4),
    ];
    for (now, changes, status, lookups) in steps {
        host.now.set(now);
        assert_eq!((host.call(&pool, changes).status, host.fetches("/context")), (status, lookups), "at {now}");
    }
}

#[test]
fn words_each_outcome() {
    for (context, data, expected, sent) in [
        ("{}", r#"{"success":true,"data":{"rows":[{"a":1,"secret":2}]}}"#, r#"Content":{"rows":[{"a":1}]}"#, 1),
        ("{}", r#"{"success":false,"error":"no LEDGER at http://x\n at f"}"#, "no [hidden] at [hidden]. Corr", 1),
        ("{}", "<html>", "bad_reply", 1),
        (r#"{"tenant":"b"}"#, "", "context_invalid", 0),
        (r#"{"scopes":[]}"#, "", "insufficient_scope", 0),
        ("<html>", "", "context_unavailable", 0),
    ] {
        let (pool, host) = start(context, data);
        let body = host.call(&pool, json!({})).body;
        assert!(body.contains(expected) && host.fetches("/invoke") == sent, "{expected}: {body}");
    }
}
