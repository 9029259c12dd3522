//! One model of a finding, which feeds every output format.

use std::fmt::Display;

use poolc_engine::Value;
use rustc_hash::FxHashSet;

use crate::{Code, Severity, Span};

/// Longer messages are cut, since they quote what users wrote.
const MESSAGE_CHARS: usize = 600;
/// Past this many findings, no more are kept.
const MOST: usize = 5_000;
/// One cause can put thousands of places past a limit.
const MOST_TOO_LARGE: usize = 3;

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    pub span: Span,
    /// The words under the underline.
    pub label: String,
    pub related: Vec<Label>,
    pub help: String,
    /// A call that shows the finding, as `poolc eval` takes it.
    pub call: Option<Value<'static>>,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Diagnostics {
    found: Vec<Diagnostic>,
    seen: FxHashSet<(Code, Span, String)>,
    errors: usize,
    too_large: usize,
}

fn cut(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MESSAGE_CHARS) {
        text.replace_range(end.., "…");
    }
    text
}

impl Code {
    /// Every finding says what to do about it.
    pub fn at(self, span: Span, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        // A line break in a name that the help quotes must not start a line of output.
        let (message, help) = (cut(message.into()), cut(help.into()).replace('\n', "\\n"));
        Diagnostic { code: self, message, span, label: String::new(), related: Vec::new(), help, call: None }
    }
}

impl Diagnostic {
    pub fn label(self, text: impl Into<String>) -> Self {
        Self { label: cut(text.into()), ..self }
    }

    pub fn related(mut self, span: Span, text: impl Into<String>) -> Self {
        self.related.push(Label { span, text: cut(text.into()) });
        self
    }

    pub fn severity(&self) -> Severity {
        self.code.severity()
    }
}

impl Diagnostics {
    /// A place that is reached twice, through an alias or a reference, is reported once.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.severity() == Severity::Error;
        self.errors += usize::from(is_error);
        let is_too_large = diagnostic.code == Code::TooLarge;
        let has_room =
            (!self.is_full() || is_error && self.errors == 1) && !(is_too_large && self.too_large == MOST_TOO_LARGE);
        if has_room && self.seen.insert((diagnostic.code, diagnostic.span, diagnostic.message.clone())) {
            self.too_large += usize::from(is_too_large);
            self.found.push(diagnostic);
        }
    }

    /// For a step that fails because of an error that is already reported.
    pub fn count_known_error(&mut self) {
        self.errors += 1;
    }

    /// Grows with each error, repeated or not, so that callers can tell whether a step went wrong.
    pub fn errors(&self) -> usize {
        self.errors
    }

    pub fn found(&self) -> &[Diagnostic] {
        &self.found
    }

    pub fn is_full(&self) -> bool {
        self.found.len() >= MOST
    }

    /// In the order of the files and their lines.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_key(|diagnostic| (diagnostic.span, diagnostic.code));
        self.found
    }
}

/// The candidate that `name` is most likely a slip for.
pub fn closest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let name = name.to_lowercase();
    let tolerance = (name.len() / 3).clamp(1, 4);
    let near = candidates
        .into_iter()
        .filter(|candidate| name.len() < 200 && candidate.len().abs_diff(name.len()) <= tolerance);
    let scored = near.map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate));
    scored.filter(|&(distance, _)| distance <= tolerance && distance < name.len()).min().map(|(_, candidate)| candidate)
}

/// The same, for a place where any name is allowed: only a slip that could hardly be meant counts.
pub fn slip_for<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let is_one_slip = |meant: &&str| strsim::osa_distance(&name.to_lowercase(), &meant.to_lowercase()) <= 1;
    closest(name, candidates)
        .filter(|meant| letters(meant).len() >= 4 && letters(meant) != letters(name))
        .filter(is_one_slip)
}

/// "`a`, `b` or `c`", cut short where there are many.
pub fn listing(names: impl IntoIterator<Item = impl Display>, last_joint: &str) -> String {
    const SHOWN: usize = 24;
    let mut names: Vec<String> = names.into_iter().take(SHOWN + 1).map(|name| format!("`{name}`")).collect();
    if names.len() > SHOWN {
        names[SHOWN] = "others".into();
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {last_joint} {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// A help line for a name that is not among the candidates. `otherwise` is what else would mend it, if anything.
pub fn suggest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str> + Clone, otherwise: &str) -> String {
    if let Some(meant) = closest(name, candidates.clone()) {
        return format!("did you mean `{meant}`?");
    }
    match (listing(candidates, "or"), otherwise) {
        (none, "") if none.is_empty() => "remove it".into(),
        (none, _) if none.is_empty() => otherwise.into(),
        (known, "") => format!("use {known}"),
        (known, _) => format!("{otherwise}, or use {known}"),
    }
}
