//! Generated files.

pub mod rust;
