//! The workload in each engine's own language.

pub mod cedar;
pub mod cel;
pub mod floor;
pub mod poolc;
pub mod rego;
