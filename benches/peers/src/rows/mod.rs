//! One module for each table in `docs/performance.md`.

pub mod bytes;
pub mod check;
pub mod commands;
pub mod decision;
