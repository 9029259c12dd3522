//! Reads typed values from [`Node`]s. Unlike serde's derive, it reports every mistake in an entry.

use std::ops::Deref;

use poolc_engine::Word;
use serde_json::{Value as Json, json};

use crate::{Code, Diagnostics, Node, Shape, Span, Text, closest, suggest};

pub trait FromYaml: Sized {
    /// `None` after reporting why. `key` is where the value is named, for findings about what is missing.
    fn from_yaml(node: &Node, key: Span, diagnostics: &mut Diagnostics) -> Option<Self>;

    /// The JSON Schema of what `from_yaml` takes.
    fn json_schema() -> Json;
}

/// A key of a record: absent, given, or given wrongly and already reported.
#[derive(Clone, Debug)]
pub struct Field<T> {
    value: Option<T>,
    written: bool,
    /// The key; where it is absent, the key of the record.
    pub key: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// One word of a closed set.
pub type Choice<W> = Spanned<OneOf<W>>;

#[derive(Clone, Copy, Debug)]
pub struct OneOf<W>(pub W);

/// One bare item is a list of one.
#[derive(Clone, Debug)]
pub struct List<T>(Vec<T>);

/// A map by name, in the order written.
#[derive(Clone, Debug)]
pub struct Named<T>(Vec<Entry<T>>);

#[derive(Clone, Debug)]
pub struct Entry<T> {
    pub name: Text,
    /// `None` if it could not be read. Its name is declared all the same.
    pub value: Option<T>,
}

impl<T> Field<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// A value that was written wrongly is not absent, so nothing more is said about its lack.
    pub fn is_absent(&self) -> bool {
        !self.written
    }

    pub fn is_written(&self) -> bool {
        self.written
    }

    pub fn is_broken(&self) -> bool {
        self.written && self.value.is_none()
    }

    pub(crate) fn of(value: Option<T>, key: Span) -> Self {
        Self { written: value.is_some(), value, key }
    }
}

impl<T: Deref<Target = [I]>, I: 'static> Field<T> {
    /// Nothing where the key is absent.
    pub fn items(&self) -> &[I] {
        self.get().map_or(&[], |items| items)
    }
}

impl<T: Copy> Field<Spanned<T>> {
    pub fn value(&self) -> Option<T> {
        self.get().map(|spanned| spanned.value)
    }

    /// The value's place, or else the key's.
    pub fn span(&self) -> Span {
        self.get().map_or(self.key, |spanned| spanned.span)
    }
}

impl<W: Copy> Field<Choice<W>> {
    pub fn word(&self) -> Option<W> {
        self.value().map(|choice| choice.0)
    }
}

impl<T: 'static> Field<Named<T>> {
    /// An entry of a registry that has no errors.
    pub fn at(&self, position: usize) -> (&Text, &T) {
        let entry = &self.items()[position];
        (&entry.name, entry.value.as_ref().expect("every entry was read"))
    }
}

impl Field<Text> {
    /// Empty where the key is absent.
    pub fn text(&self) -> &str {
        self.get().map_or("", |text| text)
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Deref for Named<T> {
    type Target = [Entry<T>];

    fn deref(&self) -> &[Entry<T>] {
        &self.0
    }
}

impl<T> FromIterator<Entry<T>> for Named<T> {
    fn from_iter<I: IntoIterator<Item = Entry<T>>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Node {
    /// Reports that this is not `what` was expected.
    pub fn unexpected<T>(&self, key: Span, what: &str, diagnostics: &mut Diagnostics) -> Option<T> {
        let is_visible = self.scalar().is_some_and(|text| text.span.start < text.span.end && !self.is_null());
        let help = match self.shape() {
            Shape::Null => format!("give it {what}, or remove the key"),
            Shape::Map | Shape::List if what == "text" => "put text that starts with `{` or `[` in quotes".into(),
            _ => format!("write {what} here"),
        };
        let message = format!("expected {what}, found {}", self.describe());
        diagnostics.push(Code::InvalidValue.at(if is_visible { self.span() } else { key }, message, help));
        None
    }
}

/// A value that is written as one scalar.
pub(crate) trait Scalar: Sized {
    const EXPECTED: &'static str;

    fn parse(text: &Text, shape: Shape) -> Option<Self>;
    fn json_schema() -> Json;
}

impl<T: Scalar> FromYaml for Spanned<T> {
    fn from_yaml(node: &Node, key: Span, diagnostics: &mut Diagnostics) -> Option<Self> {
        let value = node.scalar().and_then(|text| T::parse(text, node.shape()));
        value.map(|value| Self { value, span: node.span() }).or_else(|| node.unexpected(key, T::EXPECTED, diagnostics))
    }

    fn json_schema() -> Json {
        T::json_schema()
    }
}

impl Scalar for bool {
    const EXPECTED: &'static str = "`true` or `false`";

    fn parse(_: &Text, shape: Shape) -> Option<Self> {
        if let Shape::Bool(truth) = shape { Some(truth) } else { None }
    }

    fn json_schema() -> Json {
        json!({"type": "boolean"})
    }
}

impl Scalar for u32 {
    const EXPECTED: &'static str = "a whole number from 0 to 4294967295";

    fn parse(_: &Text, shape: Shape) -> Option<Self> {
        if let Shape::Int(number) = shape { number.try_into().ok() } else { None }
    }

    fn json_schema() -> Json {
        json!({"type": "integer", "minimum": 0})
    }
}

impl<W: Word> FromYaml for Choice<W> {
    fn from_yaml(node: &Node, key: Span, diagnostics: &mut Diagnostics) -> Option<Self> {
        let text = Text::from_yaml(node, key, diagnostics)?;
        let word = W::from_name(&text);
        if word.is_none() {
            let help = suggest(&text, W::ALL.iter().map(|word| word.name()), "");
            diagnostics.push(Code::InvalidValue.at(
                text.span,
                format!("`{text}` is not a value that this key takes"),
                help,
            ));
        }
        Some(Self { value: OneOf(word?), span: text.span })
    }

    fn json_schema() -> Json {
        json!({"enum": W::ALL.iter().map(|word| word.name()).collect::<Vec<_>>()})
    }
}

impl FromYaml for Text {
    fn from_yaml(node: &Node, key: Span, diagnostics: &mut Diagnostics) -> Option<Self> {
        node.scalar().filter(|_| !node.is_null()).cloned().or_else(|| node.unexpected(key, "text", diagnostics))
    }

    fn json_schema() -> Json {
        json!({"type": ["string", "number", "boolean"]})
    }
}

impl FromYaml for Node {
    fn from_yaml(node: &Node, _: Span, _: &mut Diagnostics) -> Option<Self> {
        Some(node.clone())
    }

    fn json_schema() -> Json {
        json!({})
    }
}

impl<T: FromYaml> FromYaml for List<T> {
    fn from_yaml(node: &Node, key: Span, diagnostics: &mut Diagnostics) -> Option<Self> {
        let read = |item: &Node| {
            let first_key =
                item.entries().first().map(|(key, _)| key.span).filter(|first| item.span().contains(*first));
            T::from_yaml(item, first_key.unwrap_or(key), diagnostics)
        };
        let items: Vec<T> = node.one_or_many().iter().filter_map(read).collect();
        (!items.is_empty() || node.one_or_many().is_empty()).then_some(Self(items))
    }

    fn json_schema() -> Json {
        json!({"anyOf": [{"type": ["array", "null"], "items": T::json_schema()}, T::json_schema()]})
    }
}

impl<T: FromYaml> FromYaml for Named<T> {
    fn from_yaml(node: &Node, key: Span, diagnostics: &mut Diagnostics) -> Option<Self> {
        if !matches!(node.shape(), Shape::Map | Shape::Null) {
            return node.unexpected(key, "a map from names to values", diagnostics);
        }
        let read = |(name, value): &(Text, Node)| Entry {
            name: name.clone(),
            value: T::from_yaml(value, name.span, diagnostics),
        };
        Some(node.entries().iter().map(read).collect())
    }

    fn json_schema() -> Json {
        json!({"type": ["object", "null"], "additionalProperties": T::json_schema()})
    }
}

/// Keys that would take a call past the Pool's bindings.
const DIRECT_KEYS: &[&str] = &[
    "url",
    "uri",
    "base_url",
    "endpoint",
    "host",
    "port",
    "command",
    "cmd",
    "exec",
    "args",
    "env",
    "stdio",
    "transport",
    "image",
    "headers",
    "header",
    "token",
    "api_key",
    "apikey",
    "password",
    "secret",
    "credential",
    "credentials",
    "auth",
    "authorization",
];

/// The entries of one record, matched to its keys.
pub(crate) struct Fields<'n> {
    noun: &'static str,
    owner: Span,
    slots: std::vec::IntoIter<Option<&'n (Text, Node)>>,
    /// A `url` or the like stands where a required key should, which is one mistake and not two.
    has_direct_key: bool,
}

impl<'n> Fields<'n> {
    pub fn new(
        node: &'n Node,
        owner: Span,
        noun: &'static str,
        keys: &[&'static str],
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        if !matches!(node.shape(), Shape::Map | Shape::Null) {
            return node.unexpected(owner, &format!("{noun}, as a map of keys"), diagnostics);
        }
        let slot = |key: &str| keys.iter().position(|known| *known == key);
        let (mut slots, mut unknown, mut has_direct_key) = (vec![None; keys.len()], Vec::new(), false);
        for entry in node.entries() {
            match slot(&entry.0) {
                Some(at) => slots[at] = Some(entry),
                None => unknown.push(entry),
            }
        }
        let is_routed = keys.iter().any(|key| matches!(*key, "to" | "route" | "service"));
        for entry @ (key, _) in unknown {
            if is_routed && DIRECT_KEYS.contains(&key.to_lowercase().replace('-', "_").as_str()) {
                let message = format!("{noun} cannot have `{key}`: routes never hold a URL, a command or a credential");
                let help = "the Pool reaches runtimes only through Cloudflare bindings; put the address and its credential in a Worker, and name that Worker as the runtime's `service`";
                diagnostics.push(Code::DirectRoute.at(key.span, message, help));
                has_direct_key = true;
                continue;
            }
            diagnostics.push(Code::UnknownKey.at(
                key.span,
                format!("{noun} has no key `{key}`"),
                suggest(key, keys.iter().copied(), ""),
            ));
            // Read as what was meant, so that one slip gives one error.
            let is_own = |(key, _): &(Text, Node)| node.span().contains(key.span);
            if let Some(at) = closest(key, keys.iter().copied()).and_then(slot)
                && slots[at].is_none_or(|merged| is_own(entry) && !is_own(merged))
            {
                slots[at] = Some(entry);
            }
        }
        Some(Self { noun, owner, slots: slots.into_iter(), has_direct_key })
    }

    /// The next key, in the order given to `new`.
    pub fn next<T: FromYaml>(
        &mut self,
        key: &str,
        required: bool,
        doc: &str,
        diagnostics: &mut Diagnostics,
    ) -> Field<T> {
        if let Some((key, node)) = self.slots.next().flatten() {
            return Field { value: T::from_yaml(node, key.span, diagnostics), written: true, key: key.span };
        }
        let replaced = self.has_direct_key && matches!(key, "to" | "route" | "service" | "queue" | "workflow");
        if required && !replaced {
            diagnostics.push(Code::MissingKey.at(
                self.owner,
                format!("{} needs `{key}`", self.noun),
                format!("add `{key}`.{doc}"),
            ));
        }
        Field { value: None, written: required || replaced, key: self.owner }
    }
}

/// `match` is written `r#match` in Rust.
pub(crate) const fn key_name(identifier: &'static str) -> &'static str {
    if let [b'r', b'#', ..] = identifier.as_bytes() { identifier.split_at(2).1 } else { identifier }
}

/// Declares a map with fixed keys. A key's doc comment is its help in diagnostics and editors.
macro_rules! records {
    ($($name:ident $noun:literal { $($(#[doc = $doc:literal])+ $field:ident: $type:ty $(= $required:ident)?,)+ })+) => {$(
        #[doc = concat!("The keys of ", $noun, ".")]
        #[derive(Clone, Debug)]
        pub struct $name { $($(#[doc = $doc])+ pub $field: crate::Field<$type>,)+ }

        impl $name {
            pub const KEYS: &[&str] = &[$(crate::read::key_name(stringify!($field))),+];
        }

        impl crate::FromYaml for $name {
            fn from_yaml(node: &crate::Node, key: crate::Span, diagnostics: &mut crate::Diagnostics) -> Option<Self> {
                let mut fields = crate::read::Fields::new(node, key, $noun, Self::KEYS, diagnostics)?;
                Some(Self { $($field: fields.next(
                    const { crate::read::key_name(stringify!($field)) },
                    !stringify!($($required)?).is_empty(),
                    concat!($($doc),+),
                    diagnostics,
                ),)+ })
            }

            fn json_schema() -> serde_json::Value {
                crate::read::record_schema(Self::KEYS, vec![$((
                    !stringify!($($required)?).is_empty(),
                    concat!($($doc),+),
                    <$type as crate::FromYaml>::json_schema(),
                )),+])
            }
        }
    )+};
}
pub(crate) use records;

/// For each key: whether it is required, its description and its schema.
pub(crate) fn record_schema(keys: &[&str], fields: Vec<(bool, &str, Json)>) -> Json {
    let required: Vec<_> = keys.iter().zip(&fields).filter(|(_, field)| field.0).map(|(key, _)| key).collect();
    let describe = |(key, (_, doc, mut schema)): (&&str, (bool, &str, Json))| {
        schema["description"] = doc.trim().into();
        (key.to_string(), schema)
    };
    let properties: serde_json::Map<_, _> = keys.iter().zip(fields).map(describe).collect();
    let kinds = if required.is_empty() { json!(["object", "null"]) } else { json!("object") };
    json!({"type": kinds, "properties": properties, "required": required, "additionalProperties": false})
}
