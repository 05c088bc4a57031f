//! The Unix socket, which speaks SBE and hands out rings.

#[cfg(target_os = "linux")]
mod ring;

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use tokio::net::{UnixListener, UnixSocket};
use tokio::task::{spawn_local, yield_now};

use super::{Shared, connection, listener};
use crate::service::{Peer, Protocol};

const BACKLOG: u32 = 4096;

#[derive(Clone, Debug, clap::Args)]
pub struct LocalOptions {
    /// A Unix socket, private to this user, for unix:PATH and ring:PATH clients
    #[arg(long, env = "ZEDLINE_SOCKET", value_name = "PATH")]
    pub socket: Option<PathBuf>,
}

/// The socket's file, which is removed when this is dropped.
pub struct SocketFile {
    path: PathBuf,
    inode: u64,
}

pub fn listen(options: &LocalOptions, shared: &Rc<Shared>) -> Result<Option<SocketFile>> {
    let Some(path) = &options.socket else { return Ok(None) };
    let (listener, file) = bind(path)
        .with_context(|| format!("cannot listen on {} (change it with --socket)", path.display()))?;
    spawn_local(accept(Rc::clone(shared), listener, format!("{}:0", path.display())));
    Ok(Some(file))
}

fn bind(path: &Path) -> Result<(UnixListener, SocketFile)> {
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

async fn accept(shared: Rc<Shared>, listener: UnixListener, address: String) {
    #[cfg(target_os = "linux")]
    let poller = ring::Poller::start(&shared);
    while let Some((stream, _)) = listener::next(&shared, || listener.accept()).await {
        let peer = Peer { address: address.clone(), local_address: address.clone() };
        let client = connection::Client::connect(&shared, Protocol::Sbe, peer);
        #[cfg(target_os = "linux")]
        spawn_local(ring::serve(client, stream, Rc::clone(&poller)));
        #[cfg(not(target_os = "linux"))]
        spawn_local(async move { client.serve(&mut { stream }).await });
        // Lets a refused connection close before the next takes a descriptor.
        yield_now().await;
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
