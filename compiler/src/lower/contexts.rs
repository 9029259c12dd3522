//! Contexts that people write, in the registry or in a file of their own.

use poolc_engine::tables::*;
use poolc_engine::{Context, Origin, Problem, ProblemKind, Value};
use poolc_spec::{Code, Diagnostic, Entry, Node, Span, closest, slip_for, suggest};

use crate::cel::{Base, Type};
use crate::names::Section;
use crate::schema::View;
use crate::unit::Unit;

pub struct NamedContext {
    pub name: String,
    pub value: Value<'static>,
}

/// A context's YAML as JSON. All of it is text, but for `consented` and the attributes of other types.
pub fn context_value(tables: &Tables, node: &Node) -> Value<'static> {
    let mut value = if node.is_null() { Value::Map(Vec::new()) } else { node.to_text_value() };
    if let Some((consented, installation)) =
        node.get("installation").and_then(|it| it.get("consented")).zip(value.get_mut("installation"))
    {
        installation.insert("consented", consented.to_value());
    }
    let takes_text = |name: &str| {
        let declared = tables[tables.settings.attributes].iter().find(|attribute| tables[attribute.name] == *name);
        declared.is_some_and(|attribute| match Type::of(View::of(attribute.schema), tables).base {
            Base::List(item) => item.base == Base::Text,
            other => other == Base::Text,
        })
    };
    if let Some((written, attributes)) = node.get("attributes").zip(value.get_mut("attributes")) {
        // A quoted key is a sign of JSON, which says what it means.
        for (name, attribute) in written.entries().iter().filter(|(name, _)| !(name.plain && takes_text(name))) {
            attributes.insert(name.to_string(), attribute.to_value());
        }
    }
    value
}

/// Underlines a problem in the YAML that a context came from.
pub fn context_problem(node: &Node, key: Span, problem: &Problem) -> Diagnostic {
    let (key, node) = problem
        .path
        .iter()
        .fold((key, node), |(key, node), step| node.entry(step).map_or((key, node), |(key, node)| (key.span, node)));
    match &problem.kind {
        ProblemKind::Expected(what) => Code::InvalidValue.at(
            node.scalar().map_or(key, |text| text.span),
            problem.to_string(),
            format!("write {what} here"),
        ),
        ProblemKind::Undeclared { noun, name, declared } => {
            let written =
                node.entries().iter().map(|(key, _)| key).chain(node.one_or_many().iter().filter_map(Node::scalar));
            let place = written
                .into_iter()
                .find(|text| ***text == **name || text.split('@').any(|part| part == name))
                .map_or(key, |text| text.span);
            let help = suggest(name, declared.iter().map(String::as_str), "");
            match *noun {
                "key" => Code::UnknownKey.at(place, format!("a context has no key `{name}` here"), help),
                "connector state" => Code::InvalidValue.at(place, format!("`{name}` is not a connector's state"), help),
                _ => Code::UndeclaredName.at(place, format!("the {noun} `{name}` is not declared"), help),
            }
        }
    }
}

impl Unit<'_, '_> {
    pub(super) fn contexts(&mut self) -> Vec<NamedContext> {
        let tests = self.registry.tests.items();
        let meant_invalid: Vec<_> = tests
            .iter()
            .filter(|test| super::tests::expects(test, Reason::ContextInvalid))
            .filter_map(|test| test.context.get()?.scalar())
            .collect();
        let contexts = self.registry.contexts.items().iter().filter_map(|Entry { name, value }| {
            let may_be_invalid = meant_invalid.iter().any(|named| named.text == name.text);
            Some(NamedContext {
                name: name.to_string(),
                value: self.context(value.as_ref()?, name.span, may_be_invalid),
            })
        });
        contexts.collect()
    }

    /// Facts may be missing, for a test's `with` to give. Those that are given must be right, unless the point is that they are not.
    pub(super) fn context(&mut self, node: &Node, key: Span, may_be_invalid: bool) -> Value<'static> {
        let value = context_value(&self.out, node);
        let (_, problems) = Context::decode(&self.out, value.borrowed(), Origin::Written);
        let is_cascade = |problem: &&Problem| {
            let ProblemKind::Undeclared { noun, name, .. } = &problem.kind else { return false };
            let mut sections =
                Catalog::ALL.iter().map(|&catalog| catalog.into()).chain([Section::Attributes, Section::Runtimes]);
            let declared =
                sections.find(|section: &Section| section.words().0 == *noun).map(|section| self.names.of(section));
            declared.is_some_and(|declared| declared.is_unreadable() || declared.id(name).is_some())
        };
        let diagnostics: Vec<_> = problems
            .iter()
            .filter(|problem| !is_cascade(problem))
            .map(|problem| context_problem(node, key, problem))
            .collect();
        diagnostics.into_iter().for_each(|diagnostic| self.report(diagnostic));
        if !may_be_invalid {
            self.check_facts(node, &value);
        }
        value
    }

    fn check_facts(&mut self, node: &Node, value: &Value) {
        let tiers = self.names.of(Catalog::Tiers);
        if let Some(tier) = node.get("tier").filter(|tier| !tier.is_null()).and_then(Node::scalar)
            && !tiers.names.is_empty()
            && tiers.id(tier).is_none()
        {
            self.lookup(Catalog::Tiers, tier);
        }
        let state = node.get("installation").and_then(|it| it.get("state")?.scalar());
        if let Some(state) = state.filter(|state| slip_for(state, ["active"]).is_some()) {
            self.error(
                Code::InvalidValue,
                state.span,
                format!("an installation that is `{state}` is not active"),
                "did you mean `active`?",
            );
        }
        for attribute in self.out.settings.attributes.ids() {
            let (tables, attribute) = (&self.out.tables, self.out[attribute]);
            let name = &tables[attribute.name];
            let Some((written, given)) = node
                .get("attributes")
                .and_then(|all| all.entry(name))
                .zip(value.get("attributes").and_then(|all| all.get(name)))
            else {
                continue;
            };
            let mut given = given.borrowed();
            poolc_engine::fill_defaults(tables, attribute.schema, &mut given);
            let Err(violation) = poolc_engine::validate(tables, attribute.schema, &given) else { continue };
            let choices = View::of(attribute.schema).choices(tables, Kind::Text).unwrap_or_default();
            let meant = given.as_str().and_then(|text| closest(text, choices.iter().filter_map(Value::as_str)));
            let help = meant
                .map_or("mend it; only a test that expects `context_invalid` may use such a context".into(), |meant| {
                    format!("did you mean `{meant}`?")
                });
            let message =
                format!("the attribute `{name}` does not fit its schema: {}", violation.describe(tables, &given, "it"));
            self.error(Code::InvalidValue, written.1.scalar().map_or(written.0.span, |text| text.span), message, help);
        }
    }
}
