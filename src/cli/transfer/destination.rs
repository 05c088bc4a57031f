//! The file to export to, which appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

pub enum Destination {
    /// A hidden file beside `path`, which takes that name when it is complete.
    File { partial: NamedTempFile, path: PathBuf, overwrite: bool },
    /// Standard output (`-`), a pipe or a device.
    Stream(File),
}

impl Destination {
    pub fn create(path: &Path, overwrite: bool) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream(io::stdout().as_fd().try_clone_to_owned()?.into()));
        }
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self::Stream(File::options().write(true).open(path)?));
        }
        ensure!(overwrite || old.is_none(), "the file exists: add --overwrite to replace it");
        // Replace the target of a symbolic link, not the link.
        let path = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let partial =
            tempfile::Builder::new().prefix(".zedline-").suffix(".partial").tempfile_in(folder(&path))?;
        if let Some(old) = old {
            partial.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self::File { partial, path, overwrite })
    }

    pub fn file(&self) -> &File {
        match self {
            Self::File { partial, .. } => partial.as_file(),
            Self::Stream(file) => file,
        }
    }

    /// Whether what is written to [`file`](Self::file) can be read back.
    pub fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    /// An unnamed file, on the same volume if there is one.
    pub fn scratch_file(&self) -> Result<File> {
        let folder = match self {
            Self::File { path, .. } => folder(path).to_owned(),
            Self::Stream(_) => std::env::temp_dir(),
        };
        tempfile::tempfile_in(&folder)
            .with_context(|| format!("cannot create a temporary file in {}", folder.display()))
    }

    pub fn commit(self) -> io::Result<()> {
        let Self::File { partial, path, overwrite } = self else { return Ok(()) };
        partial.as_file().sync_all()?;
        if overwrite { partial.persist(&path) } else { partial.persist_noclobber(&path) }?;
        File::open(folder(&path))?.sync_all()
    }
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
