//! Servers and path templates.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use crate::import::document::text;

/// Cloudflare's limit on a URL.
const MAX_BYTES: usize = 16_000;
const NOT_IN_A_ROUTE: &AsciiSet = &CONTROLS.add(b' ');

#[derive(Default)]
pub struct Server {
    /// `None` where the description gives a relative URL.
    pub origin: Option<String>,
    /// Without a `/` at its end.
    pub base_path: String,
}

pub enum Piece<'t> {
    Fixed(&'t str),
    Placeholder(&'t str),
}

/// `None` if the braces do not pair up.
pub fn pieces(template: &str) -> Option<Vec<Piece<'_>>> {
    let mut parts = template.split('{');
    let mut pieces = vec![Piece::Fixed(parts.next()?)];
    for part in parts {
        let (name, fixed) = part.split_once('}')?;
        pieces.extend([Piece::Placeholder(name), Piece::Fixed(fixed)]);
    }
    pieces.iter().all(|piece| !matches!(piece, Piece::Fixed(text) if text.contains('}'))).then_some(pieces)
}

/// The pieces of a path that a route can hold, and that stays where it says.
pub fn path_pieces(path: &str) -> Option<Vec<Piece<'_>>> {
    let is_dots = |segment: &str| matches!(&*segment.to_lowercase().replace("%2e", "."), "." | "..");
    let strays = path.contains('\\') || path.contains("://") || path.starts_with("//") || path.split('/').any(is_dots);
    if strays || path.len() > MAX_BYTES { None } else { pieces(path) }
}

pub fn encoded(fixed: &str) -> String {
    utf8_percent_encode(fixed, NOT_IN_A_ROUTE).to_string()
}

impl Server {
    /// The first of a list, with its variables at their defaults.
    pub fn first(servers: &Value) -> Option<Self> {
        let (server, mut address) = (servers.get(0)?, String::new());
        for piece in pieces(server["url"].as_str().filter(|url| url.len() <= MAX_BYTES)?)? {
            match piece {
                Piece::Fixed(fixed) => address += fixed,
                Piece::Placeholder(name) => match &server["variables"][name]["default"] {
                    Value::Number(number) => address += &number.to_string(),
                    default => address += text(default),
                },
            }
            if address.len() > MAX_BYTES {
                return None;
            }
        }
        let nowhere = Url::parse("https://relative.example").ok()?;
        let url = nowhere.join(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(Self {
            origin: (url.origin() != nowhere.origin()).then(|| url.origin().ascii_serialization()),
            base_path: url.path().trim_end_matches('/').into(),
        })
    }
}
