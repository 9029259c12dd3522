//! The `poolc` binary, run as users run it.

mod eval;
mod support;
