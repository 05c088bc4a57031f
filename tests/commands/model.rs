//! The ZL and GOBLIN commands against a sorted list.

use fastrand::Rng;

use crate::harness::{START_MS, WRONG_TYPE, Wire, World, on_both_protocols};

type Entry = (f64, String);

/// Each method makes up a command, applies it, and returns it with its reply.
struct Model {
    entries: Vec<Entry>,
    random: Rng,
    size: usize,
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(" "))
}

fn listed(entries: &[Entry]) -> String {
    list(entries.iter().map(|(score, member)| format!("[{member} {score}]")))
}

fn or_nil(score: Option<&f64>) -> String {
    score.map_or("nil".into(), f64::to_string)
}

impl Model {
    /// Halves, so that sums are exact; most tie, and some are not due yet.
    fn score(&mut self) -> f64 {
        match self.random.u8(..60) {
            0 => f64::INFINITY,
            1 => f64::NEG_INFINITY,
            2..8 => (START_MS + self.random.i64(-2..3)) as f64,
            _ => self.random.i64(-4..self.size as i64 / 4) as f64 / 2.0,
        }
    }

    fn member(&mut self) -> String {
        format!("m{}", self.random.usize(..self.size))
    }

    fn count(&mut self) -> usize {
        self.random.usize(..self.size) / self.random.usize(1..20)
    }

    fn interval(&mut self) -> (String, impl Fn(f64) -> bool + use<>) {
        let [(min, min_open), (max, max_open)] = [(); 2].map(|()| (self.score(), self.random.bool()));
        let text = format!("{}{min} {}{max}", "(".repeat(min_open.into()), "(".repeat(max_open.into()));
        (text, move |score| {
            (score > min || score == min && !min_open) && (score < max || score == max && !max_open)
        })
    }

    /// One of two words, and the entries from the end that it names.
    fn direction(&mut self, [up, down]: [&'static str; 2]) -> (&'static str, Vec<Entry>) {
        if self.random.bool() {
            (up, self.entries.clone())
        } else {
            (down, self.entries.iter().rev().cloned().collect())
        }
    }

    fn put(&mut self, score: f64, member: &str) {
        self.entries.retain(|entry| entry.1 != member);
        let entry = (score, member.to_owned());
        self.entries.insert(self.entries.partition_point(|other| *other < entry), entry);
    }

    fn remove(&mut self, taken: &[Entry]) {
        self.entries.retain(|entry| !taken.contains(entry));
    }

    fn rank(&mut self) -> (String, String) {
        let ((word, entries), members) = (self.direction(["ASC", "DESC"]), [(); 3].map(|()| self.member()));
        let standing = |member: &String| {
            let position = entries.iter().position(|entry| entry.1 == *member)?;
            let score = entries[position].0;
            Some(format!("[{position} {} {score}]", entries.iter().position(|entry| entry.0 == score)?))
        };
        let standings = members.iter().map(|member| standing(member).unwrap_or("nil".into()));
        (format!("ZL.RANK k {word} {}", members.join(" ")), list(standings))
    }

    fn around(&mut self) -> (String, String) {
        let ((word, entries), member) = (self.direction(["ASC", "DESC"]), self.member());
        let (before, after) = (self.count(), self.count());
        let reply = entries.iter().position(|entry| entry.1 == member).map_or("nil".into(), |position| {
            let first = position.saturating_sub(before);
            format!("[{first} {}]", listed(&entries[first..entries.len().min(position + after + 1)]))
        });
        (format!("ZL.AROUND k {word} {member} {before} {after}"), reply)
    }

    fn add_capped(&mut self) -> (String, String) {
        let flags = self.random.choice(["", "", "NX", "XX", "GT", "LT", "XX GT", "LT XX"]).unwrap();
        let mut pairs = String::new();
        for _ in 0..if self.random.bool() { 1 } else { self.random.usize(1..self.size) } {
            let (score, member) = (self.score(), self.member());
            pairs += &format!(" {score} {member}");
            let blockers = match self.entries.iter().find(|entry| entry.1 == member) {
                None => ["XX"; 2],
                Some((old, _)) => ["NX", if score > *old { "LT" } else { "GT" }],
            };
            if !blockers.iter().any(|flag| flags.contains(flag)) {
                self.put(score, &member);
            }
        }
        let cap = if self.random.u8(..3) == 0 {
            self.entries.len().saturating_sub(self.random.usize(..3))
        } else {
            self.size - 1 - self.count()
        };
        let (word, best_first) = self.direction(["LOWEST", "HIGHEST"]);
        let kept = &best_first[..cap.min(best_first.len())];
        let evicted: Vec<_> = self.entries.extract_if(.., |entry| !kept.contains(entry)).collect();
        (format!("ZL.ADDCAPPED k {word} {cap} {flags}{pairs}"), listed(&evicted))
    }

    fn pop(&mut self) -> (String, String) {
        let ((word, entries), (bounds, holds)) = (self.direction(["MIN", "MAX"]), self.interval());
        let (count, option) = self.count_option(0);
        let taken: Vec<_> = entries.into_iter().filter(|entry| holds(entry.0)).take(count).collect();
        self.remove(&taken);
        (format!("ZL.POP k {word} {bounds}{option}"), listed(&taken))
    }

    fn pop_due(&mut self) -> (String, String) {
        let (count, mut options) = self.count_option(1);
        let taken: Vec<_> =
            self.entries.iter().filter(|entry| entry.0 <= START_MS as f64).take(count).cloned().collect();
        self.remove(&taken);
        if let lease_ms @ 1.. = self.random.i64(0..3) {
            options += &format!(" LEASE {lease_ms}");
            taken.iter().for_each(|entry| self.put((START_MS + lease_ms) as f64, &entry.1));
        }
        (format!("ZL.POPDUE k{options}"), listed(&taken))
    }

    fn count_option(&mut self, least: usize) -> (usize, String) {
        let count = self.count().max(least);
        if self.random.bool() { (1, String::new()) } else { (count, format!(" COUNT {count}")) }
    }

    fn stats(&mut self) -> (String, String) {
        let (bounds, holds) = self.interval();
        let scores: Vec<f64> =
            self.entries.iter().map(|entry| entry.0).filter(|&score| holds(score)).collect();
        let percents = [0, 100, self.random.usize(..100), self.random.usize(..100)];
        let quantiles =
            percents.map(|percent| or_nil(scores.get((percent * scores.len()).div_ceil(100).max(1) - 1)));
        let fractions = percents.map(|percent| (percent as f64 / 100.0).to_string()).join(" ");
        let sum = (scores.iter().sum::<f64>() + 0.0).to_string().to_lowercase();
        let reply =
            [scores.len().to_string(), sum, or_nil(scores.first()), or_nil(scores.last()), list(quantiles)];
        (format!("ZL.STATS k {bounds} QUANTILES {fractions}"), list(reply))
    }

    fn window(&mut self) -> (String, String) {
        let (now, window) = (self.score().clamp(-9.0, 9.0), self.random.u8(1..30) as f64 / 2.0);
        let member = self.member();
        self.entries.retain(|entry| entry.0 > now - window);
        let limit = (self.entries.len() + self.random.usize(..4)).saturating_sub(1);
        let is_admitted = self.entries.len() < limit;
        if is_admitted {
            self.put(now, &member);
        }
        (format!("GOBLIN.ZWINDOW k {now} {window} {limit} {member}"), u8::from(is_admitted).to_string())
    }
}

#[test]
fn every_command_agrees_with_the_model() {
    let steps = [
        Model::rank,
        Model::around,
        Model::add_capped,
        Model::pop,
        Model::pop_due,
        Model::stats,
        Model::window,
    ];
    for (size, rounds) in [(5, 1200), (45, 300), (200, 200), (700, 100)] {
        on_both_protocols(|world, wire| {
            let client = world.connect(wire);
            let mut model = Model { entries: Vec::new(), random: Rng::with_seed(wire as u64), size };
            for round in 0..rounds {
                let (command, reply) = model.random.choice(steps).unwrap()(&mut model);
                assert_eq!(world.run(client, &command), reply, "{command}");
                if round % 8 == 0 {
                    let reclaimed =
                        world.run(client, &format!("GOBLIN.OPTIMIZE k {}", 1.0 - 0.9 * model.random.f64()));
                    let memory = world.run(client, "GOBLIN.MEMORY k");
                    assert_eq!([reclaimed == "nil", memory == "nil"], [model.entries.is_empty(); 2]);
                    assert!(
                        memory == "nil"
                            || memory.starts_with(&format!("[member_count {} ", model.entries.len()))
                    );
                    assert_eq!(world.run(client, "ZRANGE k 0 -1 WITHSCORES"), listed(&model.entries));
                }
            }
        });
    }
}

#[test]
fn missing_keys_are_empty_and_other_types_are_refused() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        world.check(client, "SET s 1 => OK");
        for (command, reply) in [
            ("ZL.RANK # ASC a b", "[nil nil]"),
            ("ZL.AROUND # ASC a 1 1", "nil"),
            ("ZL.ADDCAPPED # HIGHEST 0 1 a", "[[a 1]]"),
            ("ZL.POP # MIN -inf inf", "[]"),
            ("ZL.POPDUE # LEASE 5", "[]"),
            ("ZL.STATS # -inf inf QUANTILES 0.5", "[0 0 nil nil [nil]]"),
            ("ZL.WATCH # ASC 1", "OK; >[zl.watch none 1 []]"),
            ("GOBLIN.ZWINDOW # 1 1 0 a", "0"),
            ("GOBLIN.MEMORY #", "nil"),
            ("GOBLIN.OPTIMIZE #", "nil"),
        ] {
            assert_eq!(world.run(client, &command.replace('#', "none")), reply);
            assert_eq!(world.run(client, &command.replace('#', "s")), WRONG_TYPE);
        }
        world.check(client, "KEYS * => [s]");
    });
}

#[test]
fn bad_arguments_change_nothing() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    world.check(client, "ZADD k 1 a 2 b => 2");
    let negative = "value is out of range, must be positive";
    let bad_window = "now must be finite, and window finite and positive";
    for (command, complaint) in [
        ("ZL.RANK k UP a", "syntax error"),
        ("ZL.AROUND k ASC a -1 0", negative),
        ("ZL.ADDCAPPED k HIGHEST -1 1 c", negative),
        ("ZL.ADDCAPPED k BEST 1 1 c", "syntax error"),
        ("ZL.ADDCAPPED k LOWEST 0 CH 1 c", "syntax error"),
        ("ZL.ADDCAPPED k LOWEST 0 NX XX 1 c", "XX and NX options at the same time are not compatible"),
        ("ZL.ADDCAPPED k LOWEST 0 1 c nan d", "value is not a valid float"),
        ("ZL.POP k MIN '' 9", "min or max is not a float"),
        ("ZL.POP k MIN 0 9 COUNT -1", negative),
        ("ZL.POP k MIN 0 9 COUNT", "syntax error"),
        ("ZL.POPDUE k COUNT 0", "count should be greater than 0"),
        ("ZL.POPDUE k LEASE 0", "lease should be greater than 0"),
        ("ZL.POPDUE k BLOCK -1", "timeout is not an integer or out of range"),
        ("ZL.POPDUE k LEASE", "syntax error"),
        ("ZL.STATS k 0 9 QUANTILES", "syntax error"),
        ("ZL.STATS k 0 9 QUANTILES 1.01", "quantile must be between 0 and 1"),
        ("ZL.WATCH k ASC 0", "count should be greater than 0"),
        ("GOBLIN.ZWINDOW k inf 1 5 c", bad_window),
        ("GOBLIN.ZWINDOW k 9 0 5 c", bad_window),
        ("GOBLIN.ZWINDOW k 9 inf 5 c", bad_window),
        ("GOBLIN.ZWINDOW k 1e301 1e300 5 c", "invalid expire time in 'goblin.zwindow' command"),
        ("GOBLIN.ZWINDOW k 9 1 -1 c", negative),
        ("GOBLIN.OPTIMIZE k 0", "density must be above 0 and at most 1"),
        ("GOBLIN.OPTIMIZE k 1.1", "density must be above 0 and at most 1"),
    ] {
        assert_eq!(world.run(client, command), format!("ERR {complaint}"), "{command}");
    }
    assert_eq!(world.record_count(), 1);
}

#[test]
fn a_window_expires_from_its_last_admission_rounded_up_to_a_millisecond() {
    on_both_protocols(|world, wire| {
        let client = world.connect(wire);
        for (window, ms) in [("0.5", 500), ("1.1", 1100), ("0.0001", 1), ("2.0005", 2001)] {
            world.check(
                client,
                &format!(
                    "DEL k; GOBLIN.ZWINDOW k 7 {window} 1 a; PTTL k => {}; 1; {ms}",
                    u8::from(ms != 500)
                ),
            );
        }
        world.advance(1000);
        world.check(
            client,
            "GOBLIN.ZWINDOW k 8 2 1 b; PTTL k; GOBLIN.ZWINDOW k 9 2 1 b; PTTL k => 0; 1001; 1; 2000",
        );
    });
}

#[test]
fn the_memory_report_adds_up_and_falls_with_what_is_reclaimed() {
    let mut world = World::default();
    let client = world.connect(Wire::Resp3);
    (0..3000)
        .for_each(|number| _ = world.run(client, &format!("ZADD k {} member{number}", number * 7919 % 3001)));
    let total = |world: &mut World| {
        let report = world.run(client, "GOBLIN.MEMORY k");
        let sizes: Vec<u64> =
            report.trim_matches(']').split(' ').skip(7).step_by(2).map(|it| it.parse().unwrap()).collect();
        assert_eq!(sizes[..4].iter().sum::<u64>(), sizes[4], "{report}");
        sizes[4]
    };
    let (before, reclaimed) =
        (total(&mut world), world.run(client, "GOBLIN.OPTIMIZE k 1").parse::<u64>().unwrap());
    assert!(reclaimed > 0);
    assert_eq!(total(&mut world), before - reclaimed);
    world.check(client, "ZREMRANGEBYRANK k 100 -1 => 2900");
    world.advance(1);
    assert!(total(&mut world) < before / 4);
}
