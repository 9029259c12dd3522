//! Findings and decisions, as people and programs read them.

pub mod json;
pub mod terminal;

use std::borrow::Cow;

/// Whether a character could move a terminal's cursor, or reorder what is shown around it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Users' text, with such characters as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars()
        .map(
            |character| {
                if is_unprintable(character) { character.escape_default().to_string() } else { character.into() }
            },
        )
        .collect()
}

/// "1 error", "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}
