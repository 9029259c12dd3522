//! How poolc is given files. This crate does no I/O of its own.

use std::io;
use std::path::{Component, Path, PathBuf};

/// Where files come from: a disk, a git revision or an editor.
pub trait Files {
    /// A reader need not return more than one byte past [`crate::limits::FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The files that match a glob relative to a folder.
    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>>;
}

/// A registry that is all in one text.
pub struct OneFile<'a>(pub &'a str);

impl OneFile<'_> {
    pub const PATH: &'static str = "registry.yaml";
}

impl Files for OneFile<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path == Self::PATH { Ok(self.0.into()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn glob(&self, _: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

/// Resolves `.` and `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::ParentDir && normal.file_name().is_some() {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
