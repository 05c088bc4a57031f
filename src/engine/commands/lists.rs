//! Lists.

use std::ops::Range;

use bumpalo::collections::{CollectIn, Vec as BumpVec};

use super::{Outcome, Reader, SCORE_BYTES, Writer, check_positive, find, list_items};
use crate::engine::keyspace::{List, ListEditor};
use crate::protocol::{Collection, Error, Order, Reply, Side, limits, positions};
use crate::sbe::message::NumbersReply;

/// The indexes of up to `count` elements at one end.
#[inline]
fn at_end(list: &List, side: Side, count: u64) -> Range<usize> {
    let (len, count) = (list.len(), count.min(list.len() as u64) as usize);
    if side == Side::Left { 0..count } else { len - count..len }
}

/// The index that a place stands for, if the list has it.
fn index_of(list: &List, place: i64) -> Option<usize> {
    let index = if place < 0 { place + list.len() as i64 } else { place };
    usize::try_from(index).ok().filter(|&index| index < list.len())
}

/// Where a search starts, by the sign of its count.
fn side_of(count: i64) -> Side {
    if count < 0 { Side::Right } else { Side::Left }
}

/// Replies with up to `count` elements of one end, and removes them.
#[inline]
fn pop(
    list: &mut ListEditor<'_>,
    side: Side,
    count: u64,
    collection: Collection<'_>,
    reply: &mut impl Reply,
) -> Outcome {
    let range = at_end(list, side, count);
    list_items(reply, collection, list.range(range.clone(), side.end().inward()), list.max_text_bytes())?;
    list.remove_range(range);
    Ok(())
}

impl<R: Reply> Reader<'_, R> {
    pub fn list_length(&mut self, key: &[u8]) -> Outcome {
        self.reply.count(self.find(key)?.map_or(0, List::len));
        Ok(())
    }

    pub fn elements(&mut self, key: &[u8], start: i64, stop: i64) -> Outcome {
        let empty = List::default();
        let list = self.find(key)?.unwrap_or(&empty);
        let elements = list.range(positions(start, stop, list.len()), Order::Ascending);
        list_items(self.reply, Collection::List, elements, list.max_text_bytes())
    }

    pub fn element(&mut self, key: &[u8], place: i64) -> Outcome {
        let element = self.find::<List>(key)?.and_then(|list| list.get(index_of(list, place)?));
        self.reply.optional_bytes(element.as_deref());
        Ok(())
    }

    pub fn find_elements(
        &mut self,
        key: &[u8],
        element: &[u8],
        rank: i64,
        take: Option<u64>,
        search_at_most: u64,
    ) -> Outcome {
        check_positive(
            rank.unsigned_abs(),
            "RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list",
        )?;
        let (empty, side) = (List::default(), side_of(rank));
        let or_all = |count: u64| if count == 0 { u64::MAX } else { count };
        let list = self.find(key)?.unwrap_or(&empty);
        let matches =
            list.positions(element, at_end(list, side, or_all(search_at_most)), side.end().inward());
        let mut matches = matches.skip(rank.unsigned_abs() as usize - 1).map(|index| index as i64);
        match take {
            None => match matches.next() {
                Some(index) => self.reply.integer(index),
                None => self.reply.null(),
            },
            Some(take) => self.engine.with_read_scratch(|scratch| {
                let values: BumpVec<_> = matches.take(or_all(take) as usize).map(Some).collect_in(scratch);
                limits::REPLY.check(values.len() * SCORE_BYTES)?;
                self.reply.shaped(&NumbersReply { values: &values });
                Outcome::Ok(())
            })?,
        }
        Ok(())
    }
}

impl<R: Reply> Writer<'_, R> {
    /// Lets `change` work on the list at `key`, an empty one if it is missing.
    #[inline(always)]
    fn change_list(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut ListEditor<'_>, &mut R) -> Outcome,
    ) -> Outcome {
        self.engine.keyspace.edit::<List, _>(key, self.now_ms, |list| change(list, self.reply))
    }

    #[inline]
    pub fn push_elements(&mut self, key: &[u8], side: Side, elements: &[&[u8]], if_present: bool) -> Outcome {
        self.change_list(key, |list, reply| {
            if !(if_present && list.is_empty()) {
                elements.iter().for_each(|element| list.push(side.end(), element));
            }
            reply.count(list.len());
            Ok(())
        })
    }

    #[inline]
    pub fn pop_elements(&mut self, key: &[u8], side: Side, take: Option<u64>) -> Outcome {
        self.change_list(key, |list, reply| {
            match take {
                None if list.is_empty() => reply.null(),
                Some(_) if list.is_empty() => reply.null_list(),
                Some(take) => pop(list, side, take, Collection::List, reply)?,
                None => {
                    let range = at_end(list, side, 1);
                    reply.optional_bytes(list.get(range.start).as_deref());
                    list.remove_range(range);
                }
            }
            Ok(())
        })
    }

    pub fn pop_first_list(
        &mut self,
        keys: &[&[u8]],
        side: Side,
        take: Option<u64>,
        _block_ms: Option<u64>,
    ) -> Outcome {
        check_positive(take.unwrap_or(1), "count should be greater than 0")?;
        for key in keys {
            if find::<List>(&self.engine.keyspace, key, self.now_ms)?.is_some() {
                let collection = Collection::Popped { key, single: take.is_none() };
                return self
                    .change_list(key, |list, reply| pop(list, side, take.unwrap_or(1), collection, reply));
            }
        }
        self.reply.null_list();
        Ok(())
    }

    pub fn move_element(
        &mut self,
        key: &[u8],
        destination: &[u8],
        from_side: Side,
        to_side: Side,
        _block_ms: Option<u64>,
    ) -> Outcome {
        let now_ms = self.now_ms;
        self.engine.with_scratch(|keyspace, scratch| {
            let source = find::<List>(keyspace, key, now_ms)?;
            let element = source.and_then(|list| list.get(at_end(list, from_side, 1).start));
            let element = element.map(|element| &*scratch.alloc_slice_copy(&element));
            if let Some(element) = element {
                // Adding comes first: it may fail, and a list that is its own destination must not vanish between.
                keyspace.edit::<List, _>(destination, now_ms, |list| {
                    list.push(to_side.end(), element);
                    Ok(())
                })?;
                keyspace.edit::<List, _>(key, now_ms, |list| {
                    list.remove_range(at_end(list, from_side, 1));
                    Ok(())
                })?;
            }
            self.reply.optional_bytes(element);
            Ok(())
        })
    }

    pub fn replace_element(&mut self, key: &[u8], place: i64, element: &[u8]) -> Outcome {
        self.change_list(key, |list, reply| {
            let complaint = if list.is_empty() { "no such key" } else { "index out of range" };
            list.set(index_of(list, place).ok_or_else(|| Error::invalid(complaint))?, element);
            reply.ok();
            Ok(())
        })
    }

    pub fn insert_element(&mut self, key: &[u8], side: Side, pivot: &[u8], element: &[u8]) -> Outcome {
        self.change_list(key, |list, reply| {
            let found = list.positions(pivot, 0..list.len(), Order::Ascending).next();
            found
                .into_iter()
                .for_each(|index| list.insert(index + usize::from(side == Side::Right), element));
            reply.integer(if found.is_none() && !list.is_empty() { -1 } else { list.len() as i64 });
            Ok(())
        })
    }

    pub fn remove_elements(&mut self, key: &[u8], element: &[u8], take: i64) -> Outcome {
        let most = if take == 0 { usize::MAX } else { take.unsigned_abs() as usize };
        self.change_list(key, |list, reply| {
            reply.count(list.remove_equal(element, side_of(take).end().inward(), most));
            Ok(())
        })
    }

    pub fn keep_elements(&mut self, key: &[u8], start: i64, stop: i64) -> Outcome {
        // A list that goes whole is freed in slices.
        let list = find::<List>(&self.engine.keyspace, key, self.now_ms)?;
        let (len, kept) = list.map_or((0, 0..0), |list| (list.len(), positions(start, stop, list.len())));
        if kept.is_empty() {
            self.delete_key(key);
        } else if kept.len() < len {
            self.change_list(key, |list, _| {
                list.remove_range(kept.end..len);
                list.remove_range(0..kept.start);
                Ok(())
            })?;
        }
        self.reply.ok();
        Ok(())
    }
}
