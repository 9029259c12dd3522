//! Markup in which only literals can be tags.

/// Text with each character that is invisible, or that reorders what is around it, written as an escape.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_hidden = matches!(u32::from(character), 0xad | 0x61c | 0x180e | 0x200b | 0x200e..=0x200f | 0x2028..=0x202e | 0x2060..=0x206f | 0xfeff | 0xe0000..=0xe007f);
        if is_hidden || character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[derive(Default)]
pub(super) struct Html(pub String);

impl Html {
    /// Each `{}` in the template takes the next text, escaped.
    pub fn add(&mut self, template: &'static str, texts: &[&str]) {
        for (at, markup) in template.split("{}").enumerate() {
            self.0 += markup;
            for character in texts.get(at).map(|text| visible(text)).unwrap_or_default().chars() {
                match character {
                    '&' => self.0 += "&amp;",
                    '<' => self.0 += "&lt;",
                    '>' => self.0 += "&gt;",
                    '"' => self.0 += "&quot;",
                    '\'' => self.0 += "&#39;",
                    plain => self.0.push(plain),
                }
            }
        }
    }
}
