//! Generated files.

pub mod rust;
pub mod wrangler;
