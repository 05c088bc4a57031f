//! Steps that leave the model's set as it is.

use super::{Entry, Halves, INFINITY, Model, Step, double, list, listed, or_nil, valued};

pub const STEPS: &[fn(&mut Model) -> Step] = &[
    Model::rank,
    Model::around,
    Model::get,
    Model::range,
    Model::levels,
    Model::stats,
    Model::stats,
    Model::copy,
    Model::page,
];

/// The count, sum, extremes and quantiles, as words.
fn summary(mut numbers: Vec<Halves>, percents: &[usize]) -> String {
    numbers.sort();
    let (infinite, finite): (Vec<Halves>, _) = numbers.iter().partition(|it| it.0.abs() == INFINITY);
    let sum = Halves(finite.iter().map(|it| it.0).sum()).to_double();
    let sum = infinite.iter().fold(sum, |sum, it| sum + it.to_double());
    let quantile = |percent: &usize| or_nil(numbers.get((percent * numbers.len()).div_ceil(100).max(1) - 1));
    let (lowest, highest) = (or_nil(numbers.first()), or_nil(numbers.last()));
    format!("{} {} {lowest} {highest} {}", numbers.len(), double(sum), list(percents.iter().map(quantile)))
}

impl Model {
    fn rank(&mut self) -> Step {
        let ((word, entries), members) = (self.direction(["ASC", "DESC"]), [(); 3].map(|()| self.member()));
        let standing = |member: &String| {
            let position = entries.iter().position(|entry| entry.member == *member)?;
            let score = entries[position].score;
            Some(format!("[{position} {} {score}]", entries.iter().position(|entry| entry.score == score)?))
        };
        (format!("ZL.RANK k {word} {}", members.join(" ")), list(members.iter().map(standing).map(or_nil)))
    }

    fn around(&mut self) -> Step {
        let ((word, entries), member) = (self.direction(["ASC", "DESC"]), self.member());
        let (before, after) = (self.count(), self.count());
        let reply = entries.iter().position(|entry| entry.member == member).map(|position| {
            let first = position.saturating_sub(before);
            format!("[{first} {}]", listed(&entries[first..entries.len().min(position + after + 1)]))
        });
        (format!("ZL.AROUND k {word} {member} {before} {after}"), or_nil(reply))
    }

    fn get(&mut self) -> Step {
        let members = [(); 3].map(|()| self.member());
        let found = members.each_ref().map(|member| self.find(member));
        let columns = found.map(|entry| or_nil(entry.map(|it| format!("[{} {}]", it.score, it.value))));
        let expiries = found.map(|entry| entry.map_or(-2, |it| it.expiry_ms.unwrap_or(-1)));
        let members = members.join(" ");
        (
            format!("ZL.GET k {members}; ZPEXPIRETIME k MEMBERS 3 {members}"),
            format!("{}; {}", list(columns), list(expiries)),
        )
    }

    fn range(&mut self) -> Step {
        let ((word, mut entries), (bounds, holds)) = (self.direction(["", "REV"]), self.interval());
        entries.retain(holds);
        let (skip, take, count) = (self.count() / 4, self.count(), entries.len());
        let (min, max) = bounds.split_once(' ').unwrap();
        let (from, to) = if word == "REV" { (max, min) } else { (min, max) };
        let page: Vec<_> = entries.into_iter().skip(skip).take(take).collect();
        (
            format!("ZCOUNT k {bounds}; ZRANGE k {from} {to} BYSCORE {word} LIMIT {skip} {take} WITHVALUES"),
            format!("{count}; {}", valued(&page)),
        )
    }

    fn levels(&mut self) -> Step {
        let ((word, entries), count) = (self.direction(["ASC", "DESC"]), self.count());
        let levels = entries.chunk_by(|a, b| a.score == b.score).take(count).map(|level| {
            format!(
                "[{} {} {}]",
                level[0].score,
                level.len(),
                Halves(level.iter().map(|it| it.value.0).sum())
            )
        });
        (format!("ZL.LEVELS k {word} {count}"), list(levels))
    }

    fn stats(&mut self) -> Step {
        let ((bounds, holds), of_values) = (self.interval(), self.random.bool());
        let drawn = self.random.usize(..10);
        let percents: Vec<_> = (0..drawn).map(|_| self.random.usize(..100)).chain([0, 100]).collect();
        let fractions: Vec<_> =
            percents.iter().map(|&percent| (percent as f64 / 100.0).to_string()).collect();
        let summarize = |entries: &[Entry]| {
            summary(entries.iter().map(|it| if of_values { it.value } else { it.score }).collect(), &percents)
        };
        let entries: Vec<_> = self.entries.iter().filter(|entry| holds(entry)).cloned().collect();
        let (mut options, mut reply) =
            ("VALUES".repeat(of_values.into()), format!("[{}]", summarize(&entries)));
        if self.random.bool() {
            let width = Halves(self.random.i128(1..12) << u8::from(self.kind.is_integer()));
            let start = |&Entry { score, .. }: &Entry| match score.0.abs() {
                INFINITY => score,
                _ => Halves(score.0 - score.0.rem_euclid(width.0)).max(Halves::whole(i64::MIN)),
            };
            let buckets = entries.chunk_by(|a, b| start(a) == start(b));
            reply = list(buckets.map(|bucket| format!("[{} {}]", start(&bucket[0]), summarize(bucket))));
            options += &format!(" BUCKET {width}");
        }
        (format!("ZL.STATS k {bounds} {options} QUANTILES {}", fractions.join(" ")), reply)
    }

    /// ZL.ADD shows that the copies have the kind.
    fn copy(&mut self) -> Step {
        let (bounds, holds) = self.interval();
        let part: Vec<_> = self.entries.iter().filter(|entry| holds(entry)).cloned().collect();
        let state_kind = format!("ZL.ADD c {} XX 0 nobody; ZRANGE c 0 -1 WITHVALUES", self.kind_options());
        (
            format!(
                "COPY k d REPLACE; RENAME d c; {state_kind}; ZRANGESTORE c k {bounds} BYSCORE; {state_kind}"
            ),
            format!("1; OK; 0; {}; {}; 0; {}", valued(&self.entries), part.len(), valued(&part)),
        )
    }

    fn page(&mut self) -> Step {
        let operation = self.random.choice(["ZUNION 2 none k", "ZINTER 2 k k WEIGHTS 1 0", "ZDIFF 2 k none"]);
        let (word, mut entries) = self.direction(["", "REV"]);
        let (skip, take) = (self.count(), self.count());
        let command = format!("{} {word} LIMIT {skip} {take}", operation.unwrap());
        if entries.iter().any(|it| it.score.0.abs() != INFINITY && it.score.0 as f64 as i128 != it.score.0) {
            return (command, "ERR the result's scores are doubles, which would round an integer".into());
        }
        if command.starts_with("ZINTER") {
            // As in Redis, an infinity times 0 makes the whole sum 0.
            entries.iter_mut().filter(|it| it.score.0.abs() == INFINITY).for_each(|it| it.score = Halves(0));
        }
        entries.sort_by_key(|entry| (entry.score, entry.member.clone()));
        if word == "REV" {
            entries.reverse();
        }
        (command, list(entries.iter().skip(skip).take(take).map(|entry| &entry.member)))
    }
}
