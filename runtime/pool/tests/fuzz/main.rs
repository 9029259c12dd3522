//! Fuzzes what poolc parses itself, on the way from a registry to a reply.

mod mutate;
mod registries;
mod requests;
