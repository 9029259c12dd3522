//! The files of a git revision, as the compiler sees them.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use poolc_spec::{Files, normalize};

use crate::disk::GLOB_OPTIONS;

/// Paths are the same as in the working tree.
pub struct Revision {
    /// The registry's folder, where git is run.
    folder: PathBuf,
    tree: String,
}

fn git(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = Command::new("git").arg("-C").arg(folder).args(arguments).output();
    let output = output.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: ").to_owned()))
    }
}

impl Revision {
    pub fn find(name: &str, registry: &Path) -> io::Result<Self> {
        let folder = registry.parent().unwrap_or(Path::new("")).to_owned();
        let tree = git(&folder, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{tree}}")])?;
        Ok(Self { folder, tree: String::from_utf8_lossy(&tree).trim().into() })
    }

    /// From the folder where git is run.
    fn relative(&self, path: &Path) -> io::Result<PathBuf> {
        let [from, to] = [&self.folder, path]
            .map(|path| std::path::absolute(Path::new(".").join(path)).map(|path| normalize(&path)));
        let (from, to) = (from?, to?);
        let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
        Ok(from.components().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect())
    }
}

impl Files for Revision {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        git(&self.folder, &["cat-file", "blob", &format!("{}:./{}", self.tree, self.relative(path)?.display())])
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        // Git lists the part before the first wildcard, and the rest is matched here.
        let is_literal = |part: &&str| !part.contains(['*', '?', '[']);
        let literal: Vec<_> = pattern.split('/').take_while(is_literal).collect();
        let (base, rest) = (
            normalize(&folder.join(literal.join("/"))),
            pattern.split('/').skip(literal.len()).collect::<Vec<_>>().join("/"),
        );
        let start = self.relative(&base)?;
        let listing = git(
            &self.folder,
            &[
                "--literal-pathspecs",
                "ls-tree",
                "-r",
                "-z",
                "--name-only",
                &self.tree,
                "--",
                &Path::new(".").join(&start).to_string_lossy(),
            ],
        )?;
        let wanted = glob::Pattern::new(&rest).map_err(|error| io::Error::other(error.msg))?;
        let listed = String::from_utf8_lossy(&listing);
        let paths = listed.split_terminator('\0').map(|name| normalize(&self.folder.join(name)));
        let base = normalize(&std::path::absolute(Path::new(".").join(&base))?);
        let is_wanted = |path: &PathBuf| {
            std::path::absolute(path).is_ok_and(|whole| {
                normalize(&whole).strip_prefix(&base).is_ok_and(|below| wanted.matches_path_with(below, GLOB_OPTIONS))
            })
        };
        Ok(paths.filter(is_wanted).collect())
    }
}
