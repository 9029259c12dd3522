//! Fills in the `default`s of absent properties.

use crate::Value;
use crate::tables::*;

pub fn fill_defaults<'a>(tables: &'a Tables, schema: Schema, value: &mut Value<'a>) {
    if !matches!(value, Value::List(_) | Value::Map(_)) {
        return;
    }
    for keyword in &tables[schema] {
        match (*keyword, &mut *value) {
            (Keyword::Object { properties, patterns, additional }, Value::Map(_)) => {
                fill_object(tables, &tables[properties], &tables[patterns], additional, value);
            }
            (Keyword::Items { prefix, rest }, Value::List(items)) => {
                let schemas = tables[prefix].iter().chain(std::iter::repeat(&rest));
                items.iter_mut().zip(schemas).for_each(|(item, &schema)| fill_defaults(tables, schema, item));
            }
            (Keyword::AllOf(all), _) => tables[all].iter().for_each(|&schema| fill_defaults(tables, schema, value)),
            (Keyword::AnyOf(branches) | Keyword::OneOf(branches), _) => {
                if let Some(only) = tables.only_branch(branches, value.kind()) {
                    fill_defaults(tables, only, value);
                }
            }
            _ => {}
        }
    }
}

fn fill_object<'a>(
    tables: &'a Tables,
    properties: &[Property],
    patterns: &[PatternProperty],
    additional: Schema,
    object: &mut Value<'a>,
) {
    for property in properties {
        if let Some(default) = property.default
            && object.get(tables.bytes(property.name)).is_none()
        {
            object.insert(&tables[property.name], tables.constant(default).unwrap_or_default());
        }
    }
    let Value::Map(entries) = object else { return };
    for (key, value) in entries.iter_mut().filter(|(_, value)| matches!(value, Value::List(_) | Value::Map(_))) {
        let declared = properties.binary_search_by(|property| tables[property.name].cmp(key)).ok();
        let matching = patterns.iter().filter(|entry| tables[entry.pattern].is_found(tables, key));
        let mut schemas =
            declared.map(|at| properties[at].schema).into_iter().chain(matching.map(|entry| entry.schema));
        fill_defaults(tables, schemas.next().unwrap_or(additional), value);
        schemas.for_each(|schema| fill_defaults(tables, schema, value));
    }
}

impl Tables {
    /// The one branch of an `anyOf` or `oneOf` whose `type` admits this kind. Defaults reach into no other.
    pub fn only_branch(&self, branches: Run<Schema>, kind: Kind) -> Option<Schema> {
        let refuses = |keyword: &Keyword| matches!(keyword, Keyword::Type(kinds) if !kinds.has(kind));
        let mut admitting = self[branches].iter().filter(|&&branch| !self[branch].iter().any(refuses));
        admitting.next().copied().filter(|_| admitting.next().is_none())
    }
}
