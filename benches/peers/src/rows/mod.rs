//! One module for each table in `docs/performance.md`.

pub mod check;
pub mod decision;
