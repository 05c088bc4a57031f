//! Removing from, repacking and storing one sorted set.

use super::add::{add_entries, check_room, without_value};
use super::{Outcome, Writer, check_bounds, check_lexical, select};
use crate::protocol::{Condition, Entry, Error, Order, Reply, Score, Selection, Span};
use crate::zset::{Columns, LOOKAHEAD, Row, SortedSet, Target};

const DEFAULT_DENSITY: f64 = 0.8;

impl<R: Reply> Writer<'_, R> {
    pub fn remove(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        self.change_set(key, |set, reply| {
            let mut removed = 0;
            for members in members.chunks(LOOKAHEAD) {
                set.look_ahead(members.iter().copied().map(Target::Change));
                removed += members.iter().filter(|member| set.remove(member)).count();
            }
            reply.count(removed);
            Ok(())
        })
    }

    pub fn remove_span(&mut self, key: &[u8], span: Span<'_>) -> Outcome {
        let mut is_whole = false;
        self.change_set(key, |set, reply| {
            match span {
                Span::Rank { .. } => {}
                Span::Score(range) => check_bounds(set, range)?,
                Span::Lex(_) => check_lexical(set)?,
            }
            let ranks = set.span(&span);
            reply.count(ranks.len());
            // Deleting the key instead lets a large set be freed in slices.
            is_whole = ranks.len() == set.len() && !set.is_compact();
            if !is_whole {
                set.remove_range(ranks);
            }
            Ok(())
        })?;
        if is_whole {
            self.delete_key(key);
        }
        Ok(())
    }

    pub fn window(&mut self, key: &[u8], member: &[u8], now: Score, window: Score, capacity: u64) -> Outcome {
        if !now.get().is_finite() || !window.get().is_finite() || window <= Score::ZERO {
            return Err(Error::invalid("now must be finite, and window finite and positive"));
        }
        let expiry = self.now_ms.checked_add(whole_milliseconds(window.get()));
        let expiry = expiry.ok_or_else(|| Error::expire_time("goblin.zwindow"))?;
        let mut admitted = false;
        self.change_set(key, |set, reply| {
            check_room(set, 1)?;
            let now = set.kind().admit(now)?;
            let stale = set.count_below(last_stale(now, window), true);
            set.remove_range(0..stale);
            admitted = (set.len() as u64) < capacity;
            if admitted {
                add_entries(set, &[Entry { score: now, member }], without_value, Condition::Always, None)?;
            }
            reply.count(admitted);
            Ok(())
        })?;
        if admitted && let Some(id) = self.engine.keyspace.open(key, self.now_ms) {
            self.engine.keyspace.set_expiry(id, Some(expiry));
        }
        Ok(())
    }

    pub fn optimize(&mut self, key: &[u8], density: Option<Score>) -> Outcome {
        let density = density.map_or(DEFAULT_DENSITY, Score::get);
        if density <= 0.0 || density > 1.0 {
            return Err(Error::invalid("density must be above 0 and at most 1"));
        }
        self.change_set(key, |set, reply| {
            if set.is_empty() {
                reply.null();
            } else {
                let before = set.footprint().total();
                set.repack(density);
                reply.count(before.saturating_sub(set.footprint().total()));
            }
            Ok(())
        })
    }

    pub fn store_range(&mut self, destination: &[u8], key: &[u8], selection: Selection<'_>) -> Outcome {
        let source = self.engine.sorted_set(key, self.now_ms)?;
        let rows = source.entries(select(source, &selection)?, Order::Ascending).rows();
        let lasting = rows.map(|row| Row { columns: Columns { expiry_ms: None, ..row.columns }, ..row });
        let set = SortedSet::from_rows(source.kind(), lasting);
        self.store(destination, set)
    }
}

/// The highest score that has left a window which ends at `now`, a score that the set has admitted.
fn last_stale(now: Score, window: Score) -> Score {
    let Some(now) = now.exact_integer().filter(|_| now.is_integer()) else {
        return Score::new(now.get() - window.get()).unwrap_or(Score::MIN);
    };
    let window = window.exact_integer().map_or(window.get().ceil() as i128, i128::from);
    i64::try_from(i128::from(now).saturating_sub(window)).map_or(Score::MIN, Score::integer)
}

/// Seconds, rounded up to a millisecond. In doubles 1.1 · 1000 is just above 1100, which must not count.
fn whole_milliseconds(seconds: f64) -> i64 {
    let nearest = (seconds * 1000.0).round();
    (nearest as i64).saturating_add((nearest / 1000.0 < seconds).into())
}
