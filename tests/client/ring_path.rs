//! A ring that a client opens by its path, in the steps of `docs/ring.md`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::net::UnixStream;

use bumpalo::Bump;
use zedline::client::{Commands, ErrorCode};
use zedline::protocol::limits::SizeLimit;
use zedline::ring::{Credentials, Endpoint, MAX_RECORD_BYTES, Mapping, Offer, Side, doorbell};
use zedline::sbe::message::{Incrby, Message, RingOpen};
use zedline::sbe::{Frame, Response};

use crate::site::{PASSWORD, PATIENCE, Site};
use crate::support::eventually;

/// The socket, with the path and the nonce.
fn ask(site: &Site, password: &str) -> Result<(UnixStream, String, u64), ErrorCode> {
    let (mut socket, mut bytes) = (UnixStream::connect(site.socket()).unwrap(), Vec::new());
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    RingOpen { user: b"", password: password.as_bytes(), client_name: b"", whole_cluster: None }
        .encode(7, &mut bytes);
    socket.write_all(&bytes).unwrap();
    let mut room = [0; 512];
    let length = socket.read(&mut room).unwrap();
    let frame = Frame::parse(&room[..length], &SizeLimit::NONE).unwrap().unwrap();
    assert_eq!(frame.correlation_id(), 7);
    match Response::decode(&frame, &Bump::new()).unwrap() {
        Response::Ring(reply) => Ok((socket, String::from_utf8(reply.path.to_vec()).unwrap(), reply.nonce)),
        Response::Error(error) => Err(error.code),
        other => panic!("{other:?}"),
    }
}

fn leads_to_a_ring(path: &str) -> bool {
    fs::read_link(path).is_ok_and(|target| target.to_string_lossy().starts_with("/memfd:zedline-ring"))
}

#[test]
fn it_is_private_and_sealed_and_its_path_ends_once_it_is_mapped() {
    let site = Site::start("ring");
    let (mut socket, path, nonce) = ask(&site, PASSWORD).unwrap();
    assert!(path.starts_with(&format!("/proc/{}/fd/", site.server.child.id())) && leads_to_a_ring(&path));
    let (file, mut start) = (File::options().read(true).write(true).open(&path).unwrap(), [0; 16]);
    file.read_exact_at(&mut start, 0).unwrap();
    assert_eq!(start[..], [*b"ZLRING01", nonce.to_le_bytes()].concat());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(file.set_len(0).is_err() && file.set_len(1 << 30).is_err());

    let mut endpoint = Endpoint::new(Mapping::open(file).unwrap(), Side::Client).unwrap();
    socket.write_all(&[1]).unwrap();
    let mut request = Vec::new();
    Incrby { key: b"runs", increment: 3 }.encode(1, &mut request);
    endpoint.send(&request).unwrap();
    doorbell::ring(&socket);
    eventually(|| endpoint.receive(&mut [0; MAX_RECORD_BYTES]).unwrap() > 0);
    assert!(!leads_to_a_ring(&path));
    assert_eq!(site.client().incrby("runs", 0).unwrap(), 3);
    assert_ne!(ask(&site, PASSWORD).unwrap().2, nonce);
}

#[test]
fn a_wrong_password_gets_no_path() {
    assert_eq!(ask(&Site::start("ring"), "wrong").err(), Some(ErrorCode::WrongPassword));
}

#[test]
fn the_path_ends_when_the_client_leaves_or_its_time_is_up() {
    let site = Site::start("ring");
    let (socket, path, _) = ask(&site, PASSWORD).unwrap();
    drop(socket);
    eventually(|| !leads_to_a_ring(&path));

    let (mut socket, path, _) = ask(&site, PASSWORD).unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    assert!(!leads_to_a_ring(&path));
}

#[test]
fn a_peer_that_could_not_follow_the_path_is_told_why() {
    let offer = |peer| Offer::new(Mapping::create().unwrap().1, peer).map(drop).map_err(|it| it.to_string());
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let own = Credentials { user, group, process: std::process::id() as i32 };
    assert_eq!(offer(own), Ok(()));
    assert!(offer(Credentials { user: user + 1, ..own }).unwrap_err().contains("another user"));
    assert!(offer(Credentials { process: 0, ..own }).unwrap_err().contains("another PID namespace"));
}
