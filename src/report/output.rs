//! The files that options name. `GLEANER_OPTIONS` gives one path to every heap of a process, and to its children.

use super::{Error, Result};
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// Overwrites `path`; or, while another heap is writing that, the first of `path.1`, `path.2` and so on that none is.
fn claim(path: &Path) -> io::Result<File> {
    let (mut name, mut number) = (path.as_os_str().to_owned(), 0);
    loop {
        let file = File::options().append(true).create(true).open(&name)?;
        if !file.metadata()?.is_file() {
            return Ok(file);
        }
        // A file system without locks is no reason to go without the file.
        if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return file.set_len(0).map(|()| file);
        }
        number += 1;
        name = path.as_os_str().to_owned();
        name.push(format!(".{number}"));
    }
}

pub fn create_output(option: &str, path: &Path) -> Result<File> {
    claim(path).map_err(|error| Error::refused(format!("option {option:?}: cannot write {path:?}: {error}")))
}
