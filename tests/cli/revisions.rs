//! `poolc diff` against a git revision.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::support::{Folder, read};

const UNCHANGED: &str = "No change in behaviour.\n";

pub fn commit(folder: &Path) {
    for arguments in ["init -q", "add .", "commit -q --allow-empty -m change"] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"])
            .args(arguments.split(' '));
        assert!(git.current_dir(folder).output().unwrap().status.success());
    }
}

/// The sample in `pool`, which includes its rules if they are below `pool/parts`. They are written to this path.
fn with_rules_at(path: &str) -> Folder {
    let (shop, folder) = (read("examples/shop.yaml"), Folder::new());
    let (head, rules) = shop.split_once("governance:").unwrap();
    folder.write("pool/registry.yaml", format!("include: [parts/**/*.yaml]\n{head}")).write("pool/parts/none.yaml", "");
    folder.write(path, format!("governance:{rules}"));
    folder
}

fn assert_that_a_looser_rule_is_found(folder: &Folder, rules: &str) {
    let run = || folder.run(&["diff", "HEAD", "-f", "pool", "--fail-on", "widened"]);
    assert_eq!(run().stdout, UNCHANGED);
    let text = std::fs::read_to_string(folder.0.path().join(rules)).unwrap();
    folder.write(rules, text.replace("> 50000", "> 60000"));
    assert!(run().code == 1 && run().stdout.starts_with("widened"), "{:?}", run());
}

#[test]
fn a_revision_is_read_with_its_own_includes() {
    let (shop, folder) = (read("examples/shop.yaml"), Folder::new());
    let (head, rules) = shop.split_once("governance:").unwrap();
    folder
        .write("pool/registry.yaml", format!("include: [../teams é/**/*.yaml, more.yaml]\n{head}"))
        .write("pool/more.yaml", "");
    folder.write("teams é/a/rules.yaml", format!("governance:{rules}"));
    commit(folder.0.path());
    let run = |file: &str, old| folder.run(&["diff", old, "-f", file, "--fail-on", "widened"]);
    std::fs::remove_file(folder.0.path().join("teams é/a/rules.yaml")).unwrap();
    folder.write("teams é/moved.yaml", format!("governance:{rules}"));
    for file in ["pool/registry.yaml", folder.0.path().join("pool/registry.yaml").to_str().unwrap()] {
        assert_eq!(run(file, "HEAD").stdout, UNCHANGED);
    }
    folder.write("teams é/moved.yaml", format!("governance:{}", rules.replace("> 50000", "> 60000")));
    assert_eq!(run("pool/registry.yaml", "HEAD").code, 1);
    let unknown = run("pool/registry.yaml", "no-such-branch");
    assert!(unknown.code == 2 && unknown.stderr.contains("neither a file nor a git revision"), "{unknown:?}");
}

#[test]
fn links_are_followed_as_far_as_the_repository_goes() {
    for (target, link) in [("../../common", "pool/parts/linked"), ("../../common/rules.yaml", "pool/parts/linked.yaml")]
    {
        let folder = with_rules_at("common/rules.yaml");
        symlink(target, folder.0.path().join(link)).unwrap();
        commit(folder.0.path());
        assert_that_a_looser_rule_is_found(&folder, "common/rules.yaml");
    }
    let folder = with_rules_at("common/rules.yaml");
    symlink("../../common", folder.0.path().join("pool/parts/linked")).unwrap();
    commit(&folder.0.path().join("pool"));
    let output = folder.run(&["diff", "HEAD", "-f", "pool"]);
    assert!(output.code != 0 && output.stderr.contains("outside the repository"), "{output:?}");
}

#[test]
fn a_submodule_is_read_at_its_own_commit_or_not_at_all() {
    let rules = "pool/parts/team/rules.yaml";
    let folder = with_rules_at(rules);
    let submodule = folder.0.path().join("pool/parts/team");
    commit(&submodule);
    commit(folder.0.path());
    assert_that_a_looser_rule_is_found(&folder, rules);
    std::fs::remove_dir_all(submodule.join(".git")).unwrap();
    let output = folder.run(&["diff", "HEAD", "-f", "pool"]);
    assert!(output.code != 0 && output.stderr.contains("the submodule `pool/parts/team`"), "{output:?}");
}

#[test]
fn a_registry_that_has_moved_is_compared_with_its_old_path() {
    let folder = with_rules_at("pool/parts/rules.yaml");
    commit(folder.0.path());
    std::fs::rename(folder.0.path().join("pool"), folder.0.path().join("moved")).unwrap();
    assert!(folder.run(&["diff", "HEAD", "-f", "moved"]).stderr.contains("REVISION:OLD_PATH"));
    assert_eq!(folder.run(&["diff", "HEAD:pool/registry.yaml", "-f", "moved"]).stdout, UNCHANGED);
}

#[test]
fn the_variables_of_a_git_hook_make_no_difference() {
    let folder = with_rules_at("pool/parts/rules.yaml");
    commit(folder.0.path());
    let mut poolc = Command::new(env!("CARGO_BIN_EXE_poolc"));
    poolc
        .args(["diff", "HEAD", "-f", "pool"])
        .current_dir(folder.0.path())
        .env("GIT_DIR", folder.0.path().join(".git"));
    assert_eq!(poolc.output().unwrap().stdout, UNCHANGED.as_bytes());
}
