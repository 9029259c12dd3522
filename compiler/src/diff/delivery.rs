//! Where a call goes, and what is sent there. Runtimes are told apart by their resources, not their names.

use poolc_engine::tables::*;

use super::{Changes, Kind};
use crate::deployment::Target;
use crate::{Compiled, spell};

/// What each runtime comes to, in words.
pub(super) fn resources(compiled: &Compiled) -> Vec<String> {
    let tables = &compiled.tables;
    let targets: rustc_hash::FxHashMap<_, _> =
        compiled.deployment.bindings.iter().map(|binding| (&*binding.name, &binding.target)).collect();
    let describe = |runtime: &Runtime| {
        let is_one_of_many = runtime.versions.len() > 1;
        let version = |version: &Version| {
            let mut text = resource(targets[&tables[version.binding]]);
            text.extend((!version.version.is_empty()).then(|| format!(" {}", &tables[version.version])));
            text.extend((is_one_of_many || version.weight == 0).then(|| format!(" weight {}", version.weight)));
            text + &version.when.map_or(String::new(), |when| format!(" when {}", spell::expr(tables, when)))
        };
        // The name goes into the hash that shares tenants out among versions.
        let is_hashed = is_one_of_many && tables[runtime.versions].iter().any(|version| version.when.is_none());
        let name = if is_hashed { format!(" as {}", &tables[runtime.name]) } else { String::new() };
        format!("{} ({}{name})", runtime.adapter, spell::list(tables[runtime.versions].iter().map(version)))
    };
    tables.runtimes.iter().map(describe).collect()
}

pub(super) fn resource(target: &Target) -> String {
    match target {
        Target::Service { service } => service.clone(),
        Target::Queue { queue } => queue.clone(),
        Target::Workflow { workflow, class, service } => format!("{workflow} of {service}/{class}"),
        Target::DurableObject { class, service } => format!("{service}/{class}"),
        Target::Kv { id } => id.clone().unwrap_or_default(),
        Target::D1 { name, id } => id.clone().unwrap_or(name.clone()),
        Target::RateLimit { limit, period } => format!("{limit}/{period}s"),
    }
}

pub(super) fn destination(tables: &Tables, resources: &[String], route: &Route) -> String {
    let placeholder = |part: &PathPart| {
        part.value
            .map_or(String::new(), |value| format!("{{{}}}", spell::expr(tables, value).trim_start_matches("args.")))
    };
    let path: String =
        tables[route.path].iter().map(|part| tables[part.literal].to_owned() + &placeholder(part)).collect();
    let operation = route.method.map_or(tables[route.operation].into(), |method| format!("{method} {path}"));
    let encoding = if route.encoding == Encoding::Form { " as a form" } else { "" };
    format!("{} {operation}{encoding}", resources[route.runtime.index()]).trim_end().into()
}

fn fields(tables: &Tables, mappings: Run<Mapping>) -> String {
    let each = tables[mappings]
        .iter()
        .map(|mapping| format!("{}: {}", &tables[mapping.name], spell::expr(tables, mapping.value)));
    format!("{{{}}}", each.collect::<Vec<_>>().join(", "))
}

fn payload(tables: &Tables, set: Run<Mapping>, route: &Route) -> String {
    match route.with {
        Some(with) => fields(tables, with),
        None if set.is_empty() => "the arguments".into(),
        None => format!("the arguments and {}", fields(tables, set)),
    }
}

/// Each default that can be filled in, with its path.
fn defaults(tables: &Tables, schema: Schema, path: &str, found: &mut Vec<String>) {
    for &keyword in &tables[schema] {
        match keyword {
            Keyword::Object { properties, patterns, additional, .. } => {
                for property in &tables[properties] {
                    let path = path.to_owned() + &spell::field(&tables[property.name]);
                    found.extend(property.default.map(|default| format!("{path} = {}", spell::expr(tables, default))));
                    defaults(tables, property.schema, &path, found);
                }
                tables[patterns]
                    .iter()
                    .map(|it| it.schema)
                    .chain([additional])
                    .for_each(|schema| defaults(tables, schema, &format!("{path}.*"), found));
            }
            Keyword::Items { prefix, rest } => tables[prefix]
                .iter()
                .chain([&rest])
                .for_each(|&item| defaults(tables, item, &format!("{path}[…]"), found)),
            Keyword::AllOf(parts) | Keyword::AnyOf(parts) | Keyword::OneOf(parts) => {
                tables[parts].iter().for_each(|&part| defaults(tables, part, path, found))
            }
            _ => {}
        }
    }
}

/// One aspect of a capability, given what its runtimes come to.
type Describe<'d> = dyn Fn(&Tables, Id<Capability>, &[String]) -> String + 'd;

pub(super) fn compare(
    capabilities: [(&Tables, Id<Capability>); 2],
    resources: &[Vec<String>; 2],
    changes: &mut Changes,
) {
    let mut compare = |what, describe: &Describe| {
        changes.compare(
            Kind::Rerouted,
            what,
            [0, 1].map(|at| describe(capabilities[at].0, capabilities[at].1, &resources[at])),
            false,
        );
    };
    let first = |tables: &Tables, id: Id<Capability>| tables[tables[id].routes].first().copied();
    compare("the effect", &|tables, id, _| tables[id].effect.to_string());
    compare("the route", &|tables, id, resources| {
        first(tables, id).map(|route| destination(tables, resources, &route)).unwrap_or_default()
    });
    compare("the payload", &|tables, id, _| {
        first(tables, id).map(|route| payload(tables, tables.details_of(id).set, &route)).unwrap_or_default()
    });
    compare("the fallback", &|tables, id, resources| {
        let describe = |route: &Route| {
            format!(
                "{} with {} on {}",
                destination(tables, resources, route),
                payload(tables, tables.details_of(id).set, route),
                spell::triggers(route)
            )
        };
        tables[tables[id].routes].iter().skip(1).map(describe).collect::<Vec<_>>().join("; then ")
    });
    compare("what is filled in by default", &|tables, id, _| {
        let mut found = Vec::new();
        defaults(tables, if tables[id].has_defaults { tables[id].input } else { Run::EMPTY }, "args", &mut found);
        found.sort_unstable();
        found.join(", ")
    });
}
