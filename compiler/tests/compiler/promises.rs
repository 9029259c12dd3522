//! The reference registry's invariants are not idle: each breaks when something that it rests on is weakened.

use std::collections::BTreeSet;

use poolc_compiler::Options;
use poolc_spec::Code;

use crate::support::Texts;

const PROVING: Options = Options { environment: None, prove: true };

/// What a line of a capability or a rule becomes when its gate is taken away, or shut.
fn changes(line: &str) -> Vec<&'static str> {
    match line.trim_start().split_once(": ").unwrap_or_default() {
        ("tier" | "scopes" | "roles" | "domain" | "connectors" | "entity_type", _) => vec![""],
        ("mode", "proposal") => vec!["mode: auto"],
        ("mode", "forbidden") => vec!["mode: proposal"],
        ("when", one_line) if !one_line.starts_with(['>', '|']) => vec!["when: user == 'nobody'"],
        ("effect", _) => vec!["tier: enterprise\n"],
        _ => Vec::new(),
    }
}

#[test]
fn weakening_a_gate_gives_a_counterexample() {
    let reference = Texts::reference();
    let proved = reference.compile(PROVING);
    assert!(proved.diagnostics.is_empty());
    let invariants = proved.compiled.unwrap().invariants;
    let mut unbroken: BTreeSet<_> = invariants.iter().map(|invariant| invariant.name.to_string()).collect();
    for (path, text) in
        reference.0.iter().filter(|(path, _)| !path.ends_with("tests.yaml") && !path.ends_with("contexts.yaml"))
    {
        let mut tried = BTreeSet::new();
        for line in text.lines() {
            let start = line.trim_start().as_ptr().addr() - text.as_ptr().addr();
            for change in changes(line).into_iter().filter(|_| tried.insert(line)) {
                let kept = if change.ends_with('\n') { line } else { "" };
                for finding in reference
                    .with(path, start..start + line.trim_start().len(), &[change, kept].concat())
                    .compile(PROVING)
                    .diagnostics
                {
                    assert_ne!(finding.code, Code::Undecided, "{line}");
                    if finding.code == Code::BrokenInvariant && finding.call.is_some() {
                        unbroken.remove(finding.message.split('`').nth(1).unwrap());
                    }
                }
            }
        }
    }
    assert_eq!(unbroken, BTreeSet::new());
}
