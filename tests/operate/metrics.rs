//! `--metrics`.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::Server;

fn start() -> (Server, String) {
    let server = Server::start(&["--metrics", "127.0.0.1:0"]);
    let address = server.log().split_once("http://").unwrap().1.split_once('/').unwrap().0.to_owned();
    (server, address)
}

fn exchange(address: &str, request: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn the_page_is_well_formed_and_true() {
    let (server, address) = start();
    server.connect().run("ZADD private 1 a");
    let response = exchange(&address, "GET /metrics?x=1 HTTP/1.1\r\nHost: here\r\n\r\n");
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(
        head.starts_with("HTTP/1.1 200 ") && head.contains(&format!("Content-Length: {}\r\n", body.len()))
    );
    for sample in ["zedline_keys 1", "zedline_commands_total{command=\"zadd\"} 1", "zedline_primary 1"] {
        assert!(body.lines().any(|line| line == sample), "{sample} in {body}");
    }
    assert!(!body.contains("private"));
    let mut declared = BTreeSet::new();
    for line in body.lines().filter(|line| !line.starts_with("# HELP ")) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["#", "TYPE", name, "counter" | "gauge"] => assert!(declared.insert(name), "{name} twice"),
            [series, value] => {
                assert!(declared.contains(series.split('{').next().unwrap()) && value.parse::<f64>().is_ok())
            }
            _ => panic!("{line}"),
        }
    }
}

#[test]
fn every_request_gets_its_status() {
    let (_server, address) = start();
    let long = format!("GET /health HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(9000));
    for (request, status) in [
        ("GET /health HTTP/1.0\r\n\r\n", 200),
        ("OPTIONS /primary HTTP/1.0\r\n\r\n", 200),
        ("GET /other HTTP/1.1\r\n\r\n", 404),
        ("POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 405),
        ("*1\r\n$4\r\nPING\r\n", 400),
        (&long, 431),
    ] {
        assert!(exchange(&address, request).starts_with(&format!("HTTP/1.1 {status} ")), "{request}");
    }
    assert!(exchange(&address, "HEAD /metrics HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n"));
}

#[test]
fn idle_connections_are_dropped_and_keep_nobody_out() {
    let (_server, address) = start();
    let mut idle: Vec<_> = (0..100).map(|_| TcpStream::connect(&address).unwrap()).collect();
    assert!(exchange(&address, "GET /health HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 200 "));
    assert!(idle.iter_mut().all(|stream| stream.read(&mut [0]).unwrap() == 0));
}
