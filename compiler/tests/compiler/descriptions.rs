//! The words in which `explain --who`, `diff` and `report` give conditions.

use poolc_compiler::Compiled;
use poolc_compiler::diff::diff;
use poolc_compiler::prove::{sentence, who};
use serde_json::{Value as Json, json};

use crate::support::compiled;

fn forbidding(when: &str, amount: Json) -> Compiled {
    let text = json!({"type": "string"});
    let properties = json!({
        "id": text,
        "amount": amount,
        "lines": {"type": "array", "items": {"type": "integer"}},
        "options": {"type": "object", "default": {}, "properties": {"now": {"type": "boolean", "default": false}}},
    });
    let attributes = json!({
        "org": text,
        "limit": {"type": "integer", "minimum": 0, "default": 1000},
        "accounts": {"type": "array", "items": text, "default": []},
    });
    compiled(
        json!({"input": {"type": "object", "required": ["id", "amount", "lines"], "properties": properties}}),
        json!({"attributes": attributes, "governance": {"rule": {"match": "case", "when": when, "mode": "forbidden"}}}),
    )
}

#[test]
fn each_outcome_has_its_exact_condition() {
    // A forbidding rule, then when a call is allowed and when it is denied.
    let cases = [
        ["args.id != attributes.org", "args.id equals attributes.org", "args.id differs from attributes.org"],
        ["args.amount > attributes.limit", "args.amount <= attributes.limit", "args.amount > attributes.limit"],
        [
            "args.amount >= attributes.limit || args.amount > 5000",
            "args.amount < attributes.limit, and args.amount is at most 5000",
            "args.amount >= attributes.limit, or args.amount is above 5000",
        ],
        [
            "args.id != user && user != 'root'",
            "args.id equals user, or user is \"root\"",
            "args.id differs from user, and user is not \"root\"",
        ],
        [
            "!(args.id in attributes.accounts)",
            "`args.id in attributes.accounts` is true",
            "`args.id in attributes.accounts` is false",
        ],
        [
            "args.lines.exists(x, x > 1)",
            "`args.lines.exists(x, x > 1)` is false",
            "`args.lines.exists(x, x > 1)` is true or fails",
        ],
        ["args.options.now", "args.options.now is not true", "args.options.now is true"],
        [
            "args.id.startsWith('a') && !args.id.startsWith('ab') && args.id != 'ac'",
            "args.id is not like \"a*\" (but neither \"ac\" nor like \"ab*\")",
            "args.id is like \"a*\" (but neither \"ac\" nor like \"ab*\")",
        ],
        ["args.id in ['a', 'b']", "args.id is neither \"a\" nor \"b\"", "args.id is \"a\" or \"b\""],
    ];
    let found = cases.map(|[when, ..]| {
        let tables = forbidding(when, json!({"type": "integer", "minimum": 1})).tables;
        let outcomes = who(&tables, tables.capability("case").unwrap()).unwrap().outcomes;
        [when.into(), sentence(&outcomes[0].2), sentence(&outcomes[1].2)]
    });
    assert_eq!(found, cases);
}

#[test]
fn a_change_names_the_calls_that_it_touches() {
    let summary = |before, after| diff(&before, &after).remove(0).summary;
    let limited =
        |comparison, kind| forbidding(&format!("args.amount {comparison} attributes.limit"), json!({"type": kind}));
    assert_eq!(
        summary(limited(">=", "integer"), limited(">", "integer")),
        "args.amount equals attributes.limit, was denied, now read"
    );
    assert_eq!(
        summary(limited(">", "integer"), limited(">", "number")),
        "args.amount is a fraction, was denied, now read"
    );
}
