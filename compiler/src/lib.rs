//! From a registry's text to its tables. This crate does no I/O.

pub mod deployment;
