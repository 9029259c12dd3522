//! Writes a set of generated files into a folder that may hold other people's files too.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path};

use sha2::{Digest, Sha256};

use crate::failure::{Failure, cannot};

/// Lists what poolc wrote in a folder, in the format of `sha256sum`.
const RECORD: &str = ".poolc-files";
const STAGING: &str = ".poolc-staging";

/// Contents by relative path, with `/` between its parts.
#[derive(Default)]
pub struct Files(BTreeMap<String, Cow<'static, [u8]>>);

/// Pairs of path and hash.
type Record = BTreeSet<(String, String)>;

impl Files {
    pub fn add(&mut self, path: &str, contents: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), contents.into().into());
    }

    pub fn embed(&mut self, prefix: &str, folder: &include_dir::Dir<'static>) {
        for file in folder.files() {
            self.0.insert(format!("{prefix}/{}", file.path().display()), file.contents().into());
        }
        folder.dirs().for_each(|inner| self.embed(prefix, inner));
    }

    pub fn nest(&mut self, prefix: &str, inner: Files) {
        self.0.extend(inner.0.into_iter().map(|(path, contents)| (format!("{prefix}/{path}"), contents)));
    }

    /// Makes `folder` hold these files, and no longer those of an earlier call.
    ///
    /// Nothing is replaced until all is written. An unchanged file keeps its time, so cargo does not compile it again.
    pub fn write_to(&self, folder: &Path) -> Result<(), Failure> {
        let before = read_record(folder)?;
        let after: Record = self.0.iter().map(|(path, contents)| (path.clone(), hash(contents))).collect();
        let changed = self.changed(folder, &before)?;
        if changed.is_empty() && before == after {
            return Ok(());
        }

        let staging = folder.join(STAGING);
        let stage = |name: &str, contents: &[u8]| {
            let (draft, target) = (staging.join(hash(name.as_bytes())), folder.join(name));
            let parent = target.parent().unwrap_or(folder);
            fs::create_dir_all(parent).map_err(cannot("create", parent))?;
            fs::write(&draft, contents).map_err(cannot("write", &draft))?;
            Ok::<_, Failure>(move || fs::rename(draft, &target).map_err(cannot("replace", &target)))
        };
        fs::create_dir_all(&staging).map_err(cannot("create", &staging))?;
        let replacements: Vec<_> = changed.iter().map(|&path| stage(path, &self.0[path])).collect::<Result<_, _>>()?;
        // Recorded first: after an interruption, the next run must know both sets as its own.
        stage(RECORD, &record_text(before.union(&after)))?()?;
        replacements.into_iter().try_for_each(|replace| replace())?;

        for (path, written) in before.iter().filter(|(path, _)| !self.0.contains_key(path)) {
            let stale = folder.join(path);
            if fs::read(&stale).is_ok_and(|contents| hash(&contents) == *written) {
                fs::remove_file(&stale).map_err(cannot("remove", &stale))?;
            }
        }
        stage(RECORD, &record_text(after.iter()))?()?;
        fs::remove_dir_all(&staging).map_err(cannot("remove", &staging))
    }

    /// The paths to write. It is an error if someone else's file is at one.
    fn changed(&self, folder: &Path, before: &Record) -> Result<Vec<&str>, Failure> {
        let ours: BTreeSet<_> = before.iter().map(|(path, _)| path).collect();
        let mut changed = Vec::new();
        for (path, contents) in &self.0 {
            let target = folder.join(path);
            match read(&target)? {
                Some(present) if present == **contents => {}
                Some(_) if !ours.contains(path) => {
                    let target = target.display();
                    return Err(Failure::usage(format!(
                        "poolc did not write {target}, and will not replace it; move it away or choose another folder"
                    )));
                }
                _ => changed.push(path.as_str()),
            }
        }
        Ok(changed)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, Failure> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(cannot("read", path)),
    }
}

fn hash(contents: &[u8]) -> String {
    Sha256::digest(contents).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn read_record(folder: &Path) -> Result<Record, Failure> {
    let bytes = read(&folder.join(RECORD))?.unwrap_or_default();
    let stays_inside = |path: &str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    let text = String::from_utf8_lossy(&bytes);
    let entries = text.lines().filter_map(|line| line.split_once("  ")).filter(|(_, path)| stays_inside(path));
    Ok(entries.map(|(hash, path)| (path.into(), hash.into())).collect())
}

fn record_text<'a>(entries: impl Iterator<Item = &'a (String, String)>) -> Vec<u8> {
    entries.flat_map(|(path, hash)| format!("{hash}  {path}\n").into_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(folder: &Path, entries: &[(&str, &str)]) -> bool {
        let mut files = Files::default();
        entries.iter().for_each(|&(path, text)| files.add(path, text));
        files.write_to(folder).is_ok()
    }

    fn text(folder: &Path, path: &str) -> Option<String> {
        fs::read_to_string(folder.join(path)).ok()
    }

    #[test]
    fn only_its_own_untouched_files_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path();
        assert!(written(out, &[("kept", "1"), ("a/stale", "1"), ("a/edited", "1")]));
        fs::write(out.join("a/edited"), "mine").unwrap();
        fs::write(out.join("a/notes"), "mine").unwrap();

        assert!(written(out, &[("kept", "2")]));
        let found = ["kept", "a/stale", "a/edited", "a/notes"].map(|path| text(out, path));
        assert_eq!(found.each_ref().map(Option::as_deref), [Some("2"), None, Some("mine"), Some("mine")]);
        assert!(!out.join(STAGING).exists());
    }

    #[test]
    fn a_foreign_file_in_the_way_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path();
        assert!(written(out, &[("a", "1")]));
        fs::write(out.join("b"), "mine").unwrap();

        assert!(!written(out, &[("a", "2"), ("b", "2")]));
        assert_eq!([text(out, "a").unwrap(), text(out, "b").unwrap()], ["1", "mine"]);
    }

    #[test]
    fn a_write_that_fails_midway_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path();
        assert!(written(out, &[("a", "1"), ("b", "1")]));
        fs::create_dir_all(out.join(STAGING).join(hash(b"b"))).unwrap();

        assert!(!written(out, &[("a", "2"), ("b", "2")]));
        assert_eq!([text(out, "a").unwrap(), text(out, "b").unwrap()], ["1", "1"]);
    }

    #[test]
    fn a_record_cannot_reach_outside_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let (out, outside) = (folder.path().join("out"), folder.path().join("outside"));
        fs::create_dir(&out).unwrap();
        fs::write(&outside, "mine").unwrap();
        fs::write(out.join(RECORD), format!("{0}  ../outside\n{0}  {1}\n", hash(b"mine"), outside.display())).unwrap();

        assert!(written(&out, &[("a", "1")]));
        assert!(outside.exists());
    }
}
