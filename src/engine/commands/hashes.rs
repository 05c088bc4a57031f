//! Hashes, for the payloads that applications keep beside their sets.

use bumpalo::Bump;

use super::strings::incremented;
use super::{Outcome, Reader, Writer, check_reply, overhead_bytes};
use crate::engine::keyspace::HashEditor;
use crate::engine::{Hash, Stored, Text};
use crate::protocol::{Error, Pair, Reply, limits};
use crate::zset::LOOKAHEAD;

impl<'e, R: Reply> Reader<'e, R> {
    fn hash(&self, key: &[u8]) -> Result<Option<&'e Hash>, Error> {
        match self.value(key) {
            Some(Stored::Hash(hash)) => Ok(Some(hash)),
            Some(_) => Err(Error::wrong_type()),
            None => Ok(None),
        }
    }

    pub fn field(&mut self, key: &[u8], field: &[u8]) -> Outcome {
        self.reply.optional_bytes(value_of(self.hash(key)?, field).as_deref());
        Ok(())
    }

    pub fn fields(&mut self, key: &[u8], fields: &[&[u8]]) -> Outcome {
        let hash = self.hash(key)?;
        let (digits, mut values) = (Bump::new(), Vec::with_capacity(fields.len()));
        for fields in fields.chunks(LOOKAHEAD) {
            hash.inspect(|hash| hash.look_ahead(fields));
            values.extend(fields.iter().map(|field| Some(value_of(hash, field)?.keep_in(&digits))));
        }
        self.list_values(&values)
    }

    pub fn has_field(&mut self, key: &[u8], field: &[u8]) -> Outcome {
        self.reply.count(value_of(self.hash(key)?, field).is_some());
        Ok(())
    }

    pub fn field_count(&mut self, key: &[u8]) -> Outcome {
        self.reply.count(self.hash(key)?.map_or(0, Hash::len));
        Ok(())
    }

    pub fn all_fields(&mut self, key: &[u8]) -> Outcome {
        let Some(hash) = self.hash(key)? else {
            self.reply.pairs(std::iter::empty());
            return Ok(());
        };
        let digits = Bump::new();
        let pairs = hash
            .iter()
            .map(|field| Pair { name: field.name.keep_in(&digits), value: field.value.keep_in(&digits) });
        if hash.max_text_bytes() + 2 * hash.len() * overhead_bytes(false) > limits::REPLY.max {
            check_reply(pairs.clone().flat_map(|pair| [pair.name, pair.value]), false)?;
        }
        self.reply.pairs(pairs);
        Ok(())
    }
}

fn value_of<'a>(hash: Option<&'a Hash>, field: &[u8]) -> Option<Text<'a>> {
    hash?.get(field)
}

impl<R: Reply> Writer<'_, R> {
    /// Lets `change` work on the hash at `key`, an empty one if it is missing, and replies with its result.
    fn change_hash(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut HashEditor<'_>) -> Result<i64, Error>,
    ) -> Outcome {
        self.reply.integer(self.engine.keyspace.edit_hash(key, self.now_ms, change)?);
        Ok(())
    }

    pub fn set_fields(&mut self, key: &[u8], pairs: &[Pair<'_>], if_absent: bool) -> Outcome {
        self.change_hash(key, |hash| {
            let mut set = |pair: Pair<'_>| !(if_absent && hash.get(pair.name).is_some()) && hash.insert(pair);
            Ok(pairs.iter().filter(|&&pair| set(pair)).count() as i64)
        })
    }

    pub fn remove_fields(&mut self, key: &[u8], fields: &[&[u8]]) -> Outcome {
        self.change_hash(key, |hash| Ok(fields.iter().filter(|field| hash.remove(field)).count() as i64))
    }

    pub fn increment_field(&mut self, key: &[u8], field: &[u8], increment: i64) -> Outcome {
        self.change_hash(key, |hash| {
            let not_an_integer = || Error::invalid("hash value is not an integer");
            let (sum, text) = incremented(hash.get(field).as_deref(), increment, not_an_integer)?;
            hash.insert(Pair { name: field, value: &text });
            Ok(sum)
        })
    }
}
