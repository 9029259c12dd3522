use poolc_compiler::{Compiled, compile_text};
use poolc_engine::{Call, Context, Origin, Tables, Value, resolve};
use serde_json::{Value as Json, json};

/// A registry with one tool, `run`, whose capability has these keys. `more` is merged over the top level.
pub fn registry(capability: Json, more: Json) -> String {
    let mut registry = json!({
        "version": 1,
        "pool": {
            "name": "test",
            "url": "https://mcp.example/mcp",
            "auth": {"issuer": "https://auth.example", "jwks_url": "https://auth.example/keys"},
            "plans": {"database": "DB", "review": {"url": "https://review.example"}},
        },
        "runtimes": {"backend": {"adapter": "mcp_invoke", "service": "backend"}},
        "capabilities": {"case": {"effect": "read", "route": "backend run"}},
        "tools": {"run": {"description": "Run it.", "capability": "case"}},
    });
    merge(&mut registry["capabilities"]["case"], capability);
    merge(&mut registry, more);
    registry.to_string()
}

pub fn merge(base: &mut Json, more: Json) {
    match more {
        Json::Object(entries) if base.is_object() => {
            entries.into_iter().for_each(|(key, value)| merge(&mut base[key], value))
        }
        other => *base = other,
    }
}

pub fn compiled(capability: Json, more: Json) -> Compiled {
    compile_text(&registry(capability, more)).unwrap_or_else(|errors| panic!("{errors}"))
}

pub fn value(json: &Json) -> Value<'static> {
    Value::parse(&json.to_string()).unwrap().to_static()
}

pub fn decide(tables: &Tables, context: &Json, args: &Json) -> Json {
    let (context, problems) = Context::decode(tables, value(context), Origin::Written);
    assert!(problems.is_empty(), "{}", problems[0]);
    let decision = resolve(tables, &context, &Call::new(tables, "run", None, value(args)), &mut ());
    serde_json::from_str(&decision.to_value(tables).to_json()).unwrap()
}

/// The reason of a denial, or else the decision.
pub fn verdict(tables: &Tables, context: &Json, args: &Json) -> String {
    let decision = decide(tables, context, args);
    decision["reason"].as_str().or(decision["decision"].as_str()).unwrap().into()
}

pub trait Pick {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T;
    fn some<T: Clone>(&mut self, choices: &[T]) -> Vec<T>;
}

impl Pick for fastrand::Rng {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.usize(..choices.len())].clone()
    }

    fn some<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        choices.iter().filter(|_| self.bool()).cloned().collect()
    }
}
