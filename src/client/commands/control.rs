//! Transactions, scripts, and commands about the connection or the server.

macro_rules! methods {
    () => {
        commands! { lists:
            /// Makes the next [transaction](super::Client::transact) do nothing if one of the keys changes first.
            fn watch(keys: impl List) -> () = Control::Watch { keys: lists.bytes(keys) };
            /// Forgets the watched keys.
            fn unwatch() -> () = Control::Unwatch;
            /// Runs a Lua script atomically.
            fn eval(script, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
                = Control::Eval(Eval { script, by_digest: false, read_only: false, keys, arguments });
            /// Runs a loaded script, named by its SHA-1 in hex.
            fn evalsha(digest, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
                = Control::Eval(Eval { script: digest, by_digest: true, read_only: false, keys, arguments });
            /// As [`eval`](Self::eval), for a script that may not write.
            fn eval_ro(script, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
                = Control::Eval(Eval { script, by_digest: false, read_only: true, keys, arguments });
            /// As [`evalsha`](Self::evalsha), for a script that may not write.
            fn evalsha_ro(digest, keys: &[&[u8]], arguments: &[&[u8]]) -> Value
                = Control::Eval(Eval { script: digest, by_digest: true, read_only: true, keys, arguments });

            /// Asks for a sign of life.
            fn ping() -> () = Control::Ping;
            /// Returns the payload.
            fn echo(payload) -> Bytes = Control::Echo { payload };
            /// Authenticates again, as is needed after a [`reset`](Self::reset).
            fn auth(password) -> () = Control::Auth { user: b"", password };
            /// As [`auth`](Self::auth), as a user other than `default`.
            fn auth_as(user, password) -> () = Control::Auth { user, password };
            /// Drops the connection's watches, name and authentication.
            fn reset() -> () = Control::Reset;
            /// Has the server close the connection.
            fn quit() -> () = Control::Quit;
            /// Whether a replica may answer this connection's reads, which may then be stale.
            fn replica_reads(allow: bool) -> () = Control::ReplicaReads { allow };
            /// Waits until some replicas hold all writes so far, or until `timeout`; returns how many do. In a
            /// cluster that is the lowest count of any shard.
            fn wait_for_replicas(replicas: u64, timeout: Option<Duration>) -> u64
                = Control::WaitForReplicas { replicas, block_ms: block_ms(timeout).unwrap_or_default() };
            /// Which nodes of a cluster hold which hash slots.
            fn slot_map() -> SlotHolders = Control::SlotMap;
            /// A digest of all the server's data at one moment, with the last log record that it includes.
            /// In a cluster, ask each of the [`shards`](super::Client::shards).
            fn zl_digest() -> DigestReply<'static> = Control::Digest;
            /// An operating command, such as `operate(Topic::Config, &["GET", "maxmemory"])`.
            fn operate(topic: Topic, arguments: &[&str]) -> Value
                = Control::Operate { topic, arguments: lists.bytes(arguments) };
        }
    };
}

pub(super) use methods;
