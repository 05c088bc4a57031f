//! Hashes, for the payloads that applications keep beside their sets.

use super::strings::incremented;
use super::{Outcome, Reader, Writer, check_reply};
use crate::engine::{Hash, Stored};
use crate::protocol::{Error, Pair, Reply};

/// Up to here a removal keeps the order of the fields, as in Redis; beyond, it takes constant time.
const MAX_ORDERED_FIELDS: usize = 512;

impl<'e, R: Reply> Reader<'e, R> {
    fn hash(&self, key: &[u8]) -> Result<Option<&'e Hash>, Error> {
        match self.value(key) {
            Some(Stored::Hash(hash)) => Ok(Some(hash)),
            Some(_) => Err(Error::wrong_type()),
            None => Ok(None),
        }
    }

    pub fn field(&mut self, key: &[u8], field: &[u8]) -> Outcome {
        self.reply.optional_bytes(value_of(self.hash(key)?, field));
        Ok(())
    }

    pub fn fields(&mut self, key: &[u8], fields: &[&[u8]]) -> Outcome {
        let hash = self.hash(key)?;
        self.list_values(&fields.iter().map(|field| value_of(hash, field)).collect::<Vec<_>>())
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
        let pairs =
            self.hash(key)?.map(Hash::iter).unwrap_or_default().map(|(name, value)| Pair { name, value });
        check_reply(pairs.clone().flat_map(|pair| [pair.name, pair.value]), false)?;
        self.reply.pairs(pairs);
        Ok(())
    }
}

fn value_of<'a>(hash: Option<&'a Hash>, field: &[u8]) -> Option<&'a [u8]> {
    hash?.get(field).map(|value| &**value)
}

impl<R: Reply> Writer<'_, R> {
    /// Lets `change` work on the hash at `key` and return the reply and whether it changed anything.
    fn change_hash(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut Hash) -> Result<(i64, bool), Error>,
    ) -> Outcome {
        let keyspace = &mut self.engine.keyspace;
        let Some(id) = keyspace.open(key, self.now_ms) else {
            let mut hash = Hash::default();
            self.reply.integer(change(&mut hash)?.0);
            keyspace.create(key, Stored::Hash(Box::new(hash)), None);
            return Ok(());
        };
        let Stored::Hash(hash) = keyspace.value_mut(id) else { return Err(Error::wrong_type()) };
        let (answer, changed) = change(hash)?;
        self.reply.integer(answer);
        if changed {
            keyspace.commit(id);
        }
        Ok(())
    }

    pub fn set_fields(&mut self, key: &[u8], pairs: &[Pair<'_>], if_absent: bool) -> Outcome {
        self.change_hash(key, |hash| {
            let before = hash.len();
            for pair in pairs {
                match hash.get_mut(pair.name) {
                    Some(_) if if_absent => {}
                    Some(value) => *value = pair.value.into(),
                    None => _ = hash.insert(pair.name.into(), pair.value.into()),
                }
            }
            Ok(((hash.len() - before) as i64, hash.len() > before || !if_absent))
        })
    }

    pub fn remove_fields(&mut self, key: &[u8], fields: &[&[u8]]) -> Outcome {
        self.change_hash(key, |hash| {
            let before = hash.len();
            for &field in fields {
                let _ = if hash.len() <= MAX_ORDERED_FIELDS {
                    hash.shift_remove(field)
                } else {
                    hash.swap_remove(field)
                };
            }
            if hash.len() < hash.capacity() / 4 {
                hash.shrink_to(hash.len() * 2);
            }
            Ok(((before - hash.len()) as i64, hash.len() < before))
        })
    }

    pub fn increment_field(&mut self, key: &[u8], field: &[u8], increment: i64) -> Outcome {
        self.change_hash(key, |hash| {
            let not_an_integer = || Error::invalid("hash value is not an integer");
            let (sum, text) = incremented(value_of(Some(hash), field), increment, not_an_integer)?;
            hash.insert(field.into(), text);
            Ok((sum, true))
        })
    }
}
