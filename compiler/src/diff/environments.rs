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
    for (name, (was, now)) in before.iter().filter_map(|(name, was)| Some((name, (was, after.get(name)?)))) {
        let gone_or_new = |from: &Keys, to: &Keys| {
            from.iter()
                .filter(|(key, _)| !to.contains_key(*key))
                .map(|(_, value)| value.clone())
                .collect::<BTreeSet<_>>()
        };
        // A runtime that was only renamed takes its values along.
        let moved: BTreeSet<_> = gone_or_new(was, now).intersection(&gone_or_new(now, was)).cloned().collect();
        for key in was.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            let values = [was, now].map(|keys| {
                keys.get(key)
                    .filter(|value| !(key.starts_with("runtimes.") && moved.contains(*value)))
                    .cloned()
                    .unwrap_or_default()
            });
            changes.compare(Kind::Settings, &format!("`environments.{name}.{key}`"), values, key.starts_with("pool."));
        }
    }
}
