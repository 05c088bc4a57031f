//! The files of Unix sockets.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tokio::net::{UnixListener, UnixSocket};

use super::listener::BACKLOG;

/// A socket's file, which is removed when this is dropped.
pub struct SocketFile {
    path: PathBuf,
    inode: u64,
}

/// Listens on a socket that is private to this user.
pub fn bind(path: &Path, flag: &str) -> Result<(UnixListener, SocketFile)> {
    listen(path).with_context(|| format!("cannot listen on {} (change it with {flag})", path.display()))
}

fn listen(path: &Path) -> Result<(UnixListener, SocketFile)> {
    remove_stale(path)?;
    let socket = UnixSocket::new_stream()?;
    socket.bind(path)?;
    let file = SocketFile { path: path.to_owned(), inode: fs::symlink_metadata(path)?.ino() };
    // Nobody can connect before `listen`, so it is never open to others.
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok((socket.listen(BACKLOG)?, file))
}

/// Removes the socket of a server that died, and nothing else.
fn remove_stale(path: &Path) -> Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(()) };
    ensure!(metadata.file_type().is_socket(), "it exists and is not a socket");
    match std::os::unix::net::UnixStream::connect(path) {
        Ok(_) => bail!("another server listens there"),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => Ok(fs::remove_file(path)?),
        Err(error) => Err(error.into()),
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        // The path may be a successor's by now.
        if fs::symlink_metadata(&self.path).is_ok_and(|metadata| metadata.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
