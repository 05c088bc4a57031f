//! Steps that change the model's set.

use zedline::protocol::SetKind;

use super::{Entry, Halves, INFINITY, Model, Step, list, listed};

pub const STEPS: &[fn(&mut Model) -> Step] = &[
    Model::plain_add,
    Model::increment,
    Model::add_capped,
    Model::remove_scores,
    Model::pop,
    Model::pop_due,
    Model::window,
    Model::take,
    Model::take,
];

/// Whether ZADD's conditions let a member get a score.
fn allows(flags: &str, old: Option<&Entry>, score: Halves) -> bool {
    let blockers: &[&str] = match old {
        None => &["XX"],
        Some(old) if score > old.score => &["NX", "LT"],
        Some(old) if score < old.score => &["NX", "GT"],
        Some(_) => &["NX", "GT", "LT"],
    };
    !blockers.iter().any(|flag| flags.contains(flag))
}

impl Model {
    pub(super) fn kind_options(&self) -> &'static str {
        if self.kind == SetKind::Ordinary { "" } else { self.kind.name() }
    }

    fn conditions(&mut self) -> &'static str {
        self.random.choice(["", "", "", "NX", "XX", "GT", "LT", "XX GT", "LT XX"]).unwrap()
    }

    fn count_option(&mut self, least: usize) -> (usize, String) {
        let count = self.count().max(least);
        if self.random.bool() { (1, String::new()) } else { (count, format!(" COUNT {count}")) }
    }

    /// Nearly always one that ZL.TAKE accepts.
    fn value(&mut self) -> Halves {
        Halves(if self.random.usize(..4 * self.size) == 0 { -3 } else { 2 * self.random.i128(1..9) })
    }

    /// Writes entries as an add does. Returns their words, and how many were added and changed.
    fn write(&mut self, flags: &str, with_values: bool, expiry_ms: Option<i64>) -> (String, usize, usize) {
        let (mut words, mut added, mut changed) = (String::new(), 0, 0);
        for _ in 0..if self.random.bool() { 1 } else { self.random.usize(1..self.size) } {
            let member = self.member();
            let old = self.find(&member).cloned();
            let score =
                old.as_ref().filter(|_| self.random.u8(..4) == 0).map_or_else(|| self.score(), |it| it.score);
            let mut value = old.as_ref().map_or(Halves(0), |old| old.value);
            words += &format!(" {score} {member}");
            if with_values {
                value = self.value();
                words += &format!(" {value}");
            }
            if allows(flags, old.as_ref(), score) {
                added += usize::from(old.is_none());
                changed += usize::from(old.is_none_or(|old| (old.score, old.value) != (score, value)));
                self.put(Entry { score, member, value, expiry_ms });
            }
        }
        (words, added, changed)
    }

    pub(super) fn add(&mut self) -> Step {
        let (mut options, counts_changed) = (self.conditions().to_owned(), self.random.bool());
        let delay_ms = (self.has_expiries && self.random.bool()).then(|| self.random.i64(1..20));
        let (words, added, changed) =
            self.write(&options, self.has_values, delay_ms.map(|ms| self.now_ms + ms));
        options += &delay_ms.map_or(String::new(), |ms| format!(" PX {ms}"));
        options += &(" WITHVALUES".repeat(self.has_values.into()) + &" CH".repeat(counts_changed.into()));
        let count = if counts_changed { changed } else { added };
        (format!("ZL.ADD k {options} {}{words}", self.kind_options()), count.to_string())
    }

    fn plain_add(&mut self) -> Step {
        let flags = if self.has_values { "XX" } else { self.conditions() };
        let (words, _, changed) = self.write(flags, false, None);
        (format!("ZADD k CH {flags}{words}"), changed.to_string())
    }

    fn increment(&mut self) -> Step {
        let (flags, member, increment) = (self.conditions(), self.member(), self.score());
        let (command, old) =
            (format!("ZADD k {flags} INCR {increment} {member}"), self.find(&member).cloned());
        let base = old.as_ref().map_or(0, |old| old.score.0);
        let infinities = [base, increment.0].map(|it| it / INFINITY);
        let score = match infinities {
            _ if old.is_some() && flags == "NX" => return (command, "nil".into()),
            [1, -1] | [-1, 1] => return (command, "ERR resulting score is not a number (NaN)".into()),
            [0, 0] => Halves(base + increment.0),
            [first, second] => Halves((first + second).signum() * INFINITY),
        };
        if self.kind.is_integer() && i64::try_from(score.0 / 2).is_err() {
            return (command, "ERR increment or decrement would overflow".into());
        }
        if !allows(flags, old.as_ref(), score) {
            return (command, "nil".into());
        }
        let fresh = Entry { score, member, value: Halves(0), expiry_ms: None };
        self.put(Entry { score, ..old.unwrap_or(fresh) });
        (command, score.to_string())
    }

    fn add_capped(&mut self) -> Step {
        let (flags, before) = (self.conditions(), self.entries.len());
        let (words, ..) = self.write(flags, false, None);
        let cap = match self.random.u8(..3) {
            0 => self.size - 1 - self.count(),
            _ => before.saturating_sub(self.random.usize(..4) / 2),
        };
        let (word, best_first) = self.direction(["LOWEST", "HIGHEST"]);
        let worst = &best_first[cap.min(best_first.len())..];
        let evicted: Vec<_> = self.entries.extract_if(.., |entry| worst.contains(entry)).collect();
        (format!("ZL.ADDCAPPED k {word} {cap} {flags}{words}"), listed(&evicted))
    }

    fn remove_scores(&mut self) -> Step {
        let (bounds, holds) = self.interval();
        let removed = self.entries.extract_if(.., |entry| holds(entry)).count();
        (format!("ZREMRANGEBYSCORE k {bounds}"), removed.to_string())
    }

    fn pop(&mut self) -> Step {
        let ((word, entries), (bounds, holds)) = (self.direction(["MIN", "MAX"]), self.interval());
        let (count, option) = self.count_option(0);
        let taken: Vec<_> = entries.into_iter().filter(holds).take(count).collect();
        self.remove(&taken);
        (format!("ZL.POP k {word} {bounds}{option}"), listed(&taken))
    }

    fn pop_due(&mut self) -> Step {
        let ((count, mut options), now) = (self.count_option(1), Halves::whole(self.now_ms));
        let taken: Vec<_> =
            self.entries.iter().filter(|entry| entry.score <= now).take(count).cloned().collect();
        self.remove(&taken);
        if let lease_ms @ 1.. = self.random.i64(0..3) {
            options += &format!(" LEASE {lease_ms}");
            let score = Halves::whole(self.now_ms + lease_ms);
            taken.iter().for_each(|entry| self.put(Entry { score, ..entry.clone() }));
        }
        (format!("ZL.POPDUE k{options}"), listed(&taken))
    }

    /// The model's key never expires.
    fn window(&mut self) -> Step {
        let now = self.score().clamp(Halves::whole(-9), Halves::whole(9));
        let (window, member) = (Halves(self.random.i128(1..30)), self.member());
        self.entries.retain(|entry| entry.score.0 > now.0 - window.0);
        let limit = (self.entries.len() + self.random.usize(..4)).saturating_sub(1);
        let admitted = u8::from(self.entries.len() < limit);
        if admitted == 1 {
            let value = self.find(&member).map_or(Halves(0), |old| old.value);
            self.put(Entry { score: now, member: member.clone(), value, expiry_ms: None });
        }
        (
            format!("GOBLIN.ZWINDOW k {now} {window} {limit} {member}; PERSIST k"),
            format!("{admitted}; {admitted}"),
        )
    }

    fn take(&mut self) -> Step {
        let (word, entries) = self.direction(["MIN", "MAX"]);
        let option = self.random.choice(["", "ALL", "REST other new"]).unwrap();
        let rests = option.starts_with("REST");
        let (limit, quantity) =
            (if rests { self.score() } else { self.bound() }, 1 + 3 * self.count() as i128);
        let integers = if self.kind.is_integer() { "INT64" } else { "" };
        let command = format!("ZL.TAKE k {word} {limit} {quantity} {option} {integers}");
        let command = command + "; ZRANGE other 0 -1 WITHVALUES; DEL other";
        let (mut unfilled, mut fills) = (quantity, Vec::new());
        for entry in entries {
            if unfilled == 0 || if word == "MIN" { entry.score > limit } else { entry.score < limit } {
                break;
            }
            if entry.value.0 <= 0 {
                return (command, "ERR an entry's value is not a whole number from 1 to 2^53; []; 0".into());
            }
            let taken = unfilled.min(entry.value.0 / 2);
            unfilled -= taken;
            fills.push((taken, Entry { value: Halves(entry.value.0 - 2 * taken), ..entry }));
        }
        if option == "ALL" && unfilled > 0 {
            (unfilled, fills) = (quantity, Vec::new());
        }
        for (_, entry) in &fills {
            self.put(entry.clone());
            self.entries.retain(|other| other != entry || entry.value.0 > 0);
        }
        let fills = list(
            fills.iter().map(|(taken, it)| format!("[{} {} {taken} {}]", it.member, it.score, it.value)),
        );
        let other =
            if rests && unfilled > 0 { format!("[[new {limit} {unfilled}]]; 1") } else { "[]; 0".into() };
        (command, format!("[{unfilled} {fills}]; {other}"))
    }
}
