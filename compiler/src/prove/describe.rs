//! A set, in words.

use poolc_engine::Value;
use poolc_engine::tables::*;

use super::classes::{Class, Classes};
use super::diagram::{NONE, Set};
use super::model::Model;
use super::space::{INSTALLATIONS, Input, LINK_STATES, OTHER_KEY, Var};

const MOST_CASES: usize = 12;
const MOST_NAMED: usize = 12;

/// For some variables, the values that each may have.
type Case = Vec<(Var, Vec<bool>)>;

impl Model<'_> {
    /// Cases, each with facts that must all be so. Among the calls in `given`, the set has exactly those that meet some case.
    /// A case with no facts is met by all. Past a dozen cases, the last says that there are more.
    pub fn describe(&mut self, set: Set, given: Set) -> Vec<Vec<String>> {
        let (outside, mut left, mut cases) = (self.space.without(given, set), self.space.and(set, given), Vec::new());
        while left != NONE && cases.len() < MOST_CASES && !self.space.is_exhausted() {
            let case = self.widest_case(left, outside);
            let covered = self.members(&case);
            left = self.space.without(left, covered);
            cases.push((case, covered));
        }
        // A later case may have made an earlier one needless.
        for at in (0..cases.len()).rev() {
            let others: Vec<_> =
                cases.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, case)| case.1).collect();
            let (others, own) = (self.space.any(&others), self.space.and(cases[at].1, given));
            if self.space.without(own, others) == NONE {
                cases.remove(at);
            }
        }
        cases.sort_by_key(|(case, _)| (case.len(), Vec::from_iter(case.iter().map(|(var, _)| *var))));
        let mut described: Vec<_> = cases.iter().map(|(case, _)| self.facts(case, given)).collect();
        if left != NONE || self.space.is_exhausted() {
            described.push(vec!["in further cases".into()]);
        }
        described
    }

    fn members(&mut self, case: &[(Var, Vec<bool>)]) -> Set {
        let each: Vec<_> = case
            .iter()
            .map(|(var, values)| self.space.among(*var, (0..).zip(values).filter(|it| *it.1).map(|it| it.0)))
            .collect();
        self.space.all(&each)
    }

    fn values(&mut self, set: Set, var: Var) -> Vec<bool> {
        let (level, size) = (self.space.vars[var].level, self.space.vars[var].size);
        self.space.values(set, level, size)
    }

    /// Starts from one call, drops each fact that is not needed to stay clear of `outside`, and loosens the rest.
    fn widest_case(&mut self, inside: Set, outside: Set) -> Case {
        let start = self.smallest(inside).into_iter().enumerate();
        let mut case: Case = start
            .map(|(var, value)| (var, (0..self.space.vars[var].size).map(|each| each == value).collect()))
            .collect();
        for is_loosening in [false, true] {
            for at in (0..case.len()).rev() {
                let (var, values) = case.remove(at);
                let others = self.members(&case);
                let threat = self.space.and(others, outside);
                if threat != NONE {
                    case.insert(
                        at,
                        (
                            var,
                            if is_loosening {
                                self.values(threat, var).into_iter().map(|bad| !bad).collect()
                            } else {
                                values
                            },
                        ),
                    );
                }
            }
        }
        case
    }

    fn facts(&mut self, case: &Case, given: Set) -> Vec<String> {
        let facts = case.iter().enumerate().map(|(at, (var, values))| {
            // Values that cannot occur here may be counted either way, whichever reads better.
            let others = self.members(&[&case[..at], &case[at + 1..]].concat());
            let context = self.space.and(others, given);
            let choices: Vec<_> = self
                .values(context, *var)
                .into_iter()
                .zip(values)
                .map(|(occurs, &is_in)| occurs.then_some(is_in))
                .collect();
            self.fact(*var, &choices)
        });
        facts.collect()
    }

    fn fact(&self, var: Var, choices: &[Option<bool>]) -> String {
        let entry = &self.space.vars[var];
        let named = |names: &[&str]| {
            either(names.iter().zip(choices).filter(|it| *it.1 == Some(true)).map(|it| it.0.to_string()))
        };
        let not = if choices.get(1) == Some(&Some(true)) { "" } else { "not " };
        match (&entry.input, &entry.classes) {
            (Input::Member(Catalog::Connectors, name), _) => format!("{name} is {}", named(&LINK_STATES)),
            (Input::Member(catalog @ (Catalog::Roles | Catalog::Scopes), name), _) => {
                format!("with{} the {} {name}", if not.is_empty() { "" } else { "out" }, catalog.noun())
            }
            (Input::Member(catalog, name), _) => format!("the {} {name} is {not}enabled", catalog.noun()),
            (Input::Installation, _) => format!("the installation is {}", named(&INSTALLATIONS)),
            (Input::Delegated(name), _) => format!("{name} is {not}delegated"),
            (Input::Opaque { label, .. }, _) => format!("`{label}` is {}", named(&["false", "true", "failing"])),
            (Input::Root(Variable::Tier), Some(classes)) => {
                let rank =
                    |name: &&str| self.sides.iter().rev().find_map(|side| side.tables.member(Catalog::Tiers, name));
                let mut tiers: Vec<_> = classes
                    .all
                    .iter()
                    .zip(choices)
                    .filter(|it| *it.1 == Some(true))
                    .map(|it| it.0.text().filter(|name| rank(name).is_some()))
                    .collect();
                tiers.sort_by_key(|name| (name.is_none(), name.as_ref().and_then(rank)));
                tiers.dedup();
                format!("on {}", either(tiers.into_iter().map(|name| name.unwrap_or("an undeclared tier").into())))
            }
            (Input::Field(parent, OTHER_KEY), _) => format!(
                "{} has {} undeclared key",
                self.space.path(*parent),
                if choices[0] == Some(true) { "no" } else { "an" }
            ),
            (_, Some(classes)) => {
                let (inside, outside) =
                    (self.phrases(var, classes, choices, true), self.phrases(var, classes, choices, false));
                // Outside a list of strings there is no way to say it but the negation.
                let is_unsayable = |phrases: &[String]| phrases.iter().any(|phrase| phrase.contains("another"));
                let is_negated = (is_unsayable(&outside), outside.len()) < (is_unsayable(&inside), inside.len());
                format!(
                    "{} is {}{}",
                    self.space.path(var),
                    if is_negated { "not " } else { "" },
                    either(if is_negated { outside } else { inside })
                )
            }
            _ => String::new(),
        }
    }

    /// The values whose choice is `wanted`.
    fn phrases(&self, var: Var, classes: &Classes, choices: &[Option<bool>], wanted: bool) -> Vec<String> {
        let is_linked =
            (0..self.space.vars.len()).any(|other| other != var && self.space.leader(other) == self.space.leader(var));
        let part = |range: std::ops::Range<u32>| range.map(|at| (&classes.all[at as usize], choices[at as usize]));
        let is_whole = |range| part(range).all(|(_, choice)| choice != Some(!wanted));
        let mut phrases = intervals(&part(classes.numbers.clone()).collect::<Vec<_>>(), wanted);
        let opens = || part(classes.single_texts.end..classes.texts.end);
        let has_open = |text: &str| {
            opens().any(|(class, choice)| {
                choice == Some(wanted)
                    && matches!(class, Class::Text { sample, split, .. } if is_affixed(sample, *split, text))
            })
        };
        for (at, class) in (0..)
            .zip(&classes.all)
            .filter(|&(at, _)| choices[at as usize] == Some(wanted) && !classes.numbers.contains(&at))
        {
            let phrase = match class {
                Class::Absent => "absent".into(),
                Class::Object => "an object".into(),
                Class::List(_) if is_whole(classes.lists()) => "a list".into(),
                Class::List(lengths) => format!("a list of {} items", span(lengths)),
                _ if classes.texts.contains(&at) && is_whole(classes.texts.clone()) => "a string".into(),
                Class::Exactly(Value::Text(text)) if has_open(text) => continue,
                Class::Exactly(value) | Class::Between(value) => value.to_json(),
                Class::Text { sample, split, lengths } => {
                    let (prefix, mut rest) = (&sample[..*split], sample[*split..].chars());
                    let filler = rest.next().filter(|_| is_linked).unwrap_or('*');
                    let length_matters =
                        opens().any(|(other, choice)| choice == Some(!wanted) && other.text() == Some(sample));
                    let form = match format!("{prefix}{filler}{}", rest.as_str()) {
                        bare if bare == "*" && length_matters => "a string".into(),
                        bare if bare == "*" => "another string".into(),
                        form => format!("like {}", Value::from(form)),
                    };
                    if length_matters { format!("{form} of {} characters", span(lengths)) } else { form }
                }
            };
            if !phrases.contains(&phrase) {
                phrases.push(phrase);
            }
        }
        phrases
    }
}

/// Whether a string has a sample's prefix and suffix, of which it has at least one.
fn is_affixed(sample: &str, split: usize, text: &str) -> bool {
    let (prefix, mut rest) = (&sample[..split], sample[split..].chars());
    rest.next();
    prefix.len() + rest.as_str().len() > 0 && text.starts_with(prefix) && text.ends_with(rest.as_str())
}

fn span(lengths: &std::ops::Range<u32>) -> String {
    match lengths.end {
        u32::MAX => format!("{} or more", lengths.start),
        end if end == lengths.start + 1 => lengths.start.to_string(),
        end => format!("{} to {}", lengths.start, end - 1),
    }
}

fn intervals(numbers: &[(&Class, Option<bool>)], wanted: bool) -> Vec<String> {
    let mark = |at: usize| if let Class::Exactly(value) = numbers[at].0 { Some(value) } else { None };
    let (mut phrases, mut at) = (Vec::new(), 0);
    while let Some(first) = (at..numbers.len()).find(|&at| numbers[at].1 == Some(wanted)) {
        at = (first..numbers.len()).find(|&at| numbers[at].1 == Some(!wanted)).unwrap_or(numbers.len());
        let last = (first..at).rfind(|&at| numbers[at].1 == Some(wanted)).unwrap_or(first);
        let below = (0..first).rfind(|&at| numbers[at].1 == Some(!wanted));
        // A bound is the nearest mark between what is wanted and what is not.
        let low = below.map(|below| {
            mark(first)
                .map(|it| format!("at least {it}"))
                .or_else(|| (below..first).rev().find_map(mark).map(|it| format!("above {it}")))
        });
        let high = (at < numbers.len()).then(|| {
            mark(last)
                .map(|it| format!("at most {it}"))
                .or_else(|| (last..=at).find_map(mark).map(|it| format!("below {it}")))
        });
        phrases.push(match (low, high) {
            _ if let Some(only) = mark(first).filter(|_| first == last) => only.to_json(),
            (Some(None), _) | (_, Some(None)) => {
                format!("a number like {}", Value::number(numbers[first].0.number().unwrap_or(0.0)))
            }
            (None, None) => "a number".into(),
            (low, high) => [low, high].into_iter().flatten().flatten().collect::<Vec<_>>().join(" and "),
        });
    }
    phrases
}

/// "a, b or c".
fn either(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > MOST_NAMED {
        let more = items.split_off(MOST_NAMED - 1).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Cases on one line.
pub fn sentence(cases: &[Vec<String>]) -> String {
    let joint = if cases.iter().all(|facts| facts.len() == 1) { ", or " } else { "; or " };
    cases.iter().map(|facts| facts.join(", and ")).collect::<Vec<_>>().join(joint)
}
