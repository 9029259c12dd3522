//! The Worker's runtime. [`Pool::serve`] takes a request to its reply, and does all its I/O through a [`Host`].
//!
//! ```text
//! ingress -> auth -> mcp -> call -> context -> resolve -> adapters -> evidence
//! ```

mod adapters;
mod auth;
mod cache;
mod call;
mod context;
mod denial;
mod envelope;
mod evidence;
pub mod host;
pub mod http;
mod ingress;
mod mcp;
mod pool;
#[doc(hidden)]
pub mod worker;

pub use host::Host;
pub use pool::{Entry, Pool};

#[cfg(feature = "sources")]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

/// The Worker's main module. It imports `./pool.wasm`.
#[cfg(feature = "sources")]
pub const SHIM: &str = include_str!("../assets/shim.js");
