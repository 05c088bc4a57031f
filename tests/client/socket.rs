//! The file of `--socket`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use zedline::client::{Client, Commands};

use crate::support::{Server, ZEDLINE};

fn serve(socket: &Path) -> Result<Server, String> {
    Server::try_start(Command::new(ZEDLINE).args(["serve", "--durability", "none", "--socket"]).arg(socket))
}

#[test]
fn it_is_private_survives_a_crash_and_goes_at_a_stop() {
    let dir = tempfile::tempdir().unwrap();
    let socket = dir.path().join("socket");
    drop(serve(&socket).unwrap());
    assert!(socket.exists());

    let server = serve(&socket).unwrap();
    assert_eq!(fs::metadata(&socket).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(serve(&socket).err().unwrap().contains("another server listens there"));
    Client::connect(&format!("unix:{}", socket.display())).unwrap().ping().unwrap();
    assert!(server.stop().success() && !socket.exists());
}

#[test]
fn it_never_replaces_another_kind_of_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "precious").unwrap();
    assert!(serve(file.path()).err().unwrap().contains("is not a socket"));
    assert_eq!(fs::read(&file).unwrap(), b"precious");
}
