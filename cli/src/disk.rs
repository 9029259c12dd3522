use std::io::{self, Read};
use std::path::{Path, PathBuf};

use poolc_spec::Files;
use poolc_spec::limits::FILE_BYTES;

/// The file system, as the compiler sees it.
pub struct Disk;

/// As in a shell: `*` stays in its folder, and passes over the hidden files that editors leave.
pub const GLOB_OPTIONS: glob::MatchOptions =
    glob::MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (file, most) = (std::fs::File::open(path)?, FILE_BYTES as u64 + 1);
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize);
        file.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
        let found =
            glob::glob_with(&whole.to_string_lossy(), GLOB_OPTIONS).map_err(|error| io::Error::other(error.msg))?;
        found
            .filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()))
            .map(|path| path.map_err(io::Error::other))
            .collect()
    }
}
