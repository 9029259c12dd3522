use serde_json::{Value, json};

use crate::support::{Folder, read};

#[test]
fn every_shop_case_gets_its_decision() {
    let cases = read("examples/shop.cases.jsonl");
    let output = Folder::with_registry(read("examples/shop.yaml")).pipe(&["eval"], &cases);
    let expected: Vec<Value> =
        cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["expect"].take()).collect();
    assert_eq!(output.code, 0, "{}", output.stderr);
    assert_eq!(output.json_lines(), expected);
}

#[test]
fn a_bad_line_keeps_the_others_in_step() {
    let good = r#"{"tool": "get_order", "args": {"id": "7"}, "context": "someone"}"#;
    let bad = [
        ("{", "not a JSON call"),
        (r#"{"tool": "get_order", "args": {"id": "7", "id": "8"}}"#, "duplicate key `id`"),
        (r#"{"tool": "get_order", "context": "somone"}"#, "did you mean `someone`?"),
        (r#"{"tool": "get_order", "context": {"roles": ["admin"]}}"#, "unknown role `admin`"),
        (r#"{"tool": "get_order", "arg": {}}"#, "did you mean `args`?"),
    ];
    let input = format!("\u{feff}{good}\r\n\n{}\n{good}", bad.map(|(line, _)| line).join("\n"));
    let output = Folder::with_registry(read("examples/minimal.yaml")).pipe(&["eval"], &input);
    let lines = output.json_lines();
    assert_eq!((output.code, lines.len()), (2, 7));
    assert_eq!([&lines[0]["decision"], &lines[6]["decision"]], [&json!("read"); 2]);
    for (line, (_, cause)) in lines[1..].iter().zip(bad) {
        assert!(line["error"].as_str().unwrap().contains(cause), "{line}");
    }
}

#[test]
fn what_is_not_json_lines_names_its_cause_once() {
    let call = json!({"tool": "get_order", "args": {"id": "7"}});
    let folder = Folder::with_registry(read("examples/minimal.yaml"));
    for (input, cause) in [
        (json!([call, call]).to_string(), "a JSON array"),
        (format!("\n{:#}", json!([call, call])), "a JSON array"),
        (format!("{call}\r{call}\r"), "CR alone"),
        ("{\"tool\":\n".into(), "each call on one line"),
    ] {
        let output = folder.pipe(&["eval"], &input);
        assert!(output.code == 2 && output.stderr.contains(cause) && output.stderr.lines().count() <= 2, "{output:?}");
    }
}
