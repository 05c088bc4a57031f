//! The few calls of etcd's JSON gateway that a cluster needs. They block.

mod transport;

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
pub use transport::Full;
use transport::{Asking, Transport};

use super::{EtcdOptions, Stamp};

const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Short enough to try again before the lease runs out.
const LEASE_TIMEOUT: Duration = Duration::from_millis(900);
/// A watch is silent while nothing changes, so a dead one can only be replaced, not noticed.
const WATCH_LIFETIME: Duration = Duration::from_secs(60);

pub struct Entry {
    pub key: String,
    pub value: Vec<u8>,
    pub stamp: Stamp,
}

/// Some keys, and the revision at which they were read.
#[derive(Default)]
pub struct Reading {
    pub revision: i64,
    pub entries: Vec<Entry>,
}

impl Reading {
    fn of<'a>(reply: &Value, pairs: impl Iterator<Item = &'a Value>) -> Result<Self> {
        Ok(Self {
            revision: integer(&reply["header"]["revision"]),
            entries: pairs.map(entry).collect::<Result<_>>()?,
        })
    }
}

/// A key that was written or deleted, at the revision in its stamp.
pub struct Event {
    pub entry: Entry,
    pub is_deleted: bool,
}

/// A change to one key, which takes place only if the key is still as it was seen.
pub struct Swap {
    pub key: String,
    pub seen: Stamp,
    pub change: Change,
}

pub enum Change {
    Keep,
    Put { value: Vec<u8>, lease: i64 },
    Delete,
}

pub struct Etcd(Transport);

impl Etcd {
    pub fn new(options: &EtcdOptions) -> Result<Self> {
        Transport::new(options).map(Self)
    }

    /// The index of the member that answered last, which is the one that a new watch asks.
    pub fn member(&self) -> usize {
        self.0.preferred()
    }

    /// A linearizable read of a key, or of all keys under a prefix that ends in a slash.
    pub fn read(&self, key: &str, with_values: bool) -> Result<Reading> {
        let reply = self.0.call("kv/range", &range(key, with_values), CALL_TIMEOUT, Asking::Eagerly)?;
        Reading::of(&reply, items(&reply["kvs"]))
    }

    /// The same for the stamps of several keys or prefixes. Each was read at or before the reading's revision.
    pub fn read_stamps(&self, keys: &[String]) -> Result<Reading> {
        let ranges: Vec<_> = keys.iter().map(|key| json!({"request_range": range(key, false)})).collect();
        match self.0.call("kv/txn", &json!({"success": ranges}), CALL_TIMEOUT, Asking::Eagerly) {
            // A full etcd refuses even a transaction that only reads.
            Err(error) if error.is::<Full>() => keys.iter().try_fold(Reading::default(), |mut all, key| {
                let Reading { revision, entries } = self.read(key, false)?;
                all.entries.extend(entries);
                Ok(Reading { revision, ..all })
            }),
            reply => {
                let reply = reply?;
                Reading::of(
                    &reply,
                    items(&reply["responses"]).flat_map(|it| items(&it["response_range"]["kvs"])),
                )
            }
        }
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        let request = json!({"key": BASE64_STANDARD.encode(key)});
        self.0.call("kv/deleterange", &request, CALL_TIMEOUT, Asking::InTurn).map(drop)
    }

    /// Makes all of the changes or none. Only `true` is certain: after anything else, an attempt whose
    /// answer was lost may have made them, or may yet, for as long as the keys stay as they were seen.
    pub fn swap(&self, swaps: &[Swap]) -> Result<bool> {
        let (mut compare, mut success) = (Vec::new(), Vec::new());
        for Swap { key, seen, change } in swaps {
            let (key, revision) = (BASE64_STANDARD.encode(key), seen.revision.to_string());
            compare.push(json!({"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": revision}));
            success.extend(match change {
                Change::Keep => None,
                Change::Put { value, lease } => {
                    let (value, lease) = (BASE64_STANDARD.encode(value), lease.to_string());
                    Some(json!({"request_put": {"key": key, "value": value, "lease": lease}}))
                }
                Change::Delete => Some(json!({"request_delete_range": {"key": key}})),
            });
        }
        let request = json!({"compare": compare, "success": success});
        Ok(self.0.call("kv/txn", &request, CALL_TIMEOUT, Asking::InTurn)?["succeeded"] == true)
    }

    /// A new lease, which etcd may make longer than asked but never shorter.
    pub fn grant(&self, seconds: u32) -> Result<i64> {
        let reply = self.0.call("lease/grant", &json!({"TTL": seconds}), CALL_TIMEOUT, Asking::Eagerly)?;
        Some(integer(&reply["ID"])).filter(|&lease| lease != 0).context("etcd granted no lease")
    }

    /// Starts a lease's time afresh; `false` if it has expired.
    pub fn renew(&self, lease: i64) -> Result<bool> {
        let request = json!({"ID": lease.to_string()});
        let reply = self.0.call("lease/keepalive", &request, LEASE_TIMEOUT, Asking::Eagerly)?;
        Ok(integer(&reply.get("result").context("etcd did not renew the lease")?["TTL"]) > 0)
    }

    pub fn revoke(&self, lease: i64) -> Result<()> {
        let request = json!({"ID": lease.to_string()});
        self.0.call("lease/revoke", &request, LEASE_TIMEOUT, Asking::Eagerly).map(drop)
    }

    /// Passes on the changes under a prefix since a revision, whole revisions at a time, until `follow` returns
    /// `false` or etcd has forgotten some of them. It fails when the watch breaks, or has lasted its time.
    pub fn watch(&self, prefix: &str, after: i64, mut follow: impl FnMut(Vec<Event>) -> bool) -> Result<()> {
        let mut request = range(prefix, true);
        request["start_revision"] = (after + 1).to_string().into();
        let body = self.0.open("watch", &json!({"create_request": request}), WATCH_LIFETIME)?;
        for line in BufReader::new(body.into_reader()).lines() {
            let reply: Value = serde_json::from_str(&line?)?;
            let result = reply.get("result").context("etcd has ended the watch")?;
            let event =
                |it: &Value| Ok(Event { entry: entry(&it["kv"])?, is_deleted: it["type"] == "DELETE" });
            if result["canceled"] == true
                || !follow(items(&result["events"]).map(event).collect::<Result<_>>()?)
            {
                return Ok(());
            }
        }
        anyhow::bail!("etcd has closed the watch")
    }
}

fn range(key: &str, with_values: bool) -> Value {
    let mut range = json!({"key": BASE64_STANDARD.encode(key)});
    if let Some(folder) = key.strip_suffix('/') {
        range["range_end"] = BASE64_STANDARD.encode(format!("{folder}0")).into();
    }
    if !with_values {
        range["keys_only"] = true.into();
    }
    range
}

fn entry(pair: &Value) -> Result<Entry> {
    let bytes = |field: &Value| BASE64_STANDARD.decode(field.as_str().unwrap_or_default());
    let stamp = Stamp { revision: integer(&pair["mod_revision"]), lease: integer(&pair["lease"]) };
    Ok(Entry { key: String::from_utf8(bytes(&pair["key"])?)?, value: bytes(&pair["value"])?, stamp })
}

/// The gateway leaves out an empty list.
fn items(field: &Value) -> impl Iterator<Item = &Value> {
    field.as_array().into_iter().flatten()
}

/// The gateway writes 64-bit integers as strings, and leaves out zeros.
fn integer(field: &Value) -> i64 {
    field.as_str().and_then(|digits| digits.parse().ok()).unwrap_or(0)
}
