//! The environments, which a comparison of the compiled tables sees only one at a time.

use std::collections::{BTreeMap, BTreeSet};

use poolc_spec::model::{Auth, Environment};
use poolc_spec::{Entry, Field, Text};

use super::{Changes, Kind};
use crate::{Compiled, spell};

type Keys = BTreeMap<String, String>;

fn put(keys: &mut Keys, prefix: &str, fields: &[(&str, &Field<Text>)]) {
    keys.extend(fields.iter().filter_map(|(key, field)| Some((format!("{prefix}{key}"), field.get()?.to_string()))));
}

fn entries<T>(all: &[Entry<T>]) -> impl Iterator<Item = (&Text, &T)> {
    all.iter().filter_map(|entry| Some((&entry.name, entry.value.as_ref()?)))
}

fn put_auth(keys: &mut Keys, auth: &Auth) {
    let sorted = |names: &[Text]| spell::list(names.iter().map(|name| &**name).collect::<BTreeSet<_>>());
    put(
        keys,
        "pool.auth.",
        &[
            ("issuer", &auth.issuer),
            ("jwks_url", &auth.jwks_url),
            ("audience", &auth.audience),
            ("header", &auth.header),
        ],
    );
    keys.extend(auth.origins.get().map(|origins| ("pool.auth.origins".into(), sorted(origins))));
    keys.extend(
        entries(auth.claims.items()).map(|(fact, claim)| (format!("pool.auth.claims.{fact}"), claim.to_string())),
    );
    keys.extend(
        entries(auth.groups.items()).map(|(group, roles)| (format!("pool.auth.groups.{group}"), sorted(roles))),
    );
}

fn keys(environment: &Environment) -> Keys {
    macro_rules! resources {
        ($it:expr) => {
            &[("service", &$it.service), ("queue", &$it.queue), ("workflow", &$it.workflow), ("class", &$it.class)]
        };
    }
    let mut keys = Keys::new();
    put(&mut keys, "", &[("worker", &environment.worker)]);
    if let Some(pool) = environment.pool.get() {
        put(&mut keys, "pool.", &[("url", &pool.url)]);
        pool.auth.get().into_iter().for_each(|auth| put_auth(&mut keys, auth));
    }
    for (name, runtime) in entries(environment.runtimes.items()) {
        put(&mut keys, &format!("runtimes.{name}."), resources!(runtime));
        entries(runtime.versions.items())
            .for_each(|(version, it)| put(&mut keys, &format!("runtimes.{name}.versions.{version}."), resources!(it)));
    }
    entries(environment.bindings.items())
        .for_each(|(name, it)| put(&mut keys, &format!("bindings.{name}."), &[("id", &it.id), ("name", &it.name)]));
    keys
}

pub(super) fn compare(both: [&Compiled; 2], changes: &mut Changes) {
    let [before, after] = both.map(|compiled| {
        entries(compiled.registry.environments.items())
            .map(|(name, it)| (&**name, keys(it)))
            .collect::<BTreeMap<_, _>>()
    });
    for name in before.keys().filter(|name| !after.contains_key(*name)) {
        changes.add(Kind::Settings, name, "none", format!("the environment `{name}` was removed"));
    }
    let none = Keys::new();
    for (name, now) in &after {
        let was = before.get(name).unwrap_or(&none);
        // A runtime that was only renamed takes its values along.
        let (gone, new) = (of_runtimes_missing_from(both[1], was), of_runtimes_missing_from(both[0], now));
        let is_moved = |key: &str, value: &str| {
            (gone.contains_key(key) || new.contains_key(key))
                && [&gone, &new].iter().all(|keys| keys.values().any(|it| *it == value))
        };
        for key in was.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            let values =
                [was, now].map(|keys| keys.get(key).filter(|value| !is_moved(key, value)).cloned().unwrap_or_default());
            changes.compare(Kind::Settings, &format!("`environments.{name}.{key}`"), values, key.starts_with("pool."));
        }
    }
}

fn of_runtimes_missing_from<'k>(other: &Compiled, keys: &'k Keys) -> BTreeMap<&'k str, &'k str> {
    let is_missing = |key: &str| {
        key.strip_prefix("runtimes.")
            .is_some_and(|rest| rest.match_indices('.').all(|(end, _)| other.tables.runtime(&rest[..end]).is_none()))
    };
    keys.iter().map(|(key, value)| (&**key, &**value)).filter(|(key, _)| is_missing(key)).collect()
}
