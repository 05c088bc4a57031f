//! The operating commands, the metrics and `zedline bench`.
#![cfg(feature = "server")]

#[path = "../support/mod.rs"]
mod support;

mod bench;
mod clients;
mod commands;
mod metrics;
mod peer;
mod redis_rs;
mod slowlog;

/// Polls until something that another connection causes has happened.
fn wait_until(mut condition: impl FnMut() -> bool) {
    let happened = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        condition()
    });
    assert!(happened, "it did not happen within a minute");
}

/// One value from INFO.
fn info_field(connection: &mut support::Resp, name: &str) -> String {
    let (info, prefix) = (connection.run("INFO all"), format!("{name}:"));
    let value = info.split(' ').find_map(|word| word.strip_prefix(&prefix));
    value.unwrap_or_else(|| panic!("no {name} in {info}")).to_owned()
}
