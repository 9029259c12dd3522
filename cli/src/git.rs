//! The files of a git revision, as the compiler sees them: through symbolic links and into submodules, as on a disk.

use std::cell::RefCell;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use poolc_spec::{Files, normalize};
use rustc_hash::FxHashMap;

use crate::disk::GLOB_OPTIONS;

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Paths are the same as in the working tree.
pub struct Revision {
    /// The registry in this revision.
    pub registry: PathBuf,
    /// The folder of the working tree's registry, and its path from the top of the repository.
    folder: (PathBuf, PathBuf),
    top: Entry,
    listings: RefCell<FxHashMap<PathBuf, Rc<[Entry]>>>,
}

#[derive(Clone)]
struct Entry {
    kind: Kind,
    /// From the top of the repository, with no link in it.
    path: PathBuf,
    /// The working tree whose git has the object.
    repository: Rc<Path>,
    object: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Link,
    Folder,
    Submodule,
}

fn git(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let mut git = Command::new("git");
    // In a hook, these would make git take `folder` for the top of the hook's repository.
    let output = git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").arg("-C").arg(folder).args(arguments).output();
    let output = output.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: ").to_owned()))
    }
}

fn is_literal(glob: &str) -> bool {
    !glob.contains(['*', '?', '['])
}

impl Entry {
    fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder | Kind::Submodule)
    }

    fn bytes(&self) -> io::Result<Vec<u8>> {
        git(&self.repository, &["cat-file", "blob", &self.object])
    }

    fn child(&self, line: &str, top: &Path) -> Option<Self> {
        let (fields, name) = line.split_once('\t')?;
        let (mode, object) = (fields.split(' ').next()?, fields.rsplit(' ').next()?.into());
        let kind = match mode {
            "040000" => Kind::Folder,
            "120000" => Kind::Link,
            "160000" => Kind::Submodule,
            _ => Kind::File,
        };
        let path = self.path.join(name);
        let repository = if kind == Kind::Submodule { top.join(&path).into() } else { self.repository.clone() };
        Some(Self { kind, path, repository, object })
    }
}

impl Revision {
    /// `name` is a revision, or `REVISION:PATH` where the registry was elsewhere.
    pub fn find(name: &str, registry: &Path) -> io::Result<Self> {
        let folder = registry.parent().unwrap_or(Path::new(""));
        let parse = |arguments: &[&str]| -> io::Result<String> {
            let line = git(folder, &[&["rev-parse"], arguments].concat())?;
            Ok(String::from_utf8_lossy(&line).trim_end_matches('\n').into())
        };
        let tree = |name| parse(&["--verify", "--end-of-options", &format!("{name}^{{tree}}")]);
        let (top, prefix) = (parse(&["--show-toplevel"])?, PathBuf::from(parse(&["--show-prefix"])?));
        let (object, registry) = match (tree(name), name.rsplit_once(':')) {
            (Err(_), Some((name, path))) => {
                (tree(name)?, normalize(&folder.join(PathBuf::from_iter(prefix.iter().map(|_| ".."))).join(path)))
            }
            (object, _) => (object?, registry.into()),
        };
        let top = Entry { kind: Kind::Folder, path: PathBuf::new(), repository: Path::new(&top).into(), object };
        Ok(Self { registry, folder: (folder.into(), prefix), top, listings: RefCell::default() })
    }

    fn children(&self, folder: &Entry) -> io::Result<Rc<[Entry]>> {
        if !folder.is_folder() {
            return Ok([].into());
        }
        if let Some(known) = self.listings.borrow().get(&folder.path) {
            return Ok(known.clone());
        }
        let listing = git(&folder.repository, &["ls-tree", "-z", "--full-tree", &folder.object]).map_err(|error| {
            let (path, commit) = (folder.path.display(), &folder.object);
            let unfetched = format!("the submodule `{path}` lacks the commit {commit}; check it out with its history");
            if folder.kind == Kind::Submodule { io::Error::other(unfetched) } else { error }
        })?;
        let lines = String::from_utf8_lossy(&listing);
        let children = lines.split_terminator('\0').filter_map(|line| folder.child(line, &self.top.repository));
        Ok(self.listings.borrow_mut().entry(folder.path.clone()).or_insert(children.collect()).clone())
    }

    /// What a path in the working tree led to.
    fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        let (folder, prefix) = &self.folder;
        let [from, to] = [folder, path].map(|path| std::path::absolute(Path::new(".").join(path)));
        let (from, to) = (normalize(&from?), normalize(&to?));
        let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
        let steps = from.components().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared));
        self.follow(&normalize(&prefix.join(PathBuf::from_iter(steps))), &mut 0)
    }

    fn follow(&self, from_top: &Path, links: &mut usize) -> io::Result<Option<Entry>> {
        let mut at = Some(self.top.clone());
        for step in from_top.components() {
            let Some(folder) = at.filter(|_| *links <= MOST_LINKS) else { return Ok(None) };
            at = match (step, folder.path.parent()) {
                (Component::CurDir, _) => Some(folder),
                (Component::ParentDir, Some(parent)) => self.follow(parent, links)?,
                (Component::Normal(name), _) => {
                    match self.children(&folder)?.iter().find(|child| child.path.file_name() == Some(name)) {
                        Some(link) if link.kind == Kind::Link => {
                            *links += 1;
                            self.follow(&folder.path.join(&*String::from_utf8_lossy(&link.bytes()?)), links)?
                        }
                        other => other.cloned(),
                    }
                }
                _ => return Err(io::Error::other(format!("`{}` is outside the repository", from_top.display()))),
            };
        }
        Ok(at)
    }

    fn expand(&self, path: PathBuf, parts: &[&str], found: &mut Vec<PathBuf>) -> io::Result<()> {
        let Some(entry) = self.entry(&path)? else { return Ok(()) };
        let [part, rest @ ..] = parts else {
            found.extend((!entry.is_folder()).then_some(path));
            return Ok(());
        };
        if is_literal(part) {
            return self.expand(path.join(part), rest, found);
        }
        let is_deep = *part == "**";
        if is_deep && entry.is_folder() {
            self.expand(path.clone(), rest, found)?;
        }
        let wanted =
            glob::Pattern::new(if is_deep { "*" } else { part }).map_err(|error| io::Error::other(error.msg))?;
        for name in self.children(&entry)?.iter().filter_map(|child| child.path.file_name()) {
            if wanted.matches_with(&name.to_string_lossy(), GLOB_OPTIONS) {
                self.expand(path.join(name), if is_deep { parts } else { rest }, found)?;
            }
        }
        Ok(())
    }
}

impl Files for Revision {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let hint =
            if path == normalize(&self.registry) { "; if it has moved, compare with `REVISION:OLD_PATH`" } else { "" };
        self.entry(path)?.ok_or_else(|| io::Error::other(format!("the revision has no such file{hint}")))?.bytes()
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let (start, mut found) = (if pattern.starts_with('/') { Path::new("/") } else { folder }, Vec::new());
        let parts = Vec::from_iter(pattern.split('/'));
        // An absolute pattern starts outside the repository.
        let literal = parts.iter().take_while(|part| is_literal(part)).count();
        self.expand(start.join(PathBuf::from_iter(&parts[..literal])), &parts[literal..], &mut found)?;
        Ok(found)
    }
}
