//! The Worker's runtime. [`Pool::serve`] takes a request to its reply, and does all its I/O through a [`Host`].
//!
//! ```text
//! ingress -> auth -> mcp -> call -> context -> resolve -> adapters -> evidence -> audit
//!                                            \-> plans <- review, internal, the sweep
//! ```

mod adapters;
mod audit;
mod auth;
mod cache;
mod call;
mod context;
mod denial;
mod discover;
mod envelope;
mod evidence;
mod health;
pub mod host;
pub mod http;
mod ingress;
mod internal;
mod mcp;
mod plans;
mod pool;
mod raw;
mod review;
mod time;
#[doc(hidden)]
pub mod worker;

pub use host::Host;
pub use plans::MIGRATIONS;
pub use pool::{Entry, Pool};
pub use time::utc;

#[cfg(feature = "sources")]
pub static SOURCES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

/// The Worker's main module. It imports `./pool.wasm`.
#[cfg(feature = "sources")]
pub const SHIM: &str = include_str!("../assets/shim.js");
