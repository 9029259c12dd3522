//! What people write: YAML files, read into a typed tree that remembers where each value stood.
//!
//! Reading never stops at a mistake. It reports it, leaves that value out and goes on.

mod codes;
mod commas;
mod diagnostic;
pub mod dsl;
mod encoding;
mod files;
pub mod limits;
mod load;
pub mod model;
mod node;
mod read;
mod record;
mod source;
mod spaces;
mod suggest;
mod units;
mod yaml;

pub use codes::{Code, Severity};
pub use diagnostic::{Diagnostic, Diagnostics, Label};
pub use files::{Files, OneFile, normalize};
pub use load::Loader;
pub use node::{Node, Shape, Text};
pub use read::{Choice, Entry, Field, FromYaml, List, Named, Spanned};
pub use source::{Position, Source, Sources, Span};
pub use suggest::{closest, listing, slip_for, suggest};
pub use units::{Bytes, Duration, Rate};
