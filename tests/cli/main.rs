//! The `poolc` binary, run as users run it.

mod docs;
mod eval;
mod support;
