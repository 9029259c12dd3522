//! Settings that decide no call, and can still make a Pool less safe.

use std::collections::BTreeSet;

use poolc_engine::tables::*;

use super::delivery::{destination, resource, resources};
use super::{Changes, Kind, side, targets};
use crate::{Compiled, spell};

/// When a change to a setting loosens the Pool.
#[derive(Clone, Copy)]
enum Risk {
    None,
    /// Any change at all.
    Change,
    /// It was there, and now is not or is something else.
    Loss,
    /// It was not there, and now is.
    Gain,
    /// The number in it goes up, or there is no longer one.
    Growth,
}

impl Changes<'_> {
    fn setting(&mut self, what: &str, risk: Risk, values: [String; 2]) {
        let number = |text: &String| {
            text.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse::<u64>().ok())
        };
        let loosens = match risk {
            Risk::None => false,
            Risk::Change => true,
            Risk::Loss => !values[0].is_empty(),
            Risk::Gain => values[0].is_empty(),
            Risk::Growth => {
                number(&values[0]).is_some_and(|before| number(&values[1]).is_none_or(|after| after > before))
            }
        };
        self.compare(Kind::Settings, what, values, loosens);
    }
}

fn flag(is_set: bool, word: &str) -> String {
    if is_set { word.into() } else { String::new() }
}

pub(super) fn compare_pool(both: [&Compiled; 2], changes: &mut Changes) {
    let resources = both.map(resources);
    let mut setting = |what, risk, read: &dyn Fn(&Tables, &Settings, usize) -> Option<String>| {
        changes.setting(
            what,
            risk,
            [0, 1].map(|at| read(&both[at].tables, &both[at].tables.settings, at).unwrap_or_default()),
        );
    };
    let text = |tables: &Tables, text: Str| Some(tables[text].to_owned());
    let pairs = |tables: &Tables, pairs: Run<(Str, Str)>| {
        Some(
            tables[pairs]
                .iter()
                .map(|&(a, b)| format!("{}: {}", &tables[a], &tables[b]))
                .collect::<Vec<_>>()
                .join(", "),
        )
    };
    let runtime =
        |at: usize, runtime: Option<Id<Runtime>>| runtime.map(|runtime| resources[at][runtime.index()].clone());
    let store = |at: usize, binding: Str| {
        let found = both[at].deployment.bindings.iter().find(|it| it.name == both[at].tables[binding])?;
        Some(format!("{} {}", found.name, resource(&found.target)).trim_end().to_owned())
    };
    setting("`pool.url`", Risk::Change, &|tables, it, _| text(tables, it.url));
    setting("`auth.issuer`", Risk::Change, &|tables, it, _| text(tables, it.auth.issuer));
    setting("`auth.jwks_url`", Risk::Change, &|tables, it, _| text(tables, it.auth.jwks_url));
    setting("`auth.audience`", Risk::Change, &|tables, it, _| text(tables, it.auth.audience));
    setting("`auth.header`", Risk::Change, &|tables, it, _| text(tables, it.auth.header));
    setting("`auth.groups`", Risk::Change, &|tables, it, _| pairs(tables, it.auth.groups));
    setting("the claims for attributes", Risk::Change, &|tables, it, _| pairs(tables, it.auth.attribute_claims));
    setting("`auth.claims`", Risk::Change, &|tables, it, _| {
        let Claims { tenant, workspace, user, installation, scopes, roles, tier } = it.auth.claims;
        let all = [
            ("tenant", tenant),
            ("workspace", workspace),
            ("user", user),
            ("installation", installation),
            ("scopes", scopes),
            ("roles", roles),
            ("tier", tier),
        ];
        let named =
            all.into_iter().filter(|&(fact, claim)| !claim.is_empty() && (fact, &tables[claim]) != ("user", "sub"));
        Some(named.map(|(fact, claim)| format!("{fact}: {}", &tables[claim])).collect::<Vec<_>>().join(", "))
    });
    setting("the context service", Risk::Change, &|tables, it, at| {
        Some(destination(tables, &resources[at], &tables[it.context?.route]))
    });
    setting("`context.cache`", Risk::None, &|_, it, at| store(at, it.context?.cache));
    setting("`context.ttl`", Risk::Growth, &|_, it, _| Some(format!("{}ms", it.context?.ttl_ms)));
    setting("`pool.list`", Risk::Loss, &|_, it, _| Some(flag(it.list_eligible, "eligible")));
    setting("`pool.marketplace`", Risk::Loss, &|_, it, _| Some(flag(it.marketplace, "true")));
    setting("`pool.max_reply`", Risk::Growth, &|_, it, _| Some(format!("{} bytes", it.max_reply)));
    setting("`pool.tool_count`", Risk::Growth, &|_, _, at| {
        Some(both[at].registry.pool.get()?.tool_count.value()?.to_string())
    });
    setting("`plans.database`", Risk::None, &|_, it, at| store(at, it.plans?.database));
    setting("`plans.confirm`", Risk::Gain, &|_, it, _| Some(flag(it.plans?.confirm_by_tool, "tool")));
    setting("`plans.notify`", Risk::Loss, &|_, it, at| runtime(at, it.plans?.notify));
    setting("`plans.review`", Risk::Change, &|tables, it, _| {
        let Review { url, client_id, secret_binding, access_issuer, access_audience, operators } = it.plans?.review?;
        let operators = tables
            .member_names(Catalog::Roles, operators)
            .map(|role| format!("operator {role}"))
            .collect::<BTreeSet<_>>();
        let given = [url, client_id, secret_binding, access_issuer, access_audience]
            .into_iter()
            .filter(|text| !text.is_empty());
        Some(spell::list(given.map(|text| tables[text].to_owned()).chain(operators)))
    });
    setting("the audit queue", Risk::Loss, &|_, it, at| runtime(at, it.audit));
    setting("`audit.arguments`", Risk::Gain, &|_, it, _| Some(flag(it.audit_arguments, "true")));
    setting("`pool.reconcile`", Risk::Loss, &|tables, it, at| {
        Some(destination(tables, &resources[at], &tables[it.reconcile?]))
    });
    setting("`pool.promote`", Risk::None, &|_, it, at| runtime(at, it.promote));

    let origins = both.map(|it| it.tables.texts(it.tables.settings.auth.origins).collect::<BTreeSet<_>>());
    changes.compare(
        Kind::Settings,
        "`auth.origins`",
        origins.each_ref().map(spell::list),
        !origins[1].is_subset(&origins[0]),
    );
    let required = [0, 1].map(|at| {
        both[at]
            .tables
            .runtimes
            .iter()
            .zip(&resources[at])
            .map(|(runtime, resource)| (resource, runtime.required))
            .collect::<BTreeSet<_>>()
    });
    for &(resource, was) in required[0]
        .iter()
        .filter(|&&(resource, was)| required[1].contains(&(resource, !was)) && !required[1].contains(&(resource, was)))
    {
        changes.setting(
            &format!("`required` of {resource}"),
            Risk::None,
            [was, !was].map(|required| required.to_string()),
        );
    }
    compare_invariants(both, changes);
}

/// An invariant is what it claims of each public tool and action, whatever it and the capabilities are called.
fn compare_invariants(both: [&Compiled; 2], changes: &mut Changes) {
    let [before, after] = both.map(|compiled| {
        let mut exposing = vec![Vec::new(); compiled.tables.capabilities.len()];
        for target in targets(&compiled.tables) {
            side(&compiled.tables, target).capability.into_iter().for_each(|id| exposing[id.index()].push(target));
        }
        let claims = compiled.invariants.iter().map(|invariant| {
            let covered = invariant.cases.iter().flat_map(|(id, _)| &exposing[id.index()]);
            let modes = BTreeSet::from_iter(invariant.modes.iter().copied());
            (
                invariant,
                covered
                    .map(|&target| (invariant.claim, modes.clone(), &invariant.condition, target))
                    .collect::<Vec<_>>(),
            )
        });
        claims.collect::<Vec<_>>()
    });
    let [claimed_before, claimed_now] =
        [&before, &after].map(|all| all.iter().flat_map(|(_, claims)| claims).collect::<BTreeSet<_>>());
    for (invariant, claims) in &before {
        let lost: Vec<_> = claims
            .iter()
            .filter(|claim| !claimed_now.contains(claim) && side(&both[1].tables, claim.3).capability.is_some())
            .collect();
        let successor = after
            .iter()
            .find(|(other, _)| other.name.text == invariant.name.text)
            .map(|(other, _)| other.sentence.trim());
        let summary = match successor {
            _ if lost.is_empty() => continue,
            None if lost.len() == claims.len() => format!("the invariant `{}` was removed", invariant.name),
            Some(sentence) if sentence != invariant.sentence.trim() => {
                format!("the invariant `{}` now says: {sentence}", invariant.name)
            }
            _ => format!(
                "the invariant `{}` no longer covers {}",
                invariant.name,
                spell::list(lost.iter().take(10).map(|(.., it)| spell::target(it.0, it.1)))
            ),
        };
        changes.add(Kind::Settings, invariant.sentence.trim(), successor.unwrap_or("none"), summary).loosens = true;
    }
    let is_known = |name: &str| before.iter().any(|(other, _)| *other.name == *name);
    for (invariant, _) in after.iter().filter(|(it, claims)| {
        !is_known(&it.name) && !claims.is_empty() && !claims.iter().any(|claim| claimed_before.contains(claim))
    }) {
        changes.add(
            Kind::Settings,
            "none",
            invariant.sentence.trim(),
            format!("the invariant `{}` was added", invariant.name),
        );
    }
}

pub(super) fn compare_capability(capabilities: [(&Tables, Id<Capability>); 2], changes: &mut Changes) {
    let details = capabilities.map(|(tables, id)| (tables, tables.details_of(id)));
    let [redact, omit] = [|it: &Details| it.redact, |it: &Details| it.omit]
        .map(|paths| details.map(|(tables, it)| tables.texts(paths(it)).collect::<BTreeSet<_>>()));
    if redact[0] != redact[1] {
        changes.compare(
            Kind::Settings,
            "`redact`",
            redact.each_ref().map(spell::list),
            !redact[0].is_subset(&redact[1]),
        );
    }
    if !omit[0].is_subset(&omit[1]) {
        changes.compare(Kind::Settings, "`omit`", omit.each_ref().map(spell::list), true);
    }
    // The most calls that a rate lets through in ten seconds, and in a minute.
    let rates = details.map(|(tables, it)| it.rate.map(|rate| tables[rate]));
    let [was, now] = rates.map(|rate| {
        rate.map_or([u64::MAX; 2], |it| [u64::from(it.limit), u64::from(it.limit) * u64::from(60 / it.period)])
    });
    let spelt = rates.map(|rate| rate.map_or(String::new(), |it| format!("{}/{}s", it.limit, it.period)));
    changes.compare(Kind::Settings, "`rate`", spelt, now[0] > was[0] || now[1] > was[1]);
    if capabilities.iter().all(|(tables, id)| tables.can_wait(*id)) {
        changes.setting("`expires`", Risk::Growth, details.map(|(_, it)| format!("{}s", it.expires)));
    }
    if capabilities.iter().all(|(tables, id)| tables[*id].effect == Effect::Write) {
        changes.setting("`reconcile`", Risk::Loss, details.map(|(_, it)| flag(it.reconcile, "true")));
        changes.setting("`promote`", Risk::Gain, details.map(|(_, it)| flag(it.promote, "true")));
    }
    let timeouts = capabilities
        .map(|(tables, id)| tables[tables[id].routes].first().map(|route| tables[route.runtime].timeout_ms));
    if let [Some(was), Some(now)] = timeouts {
        changes.setting("the timeout", Risk::None, [was, now].map(|millis| format!("{millis}ms")));
    }
}
