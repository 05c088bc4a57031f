//! The file to export to, which appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::TempPath;

pub enum Destination {
    /// A file in the folder of `path`. It has no name until it is complete, so no signal can leave it behind.
    File { partial: File, path: PathBuf, overwrite: bool },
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
        let partial = tempfile::tempfile_in(folder(&path))?;
        // This fails only on a file system that has no permissions, such as FAT.
        _ = partial.set_permissions(Permissions::from_mode(0o600));
        if let Some(old) = old {
            partial.set_permissions(old.permissions())?;
        }
        Ok(Self::File { partial, path, overwrite })
    }

    pub fn file(&self) -> &File {
        match self {
            Self::File { partial: file, .. } | Self::Stream(file) => file,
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
        let named = give_temporary_name(partial, folder(&path))?;
        if overwrite { named.persist(&path) } else { named.persist_noclobber(&path) }?;
        File::open(folder(&path))?.sync_all()
    }
}

/// Makes an unnamed file durable under a hidden name, from which it can be renamed atomically.
fn give_temporary_name(mut file: File, folder: &Path) -> io::Result<TempPath> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".zedline-").suffix(".partial");
    file.sync_all()?;
    let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| Ok(linkat(CWD, &descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    if let Ok(linked) = builder.make_in(folder, link) {
        return Ok(linked.into_temp_path());
    }
    // Only a file that was opened with O_TMPFILE can be linked, which macOS and NFS lack.
    let (mut copy, name) =
        builder.permissions(file.metadata()?.permissions()).tempfile_in(folder)?.into_parts();
    file.rewind()?;
    io::copy(&mut file, &mut copy)?;
    copy.sync_all().map(|()| name)
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_cannot_be_linked_is_copied_with_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let mut unlinked = tempfile::NamedTempFile::new_in(&folder).unwrap().into_file();
        unlinked.write_all(b"content").unwrap();
        let named = give_temporary_name(unlinked, folder.path()).unwrap();
        assert_eq!(fs::read(&named).unwrap(), b"content");
        assert_eq!(named.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
