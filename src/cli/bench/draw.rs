//! Chooses what requests aim at. Connections overtake each other, so within a round no request's reply may
//! depend on which of the others have run.

use super::data::{Data, Key, Member, Part};
use super::reply::{Expect, Last};
use super::route::{Route, WorkOrder};
use super::shape::Scores;
use super::workloads::Workload;

/// A prime above any number of places, so that its multiples modulo that number visit them all.
const PRIME: u64 = 2_654_435_761;
const HOT_PLACES: u64 = 16;

/// One request.
pub struct Step {
    /// Its words, with one blank between each.
    pub command: String,
    pub expect: Expect,
    /// Takes back its effect, after the round.
    pub undo: Option<String>,
}

impl Step {
    pub fn new(command: String) -> Self {
        Self { command, expect: Expect::default(), undo: None }
    }

    /// Its reply holds this many values, at any depth.
    pub fn values(mut self, count: usize) -> Self {
        self.expect.values = Some(count);
        self
    }

    /// Its reply is, or ends with, this score.
    pub fn score(mut self, score: f64) -> Self {
        self.expect.last = Some(Last::Number(score));
        self
    }

    /// Its reply is this integer.
    pub fn integer(self, integer: usize) -> Self {
        self.values(1).score(integer as f64)
    }

    /// Its reply is, or ends with, this text.
    pub fn text(mut self, text: impl ToString) -> Self {
        self.expect.last = Some(Last::Text(text.to_string().into_bytes()));
        self
    }

    pub fn undo(self, command: String) -> Self {
        Self { undo: Some(command), ..self }
    }
}

/// One member of one key.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub key: Key<'a>,
    pub rank: usize,
    pub member: Member<'a>,
    pub score: f64,
}

/// Neighbouring members of one key.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub key: Key<'a>,
    pub len: usize,
    pub low: At<'a>,
    pub high: At<'a>,
}

pub struct Draw<'a> {
    pub data: &'a Data,
    part: Part,
    route: &'a Route,
    /// How far along the route the requests are that need no place of their own.
    progress: usize,
    random: fastrand::Rng,
    /// The request's number within its round.
    pub index: usize,
    /// Where this round's visits start.
    offset: u64,
}

impl<'a> Draw<'a> {
    pub fn new(data: &'a Data, part: Part, route: &'a Route) -> Self {
        let (part, random) = (data.canonical(part), fastrand::Rng::with_seed(1));
        Self { data, part, route, progress: 0, random, index: 0, offset: 0 }
    }

    /// At least one request; fewer than `size` if they are long, or if the data has no more to take.
    pub fn round(&mut self, workload: &Workload, size: usize, max_bytes: usize) -> Vec<Step> {
        self.offset = self.random.u32(..).into();
        let (mut steps, mut bytes) = (Vec::new(), 0);
        self.index = 0;
        while steps.len() < size
            && bytes < max_bytes
            && let Some(step) = (workload.next)(self)
        {
            bytes += step.command.len() + step.undo.as_ref().map_or(0, String::len);
            steps.push(step);
            self.index += 1;
        }
        steps
    }

    fn keys(&self) -> usize {
        self.data.key_count(self.part)
    }

    /// The members of each key; a string counts as one.
    pub fn members(&self) -> usize {
        if self.part == Part::Strings { 1 } else { self.data.members() }
    }

    pub fn at(&self, key: Key<'a>, rank: usize) -> At<'a> {
        At { key, rank, member: self.data.member(self.part, rank), score: self.data.score(self.part, rank) }
    }

    fn run(&self, key: usize, first: usize, len: usize) -> Run<'a> {
        let key = self.data.key(self.part, key);
        Run { key, len, low: self.at(key, first), high: self.at(key, first + len - 1) }
    }

    fn is_random(&self) -> bool {
        self.data.shape.order == WorkOrder::Random
    }

    /// The `nth` of `places` along the route. A place is a rank times the number of keys, plus a key's number.
    fn along_route(&self, nth: usize, places: usize) -> usize {
        let (nth, items) = (nth % places, &self.route.loaded);
        // Runs of several members have fewer places, and go in rank order.
        if items.is_empty() || places != self.keys() * self.members() {
            return nth;
        }
        let places_per_item = places / items.len();
        items[nth / places_per_item] * places_per_item + nth % places_per_item
    }

    /// A different one of `places` for each of that many requests.
    fn visit(&self, places: usize) -> usize {
        if self.is_random() {
            return ((self.offset + self.index as u64 * PRIME) % places as u64) as usize;
        }
        self.along_route(self.offset as usize + self.index, places)
    }

    /// Up to `len` members anywhere.
    pub fn any_run(&mut self, len: usize) -> Run<'a> {
        let len = len.min(self.members());
        let places = self.keys() * (self.members() - len + 1);
        let place = if !self.is_random() {
            self.progress += len;
            self.along_route(self.progress, places)
        } else if self.data.shape.hot && self.random.u8(..10) > 0 {
            (self.random.u64(..HOT_PLACES) * PRIME % places as u64) as usize
        } else {
            self.random.usize(..places)
        };
        self.run(place % self.keys(), place / self.keys(), len)
    }

    /// The cursor of a scan's next page, if the route has them, and otherwise of its first.
    pub fn cursor(&self) -> &'a str {
        let cursors = &self.route.cursors;
        cursors.get((self.offset as usize + self.index) % cursors.len().max(1)).map_or("0", String::as_str)
    }

    pub fn any(&mut self) -> At<'a> {
        self.any_run(1).low
    }

    /// Up to `len` members that no other request of the round gets, until half of all are taken.
    pub fn own_run(&self, len: usize) -> Option<Run<'a>> {
        let len = len.min(self.members().div_ceil(2));
        let places = self.keys() * (self.members() / len);
        let place = self.visit(places);
        (self.index < places.div_ceil(2))
            .then(|| self.run(place % self.keys(), place / self.keys() * len, len))
    }

    pub fn own(&self) -> Option<At<'a>> {
        self.own_run(1).map(|run| run.low)
    }

    /// A key that no other request of the round gets.
    pub fn own_key(&self) -> Option<Key<'a>> {
        (self.index < self.keys()).then(|| self.data.key(self.part, self.visit(self.keys())))
    }

    /// The next members from one end of a key, until half of them are taken.
    pub fn end_run(&self, len: usize, from_top: bool) -> Option<Run<'a>> {
        let half = self.members().div_ceil(2);
        let len = len.min(half);
        let taken = self.index / self.keys() * len;
        let first = if from_top { self.members().checked_sub(taken + len)? } else { taken };
        (taken + len <= half).then(|| self.run(self.visit(self.keys()), first, len))
    }

    /// A member that is in no set, and belongs after all, until a key has grown by half.
    pub fn new_member(&self) -> Option<At<'a>> {
        let added = self.index / self.keys();
        let key = self.data.key(self.part, self.visit(self.keys()));
        let rank = self.route.added.get(added).copied().unwrap_or(self.members() + added);
        (added < self.members().div_ceil(2)).then(|| self.at(key, rank))
    }

    /// A member that is in no set, and belongs at any place in the order.
    pub fn new_member_anywhere(&mut self) -> Option<At<'a>> {
        if self.data.scores(self.part) == Scores::Tied {
            self.own().map(|at| At { member: at.member.successor(), ..at })
        } else {
            self.new_member().map(|at| At { score: self.any().score, ..at })
        }
    }

    /// The command that puts members back as they were loaded.
    pub fn restore(&self, run: Run<'_>) -> String {
        self.data.filling(run.key, run.low.rank..=run.high.rank)
    }

    /// Ten members from anywhere, as words.
    pub fn ten_members(&mut self) -> String {
        let members: Vec<String> = (0..10).map(|_| self.any().member.to_string()).collect();
        members.join(" ")
    }
}
