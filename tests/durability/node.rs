//! A service with one client and no sockets, random commands for it, and its data as comparable bytes.

use std::collections::BTreeSet;
use std::task::Waker;

use fastrand::Rng;
use zedline::engine::{Keyspace, Stored};
use zedline::gateway::RespVersion;
use zedline::service::{ClientId, Peer, Protocol, Service, Settings, Status};
use zedline::zset::{Columns, Row, SortedSet};

use crate::support::encode;

pub struct Node {
    pub service: Service,
    pub now_ms: i64,
    client: ClientId,
}

impl Node {
    pub fn new(now_ms: i64) -> Self {
        let mut service = Service::new(Settings::default(), now_ms);
        let client = service.handle_connect(Protocol::Resp(RespVersion::Two), Peer::default(), now_ms);
        Self { service, now_ms, client }
    }

    /// Runs commands that are separated by `;`, with spaces between their words.
    pub fn send(&mut self, line: &str) {
        let commands = line.split(';').map(|command| encode(&command.split(' ').collect::<Vec<_>>()));
        let input = commands.collect::<Vec<_>>().concat();
        let mut rest = &input[..];
        while !rest.is_empty() {
            assert_eq!(self.service.poll_status(self.client, Waker::noop()), Status::Ready);
            rest = &rest[self.service.handle_input(self.client, rest, self.now_ms).bytes..];
        }
    }

    /// The replies that no longer wait for a commit.
    pub fn receive(&mut self) -> String {
        let output = self.service.output(self.client).to_vec();
        self.service.handle_sent(self.client, output.len());
        String::from_utf8_lossy(&output).into()
    }

    pub fn dump(&self) -> Vec<u8> {
        dump(self.service.keyspace())
    }
}

/// Every key, also one that has expired, with its expiry and value.
pub fn dump(keyspace: &Keyspace) -> Vec<u8> {
    let mut records: Vec<_> = keyspace.iter(i64::MIN).collect();
    records.sort_by_key(|record| record.key());
    let mut out = Vec::new();
    let mut put = |bytes: &[u8]| {
        out.extend_from_slice(&bytes.len().to_le_bytes());
        out.extend_from_slice(bytes);
    };
    for record in records {
        put(record.key());
        put(format!("{} {:?}", record.value().type_name(), record.expiry()).as_bytes());
        match record.value() {
            Stored::String(value) => put(value),
            Stored::Hash(fields) => fields.iter().for_each(|pair| _ = (put(&pair.name), put(&pair.value))),
            Stored::List(list) => list.iter().for_each(|element| put(&element)),
            Stored::Set(set) => {
                let members: BTreeSet<_> = set.iter().map(|member| member.to_vec()).collect();
                members.iter().for_each(|member| put(member))
            }
            Stored::Stream(stream) => {
                put(stream.last_id().to_string().as_bytes());
                for entry in stream.iter() {
                    put(format!("{} {}", entry.id, entry.fields().len()).as_bytes());
                    entry.fields().for_each(|pair| _ = (put(&pair.name), put(&pair.value)));
                }
            }
            Stored::SortedSet(set) => dump_set(set, &mut put),
            Stored::Leased(leased) => {
                dump_set(&leased.entries, &mut put);
                leased.tokens.iter().for_each(|it| _ = (put(&it.score.get().to_le_bytes()), put(it.member)))
            }
        }
    }
    out
}

fn dump_set(set: &SortedSet, put: &mut impl FnMut(&[u8])) {
    put(set.kind().name().as_bytes());
    for Row { member, columns: Columns { score, value, expiry_ms } } in set.iter().rows() {
        let numbers = [score.sort_key(), value.to_bits(), expiry_ms.unwrap_or(0).cast_unsigned()];
        put(numbers.map(u64::to_le_bytes).as_flattened());
        put(member);
    }
}

/// The options of ZL.ADD for each kind of set.
pub const KINDS: [&str; 6] = [
    "WITHVALUES",
    "FIFO ASC WITHVALUES",
    "FIFO DESC WITHVALUES",
    "INT64 WITHVALUES",
    "INT64 FIFO ASC WITHVALUES",
    "INT64 FIFO DESC WITHVALUES",
];

/// A write on one of `keys` keys, whose sets draw on `members` members.
pub fn random_write(rng: &mut Rng, keys: u32, members: u32) -> String {
    let [key, other] = [(); 2].map(|()| format!("k{}", rng.u32(..keys)));
    let (member, score) = (member(rng.u32(..members)), rng.i32(-500..500));
    // Each key is mostly of one kind, or else most additions would be refused.
    let kind = KINDS[(usize::from(key.as_bytes()[1]) + 3 * usize::from(rng.u32(..4) == 0)) % KINDS.len()];
    match rng.u32(..260) {
        0..20 => format!("ZADD {key} {score} {member}"),
        20..36 => format!("ZL.ADD {key} {kind} {} {member} {}", score % 2, rng.u32(1..9)),
        36..42 => format!("ZL.ADD {key} PX {} {kind} {} {member} 0.1", rng.u32(1..60), score % 2),
        42..47 => format!("ZPEXPIRE {key} {} MEMBERS 1 {member}", rng.u32(1..60)),
        47..50 => format!("ZL.TAKE {key} MIN 0 {}", rng.u32(1..20)),
        50..60 => format!("ZL.LEASE {key} {} COUNT {}", rng.u32(1..40), rng.u32(1..900)),
        60..75 => format!("ZINCRBY {key} {score}.25 {member}"),
        75..90 => format!("ZREM {key} {member}"),
        90..98 => format!("ZPOPMIN {key} {}", rng.u32(1..100)),
        98..104 => format!("ZREMRANGEBYSCORE {key} {score} {}", score + rng.i32(..300).max(0)),
        104..116 => format!("RENAME {key} {other}"),
        116..121 => format!("COPY {key} {other} REPLACE"),
        121..125 => format!("ZUNIONSTORE {other} 2 {key} {other}"),
        125..132 => format!("DEL {key}"),
        132..142 => format!("PEXPIRE {key} {}", rng.u32(1..60)),
        142..146 => format!("PERSIST {key}"),
        146..156 => format!("SET s{key} {} PX {}", "v".repeat(rng.usize(..1500)), rng.u32(1..100)),
        156..160 => format!("SET {key} {}", "\0".repeat(rng.usize(..1500))),
        160..170 => format!("INCR n{key}"),
        170..182 => format!("HSET h{key} f{} {score}", score % 8),
        182..186 => format!("HDEL h{key} f{}", score % 8),
        186..196 => format!("MULTI;INCR n{key};ZADD {key} inf {member};INCR n{other};EXEC"),
        196 => format!("ZREMRANGEBYRANK {key} 0 -1"),
        197 | 198 => format!("GOBLIN.OPTIMIZE {key}"),
        199 => "FLUSHALL".into(),
        _ => random_write_beside(rng, keys, members),
    }
}

/// The same for a list, a plain set, a stream or a part of a string.
pub fn random_write_beside(rng: &mut Rng, keys: u32, members: u32) -> String {
    let [key, other] = [(); 2].map(|()| format!("k{}", rng.u32(..keys)));
    let (number, small) = (rng.u32(..members), rng.i32(-3..4));
    let text = if rng.u32(..4) == 0 { number.to_string() } else { member(number) };
    match rng.u32(..30) {
        0..3 => format!("LPUSH l{key} {text} {small}"),
        3..6 => format!("RPUSH l{key} {text}"),
        6 => format!("RPOP l{key} {}", small.abs()),
        7 => format!("LMOVE l{key} l{other} LEFT RIGHT"),
        8 => format!("LSET l{key} {number} {small}"),
        9 => format!("LINSERT l{key} AFTER {text} {small}"),
        10 => format!("LREM l{key} {small} {text}"),
        11 => format!("LTRIM l{key} 1 -2"),
        12..16 => format!("SADD p{key} {text} {small}"),
        16 => format!("SREM p{key} {text}"),
        17 | 18 => format!("SPOP p{key} {}", small.abs()),
        19 => format!("SMOVE p{key} p{other} {small}"),
        20 => format!("SUNIONSTORE p{other} p{key} p{other}"),
        21..25 => format!("XADD x{key} * n {small} f{} {text}", small / 3),
        25 => format!("XTRIM x{key} MAXLEN {number}"),
        26 => format!("XDEL x{key} 0-{number}"),
        27 => format!("APPEND s{key} {text}"),
        28 => format!("SETRANGE s{key} {number} {small}"),
        _ => format!("PEXPIRE {}{key} {}", ["l", "p", "x"][rng.usize(..3)], rng.u32(1..60)),
    }
}

/// Long enough for a few hundred to make a set that is captured block by block.
pub fn member(number: u32) -> String {
    format!("{number}{}", "m".repeat(100 + number as usize % 50))
}
