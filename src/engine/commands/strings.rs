//! Strings, for the payloads and counters that applications keep beside their sets.

use super::{Outcome, Reader, Writer, check_reply};
use crate::engine::{Record, Stored};
use crate::protocol::{Error, Reply, SetAnswer, SetCondition, SetString, parse_integer};

fn as_string(value: Option<&Stored>) -> Result<Option<&[u8]>, Error> {
    match value {
        Some(Stored::String(bytes)) => Ok(Some(bytes)),
        Some(_) => Err(Error::wrong_type()),
        None => Ok(None),
    }
}

/// The sum of a stored integer, 0 if there is none, and `increment`; also as text.
pub fn incremented(
    old: Option<&[u8]>,
    increment: i64,
    not_an_integer: fn() -> Error,
) -> Result<(i64, Box<[u8]>), Error> {
    let old = old.map_or(Some(0), parse_integer).ok_or_else(not_an_integer)?;
    let sum =
        old.checked_add(increment).ok_or_else(|| Error::invalid("increment or decrement would overflow"))?;
    Ok((sum, itoa::Buffer::new().format(sum).as_bytes().into()))
}

fn allows(
    &SetString { condition, expected, .. }: &SetString<'_>,
    old: Option<&Stored>,
) -> Result<bool, Error> {
    let has_digest = |bytes: &[u8]| {
        if expected.len() != 16 {
            return Err(Error::invalid("must be exactly 16 hexadecimal characters"));
        }
        Ok(expected.eq_ignore_ascii_case(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes)).as_bytes()))
    };
    Ok(match condition {
        SetCondition::Always | SetCondition::IfAbsent | SetCondition::IfPresent if !expected.is_empty() => {
            return Err(Error::invalid("an expected value needs a condition that compares with it"));
        }
        SetCondition::Always => true,
        SetCondition::IfAbsent => old.is_none(),
        SetCondition::IfPresent => old.is_some(),
        SetCondition::IfEqual => as_string(old)? == Some(expected),
        SetCondition::IfNotEqual => as_string(old)? != Some(expected),
        SetCondition::IfDigestEqual => as_string(old)?.map_or(Ok(false), has_digest)?,
        SetCondition::IfDigestNotEqual => !as_string(old)?.map_or(Ok(false), has_digest)?,
    })
}

impl<R: Reply> Reader<'_, R> {
    pub fn get(&mut self, key: &[u8]) -> Outcome {
        self.reply.optional_bytes(as_string(self.value(key))?);
        Ok(())
    }

    pub fn get_many(&mut self, keys: &[&[u8]]) -> Outcome {
        let values: Vec<_> =
            self.engine.loading_keys(keys).map(|key| as_string(self.value(key)).unwrap_or(None)).collect();
        self.list_values(&values)
    }

    pub fn string_length(&mut self, key: &[u8]) -> Outcome {
        self.reply.count(as_string(self.value(key))?.map_or(0, <[u8]>::len));
        Ok(())
    }

    pub(super) fn list_values(&mut self, values: &[Option<&[u8]>]) -> Outcome {
        check_reply(values.iter().map(|value| value.unwrap_or_default()), false)?;
        self.reply.values(values.iter().copied());
        Ok(())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn set_string(&mut self, set: SetString<'_>) -> Outcome {
        let resolve = |time| {
            set.time_kind
                .to_unix_ms(time, self.now_ms)
                .filter(|_| time > 0)
                .ok_or_else(|| Error::expire_time("set"))
        };
        let expiry = set.time.map(resolve).transpose()?;
        let keyspace = &mut self.engine.keyspace;
        let old = keyspace.open(set.key, self.now_ms).map(|id| keyspace.record(id));
        let previous =
            if set.answer == SetAnswer::Previous { as_string(old.map(Record::value))? } else { None };
        let stores = allows(&set, old.map(Record::value))?;
        match set.answer {
            SetAnswer::Status if stores => self.reply.ok(),
            SetAnswer::Status | SetAnswer::Previous => self.reply.optional_bytes(previous),
            SetAnswer::Stored => self.reply.count(stores),
        }
        let expiry = expiry.or(old.filter(|_| set.keep_ttl).and_then(Record::expiry));
        if stores && expiry.is_some_and(|at_ms| at_ms < self.now_ms) {
            self.delete_key(set.key);
        } else if stores {
            keyspace.put(set.key, Stored::String(set.value.into()), expiry, self.now_ms);
        }
        Ok(())
    }

    pub fn take(&mut self, key: &[u8]) -> Outcome {
        let keyspace = &mut self.engine.keyspace;
        let id = keyspace.open(key, self.now_ms);
        self.reply.optional_bytes(as_string(id.map(|id| keyspace.record(id).value()))?);
        id.into_iter().for_each(|id| keyspace.delete(id));
        Ok(())
    }

    pub fn increment_string(&mut self, key: &[u8], increment: i64) -> Outcome {
        let keyspace = &mut self.engine.keyspace;
        let old = keyspace.open(key, self.now_ms).map(|id| keyspace.record(id));
        let (sum, text) = incremented(as_string(old.map(Record::value))?, increment, Error::not_an_integer)?;
        keyspace.put(key, Stored::String(text), old.and_then(Record::expiry), self.now_ms);
        self.reply.integer(sum);
        Ok(())
    }
}
