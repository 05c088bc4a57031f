//! The data that workloads run on. Members and scores are functions of the rank, so every reply is known.

use std::fmt::{self, Display, Write};

use anyhow::Result;

use super::shape::{MAX_DIGITS, Scores, Shape};
use crate::protocol::{Order, SetKind};

/// Digits in the order of their bytes.
const DIGITS: &[u8; 64] = b"-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
/// Small commands keep the server responsive to others.
pub const ITEMS_PER_COMMAND: usize = 256;
pub const TINY_MEMBERS: usize = 5;
/// The orders at each price of the book, and the quantity of each.
pub const LEVEL_ORDERS: usize = 50;
pub const ORDER_QUANTITY: usize = 100;
/// Ordered numbers start here, so that they all have as many digits.
const FIRST_ORDERED_NUMBER: u64 = 10_000_000_000;
/// Between the book's two sides.
const MIDDLE_PRICE: f64 = 100_000_000.0;

/// A group of keys that is loaded when a workload first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Sets,
    /// Sets whose scores are distinct, whatever the shape says.
    Scored,
    /// Sets whose scores are tied, whatever the shape says.
    Tied,
    /// For each of `Sets`, one that shares the upper half of its members.
    Overlapping,
    /// For each of `Sets`, one with its first few members.
    Tiny,
    /// Like `Scored`, with values.
    Valued,
    /// The sides of the only book. Their ranks count from the best price.
    Asks,
    Bids,
    Strings,
    Hashes,
    PlainSets,
    /// For each of `PlainSets`, one that shares the upper half of its members.
    OverlappingPlain,
    /// Plain sets whose members are not known, since they are popped at random.
    Pools,
    Lists,
    /// Lists whose order is not known, since undoing a round mixes it.
    Queues,
    /// Streams in which the entry of a rank has the id `rank + 1`, and one field.
    Streams,
    /// Streams whose ids are not known, since they only ever rise.
    Journals,
    /// Room for results, one key for each of `Sets`; nothing is loaded.
    Spare,
}

pub struct Data {
    pub shape: Shape,
    /// Starts every key, and is no other run's.
    pub prefix: String,
    padding: String,
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    prefix: &'a str,
    part: Part,
    number: usize,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    data: &'a Data,
    /// What its digits spell.
    number: u64,
    is_ordered: bool,
}

/// The value of an entry, in a part that has them.
pub fn value(part: Part, rank: usize) -> f64 {
    if part.is_book() { ORDER_QUANTITY as f64 } else { (rank * 7919 % 1000) as f64 / 8.0 }
}

impl Part {
    pub fn is_sorted_set(self) -> bool {
        self.is_book()
            || matches!(
                self,
                Self::Sets | Self::Scored | Self::Tied | Self::Overlapping | Self::Tiny | Self::Valued
            )
    }

    fn is_book(self) -> bool {
        matches!(self, Self::Asks | Self::Bids)
    }

    fn is_plain_set(self) -> bool {
        matches!(self, Self::PlainSets | Self::OverlappingPlain | Self::Pools)
    }

    fn is_list(self) -> bool {
        matches!(self, Self::Lists | Self::Queues)
    }

    fn is_stream(self) -> bool {
        matches!(self, Self::Streams | Self::Journals)
    }
}

impl Data {
    pub fn new(shape: Shape) -> Result<Self> {
        shape.check()?;
        let run: String = (0..7).map(|_| fastrand::alphanumeric()).collect();
        Ok(Self {
            shape,
            prefix: format!("zb:{run}:"),
            padding: "x".repeat(shape.member_bytes - shape.digits()),
        })
    }

    pub fn members(&self) -> usize {
        self.shape.members
    }

    pub fn key_count(&self, part: Part) -> usize {
        match part {
            Part::Strings => self.shape.keys.max(self.shape.members),
            Part::Asks | Part::Bids => 1,
            _ => self.shape.keys,
        }
    }

    pub fn kind(&self, part: Part) -> SetKind {
        let kind = self.shape.kind.kind();
        match part {
            Part::Tied => SetKind::Ordinary,
            Part::Asks => SetKind::new(kind.is_integer(), Some(Order::Ascending)),
            Part::Bids => SetKind::new(kind.is_integer(), Some(Order::Descending)),
            _ => kind,
        }
    }

    pub fn key(&self, part: Part, number: usize) -> Key<'_> {
        Key { prefix: &self.prefix, part, number }
    }

    pub fn scores(&self, part: Part) -> Scores {
        match (part, self.shape.scores) {
            (Part::Tied, _) => Scores::Tied,
            (Part::Scored | Part::Valued, Scores::Tied) | (Part::Asks | Part::Bids, _) => Scores::Integers,
            (_, scores) => scores,
        }
    }

    /// The part that holds the same data, so that it is loaded once.
    pub fn canonical(&self, part: Part) -> Part {
        match part {
            Part::Scored | Part::Tied if self.scores(part) == self.shape.scores => Part::Sets,
            _ => part,
        }
    }

    pub fn member(&self, part: Part, rank: usize) -> Member<'_> {
        let is_ordered = self.scores(part) == Scores::Tied;
        // Doubling leaves room for successors. An odd factor permutes the low bits, so members stay distinct.
        let number = (rank as u64).wrapping_mul(if is_ordered { 2 } else { SCATTER });
        Member { data: self, number, is_ordered }
    }

    pub fn score(&self, part: Part, rank: usize) -> f64 {
        let ticks = (1 + rank / LEVEL_ORDERS) as f64;
        match self.scores(part) {
            _ if part == Part::Asks => MIDDLE_PRICE + ticks,
            _ if part == Part::Bids => MIDDLE_PRICE - ticks,
            Scores::Integers => (7 * rank) as f64,
            Scores::Doubles => (rank as f64 + fastrand::Rng::with_seed(rank as u64).f64() / 2.0) / 3.0,
            Scores::Tied => 0.0,
        }
    }

    fn has_values(&self, part: Part) -> bool {
        self.shape.values || part == Part::Valued || part.is_book()
    }

    /// The words before the members, in a command that adds to a key.
    pub fn add_command(&self, key: Key<'_>) -> String {
        let values = if self.has_values(key.part) { " WITHVALUES" } else { "" };
        let expiry = if self.shape.expiring_members { " PX 86400000" } else { "" };
        match self.kind(key.part) {
            _ if key.part == Part::Hashes => format!("HSET {key}"),
            _ if key.part.is_plain_set() => format!("SADD {key}"),
            _ if key.part.is_list() => format!("RPUSH {key}"),
            _ if key.part.is_stream() => format!("XADD {key}"),
            SetKind::Ordinary if values.is_empty() && expiry.is_empty() => format!("ZADD {key}"),
            SetKind::Ordinary => format!("ZL.ADD {key}{expiry}{values}"),
            kind => format!("ZL.ADD {key} {}{expiry}{values}", kind.name()),
        }
    }

    /// The command that gives a key these members.
    pub fn filling(&self, key: Key<'_>, ranks: impl Iterator<Item = usize>) -> String {
        let mut command = self.add_command(key);
        for rank in ranks {
            let member = self.member(key.part, rank);
            let _ = match key.part {
                Part::Hashes => write!(command, " {member} {member}"),
                part if part.is_plain_set() || part.is_list() => write!(command, " {member}"),
                part if part.is_stream() => write!(command, " {} event {member}", rank + 1),
                part if self.has_values(part) => {
                    write!(command, " {} {member} {}", self.score(part, rank), value(part, rank))
                }
                part => write!(command, " {} {member}", self.score(part, rank)),
            };
        }
        command
    }

    /// What a string was loaded as.
    pub fn value_of(&self, key: Key<'_>) -> Member<'_> {
        self.member(key.part, key.number)
    }

    /// The SET that makes a string what it was loaded as.
    pub fn string(&self, key: Key<'_>) -> String {
        let expiry = self.ttl_seconds(key).map(|seconds| format!(" EX {seconds}"));
        format!("SET {key} {}{}", self.value_of(key), expiry.unwrap_or_default())
    }

    fn ttl_seconds(&self, key: Key<'_>) -> Option<u64> {
        self.shape.expiring.then(|| 86_400 + (key.number as u64).wrapping_mul(SCATTER) % 86_400)
    }

    /// The commands that load a part, each key's members in random order where the type allows that.
    pub fn contents(&self, part: Part) -> impl Iterator<Item = String> {
        let members = self.shape.members;
        let mut ranks: Vec<usize> = match part {
            Part::Overlapping | Part::OverlappingPlain => members / 2..members / 2 + members,
            Part::Tiny => 0..TINY_MEMBERS.min(members),
            Part::Strings | Part::Spare => 0..0,
            _ => 0..members,
        }
        .collect();
        if !part.is_list() && !part.is_stream() {
            fastrand::Rng::with_seed(0).shuffle(&mut ranks);
        }
        let chunk_len = if part.is_stream() { 1 } else { ITEMS_PER_COMMAND };
        let chunks = ranks.len().div_ceil(chunk_len);
        let commands =
            (0..self.key_count(part)).flat_map(move |number| (0..=chunks).map(move |chunk| (number, chunk)));
        commands.filter_map(move |(number, chunk)| {
            let key = self.key(part, number);
            match (part, ranks.chunks(chunk_len).nth(chunk)) {
                (Part::Spare, _) => None,
                (Part::Strings, _) => Some(self.string(key)),
                (_, Some(ranks)) => Some(self.filling(key, ranks.iter().copied())),
                (_, None) => self.ttl_seconds(key).map(|seconds| format!("EXPIRE {key} {seconds}")),
            }
        })
    }

    /// The commands that delete a part.
    pub fn removal(&self, part: Part) -> impl Iterator<Item = String> {
        let count = self.key_count(part);
        (0..count).step_by(ITEMS_PER_COMMAND).map(move |first| {
            let keys = (first..count.min(first + ITEMS_PER_COMMAND)).map(|number| self.key(part, number));
            keys.fold("DEL".to_owned(), |command, key| command + " " + &key.to_string())
        })
    }
}

impl Key<'_> {
    /// The key of the same number in another part.
    pub fn beside(self, part: Part) -> Self {
        Self { part, ..self }
    }
}

impl Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.prefix, char::from(b'a' + self.part as u8), self.number)
    }
}

impl Member<'_> {
    /// Among tied scores, a member between this one and the next.
    pub fn successor(self) -> Self {
        Self { number: self.number + 1, ..self }
    }
}

impl Display for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.data.shape.numeric {
            let number =
                if self.is_ordered { FIRST_ORDERED_NUMBER + self.number } else { self.number % (1 << 32) };
            return write!(f, "{number}");
        }
        let digits: [u8; MAX_DIGITS] = std::array::from_fn(|place| {
            DIGITS[(self.number >> (6 * (MAX_DIGITS - 1 - place))) as usize % 64]
        });
        let digits = &digits[MAX_DIGITS.saturating_sub(self.data.shape.member_bytes)..];
        let (digits, padding) = (str::from_utf8(digits).expect("they are ASCII"), &self.data.padding);
        if self.is_ordered { write!(f, "{padding}{digits}") } else { write!(f, "{digits}{padding}") }
    }
}
