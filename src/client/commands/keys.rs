//! Commands for keys of any type.

macro_rules! methods {
    () => {
        commands! { lists:
            /// Deletes keys; returns how many existed.
            fn del(keys: impl List) -> u64 = Write::Delete { keys: lists.bytes(keys) };
            /// How many of the keys exist.
            fn exists(keys: impl List) -> u64 = Read::Exists { keys: lists.bytes(keys) };
            /// `zset`, `string`, `hash`, `set`, `list`, `stream` or `none`.
            fn key_type(key) -> Word = Read::Type { key };
            /// Moves a value and its expiry, replacing `destination`.
            fn rename(key, destination) -> () = Write::Rename { key, destination, if_absent: false };
            /// Moves a value unless `destination` exists; returns whether it did.
            fn renamenx(key, destination) -> bool = Write::Rename { key, destination, if_absent: true };
            /// Copies a value and its expiry; returns whether it did.
            fn copy(key, destination, replace: bool) -> bool = Write::Copy { key, destination, replace };
            /// One page of the keys that match a glob. The first cursor is 0, and so is the last page's.
            /// In a cluster, scan each of the [`shards`](super::Client::shards).
            fn scan(cursor: u64, pattern, page_size: u64) -> MemberPage
                = Read::ScanKeys { cursor, page_size, pattern, type_name: b"" };
            /// As [`scan`](Self::scan), for the keys of one [type](Self::key_type).
            fn scan_type(type_name, cursor: u64, pattern, page_size: u64) -> MemberPage
                = Read::ScanKeys { cursor, page_size, pattern, type_name };
            /// Every key that matches a glob, from all shards.
            fn keys(pattern) -> Members = Read::Keys { pattern };
            /// A key picked at random. In a cluster, ask one of the [`shards`](super::Client::shards).
            fn randomkey() -> Option<Bytes> = Read::RandomKey;
            /// The number of keys in all shards.
            fn dbsize() -> u64 = Read::KeyCount;
            /// Deletes every key. In a cluster, flush each of the [`shards`](super::Client::shards).
            fn flushall() -> () = Write::Flush;
            /// Sets a key's expiry; returns whether the key exists.
            fn expire(key, expiry: Expiry) -> bool
                = Write::Expire { key, time: expiry.time, time_kind: expiry.kind, condition: Always };
            /// Sets a key's expiry if that meets a condition, for which no expiry counts as an infinite one.
            fn expire_if(key, condition: Condition, expiry: Expiry) -> bool
                = Write::Expire { key, time: expiry.time, time_kind: expiry.kind, condition };
            /// When a key expires.
            fn ttl(key) -> Ttl = Read::Ttl { key, time_kind: TimeKind::InMilliseconds };
            /// Removes a key's expiry; returns whether it had one.
            fn persist(key) -> bool = Write::Persist { key };
        }
    };
}

pub(super) use methods;
