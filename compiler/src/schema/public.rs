//! Edits to the JSON copy of a schema, for clients.

use poolc_engine::Value;

/// Keywords under which a value could stop fitting once part of it is removed.
const HOLISTIC: &[&str] = &[
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "enum",
    "const",
    "dependentRequired",
    "minProperties",
    "uniqueItems",
    "prefixItems",
    "patternProperties",
];

pub fn unrequire(schema: &mut Value, name: &str) {
    if let Some(Value::List(required)) = schema.get_mut("required") {
        required.retain(|required| required.as_str() != Some(name));
    }
}

/// Makes the schema describe a result that has lost this dotted path. False if it cannot be made to.
pub fn omit(schema: &mut Value, path: &str) -> bool {
    if HOLISTIC.iter().any(|keyword| schema.get(keyword).is_some()) {
        return false;
    }
    if !schema.get_mut("items").is_none_or(|items| omit(items, path)) {
        return false;
    }
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let is_selected = |name: &str| step == "*" || step == name;
    let Some(rest) = rest else {
        if let Some(Value::Map(properties)) = schema.get_mut("properties") {
            properties.retain(|(name, _)| !is_selected(name));
        }
        if let Some(Value::List(required)) = schema.get_mut("required") {
            required.retain(|name| !name.as_str().is_some_and(is_selected));
        }
        return true;
    };
    let undeclared = schema.get_mut("additionalProperties").is_none_or(|additional| omit(additional, rest));
    let Some(Value::Map(properties)) = schema.get_mut("properties") else { return undeclared };
    undeclared && properties.iter_mut().filter(|(name, _)| is_selected(name)).all(|(_, property)| omit(property, rest))
}
