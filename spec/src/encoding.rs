//! From a file's bytes to its text.

use crate::Code;

/// The file's text; or, with a flaw, the text that comes before it.
pub(crate) fn decode(bytes: Vec<u8>) -> (String, Option<(Code, String, &'static str)>) {
    const SAVE_AS_UTF8: &str = "save it as UTF-8";
    let clean = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..]) {
        return (String::new(), Some((Code::Encoding, "the file is UTF-16 or UTF-32, not UTF-8".into(), SAVE_AS_UTF8)));
    }
    match bytes.utf8_chunks().next() {
        Some(chunk) if !chunk.invalid().is_empty() => {
            let message = format!("the file is not UTF-8: it has the byte {:#04x} here", chunk.invalid()[0]);
            (clean(chunk.valid()), Some((Code::Encoding, message, SAVE_AS_UTF8)))
        }
        // The parser would take a NUL for the end of the file, and drop the rest.
        chunk => match chunk.map_or("", |chunk| chunk.valid()) {
            text if !text.contains('\0') => (clean(text), None),
            text => (
                clean(text.split('\0').next().unwrap_or("")),
                Some((Code::Encoding, "the file has a NUL byte here".into(), "remove it")),
            ),
        },
    }
}
