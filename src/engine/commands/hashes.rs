//! Hashes, for the payloads that applications keep beside their sets.

use arrayvec::ArrayVec;
use bumpalo::Bump;

use super::decimal::Decimal;
use super::sample::{distinct, repeating};
use super::strings::incremented;
use super::{
    Outcome, Reader, USUAL_PAGE_ITEMS, Writer, check_positive, check_reply, list_items, may_pass_limit,
};
use crate::engine::keyspace::HashEditor;
use crate::engine::{Field, Glob, Hash, Text};
use crate::protocol::{Collection, Error, FieldListing, Pair, Reply, Score};
use crate::zset::LOOKAHEAD;

impl<'e, R: Reply> Reader<'e, R> {
    fn hash(&self, key: &[u8]) -> Result<Option<&'e Hash>, Error> {
        self.find(key)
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

    pub fn field_length(&mut self, key: &[u8], field: &[u8]) -> Outcome {
        self.reply.count(value_of(self.hash(key)?, field).map_or(0, |value| value.len()));
        Ok(())
    }

    pub fn all_fields(&mut self, key: &[u8]) -> Outcome {
        self.with_hash(key, |reader, hash| {
            reader.list_fields(FieldListing::All, hash.iter(), hash.max_text_bytes())
        })
    }

    pub fn field_names(&mut self, key: &[u8]) -> Outcome {
        self.with_hash(key, |reader, hash| {
            list_items(
                reader.reply,
                Collection::List,
                hash.iter().map(|field| field.name),
                hash.max_text_bytes(),
            )
        })
    }

    pub fn field_values(&mut self, key: &[u8]) -> Outcome {
        self.with_hash(key, |reader, hash| {
            list_items(
                reader.reply,
                Collection::List,
                hash.iter().map(|field| field.value),
                hash.max_text_bytes(),
            )
        })
    }

    pub fn random_fields(&mut self, key: &[u8], take: Option<i64>, with_values: bool) -> Outcome {
        let hash = self.hash(key)?;
        let Some(take) = take else {
            let name = hash.map(|hash| hash.random(&mut self.engine.random.borrow_mut()).name);
            self.reply.optional_bytes(name.as_deref());
            return Ok(());
        };
        let mut random = self.random();
        let (listing, count) = (FieldListing::Sample, take.unsigned_abs() as usize);
        let max_bytes = hash.map_or(0, Hash::max_text_bytes);
        match hash {
            Some(hash) if take < 0 => self.list_part(
                listing,
                repeating(hash, count, random)?,
                with_values,
                max_bytes.saturating_mul(count),
            ),
            _ => {
                let fields = hash.map(|hash| distinct(hash, count, &mut random)).unwrap_or_default();
                self.list_part(listing, fields.into_iter(), with_values, max_bytes)
            }
        }
    }

    pub fn scan_hash(
        &mut self,
        key: &[u8],
        cursor: u64,
        page_size: u64,
        pattern: &[u8],
        names_only: bool,
    ) -> Outcome {
        check_positive(page_size, "syntax error")?;
        self.with_hash(key, |reader, hash| {
            let (mut glob, mut page) =
                (Glob::new(pattern)?, Vec::with_capacity(hash.len().min(USUAL_PAGE_ITEMS)));
            let cursor = hash.scan(cursor, page_size, |field| {
                if glob.matches(&field.name) {
                    page.push(field);
                }
            });
            reader.list_part(
                FieldListing::Page { cursor },
                page.into_iter(),
                !names_only,
                hash.max_text_bytes(),
            )
        })
    }

    /// Lends `read` the hash at `key`, an empty one if it is missing.
    #[inline]
    fn with_hash(&mut self, key: &[u8], read: impl FnOnce(&mut Self, &Hash) -> Outcome) -> Outcome {
        match self.hash(key)? {
            Some(hash) => read(self, hash),
            None => read(self, &Hash::default()),
        }
    }

    /// Replies with some fields, or with their names alone.
    fn list_part<'f>(
        &mut self,
        listing: FieldListing,
        fields: impl ExactSizeIterator<Item = Field<'f>> + Clone,
        with_values: bool,
        max_bytes: usize,
    ) -> Outcome {
        let collection = match listing {
            _ if with_values => return self.list_fields(listing, fields, max_bytes),
            FieldListing::Page { cursor } => Collection::Page { cursor },
            _ => Collection::List,
        };
        list_items(self.reply, collection, fields.map(|field| field.name), max_bytes)
    }

    fn list_fields<'f>(
        &mut self,
        listing: FieldListing,
        fields: impl ExactSizeIterator<Item = Field<'f>> + Clone,
        max_bytes: usize,
    ) -> Outcome {
        let fields = fields.map(|Field { name, value }| [name, value]);
        if may_pass_limit(2 * fields.len(), max_bytes) {
            check_reply(fields.clone().flatten(), false)?;
        }
        self.reply.fields(listing, fields);
        Ok(())
    }
}

fn value_of<'a>(hash: Option<&'a Hash>, field: &[u8]) -> Option<Text<'a>> {
    hash?.get(field)
}

/// Sets fields, or with `if_absent` only the new ones, and returns how many are new.
#[inline]
fn insert_all(hash: &mut HashEditor<'_>, pairs: &[Pair<'_>], if_absent: bool) -> i64 {
    let mut added = 0;
    for pairs in pairs.chunks(LOOKAHEAD) {
        if pairs.len() > 1 {
            hash.look_ahead(&pairs.iter().map(|pair| pair.name).collect::<ArrayVec<_, LOOKAHEAD>>());
        }
        for &pair in pairs {
            added += i64::from(!(if_absent && hash.get(pair.name).is_some()) && hash.insert(pair));
        }
    }
    added
}

impl<R: Reply> Writer<'_, R> {
    /// Lets `change` work on the hash at `key`, an empty one if it is missing, and replies with its result.
    fn change_hash(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut HashEditor<'_>) -> Result<i64, Error>,
    ) -> Outcome {
        self.reply.integer(self.engine.keyspace.edit::<Hash, _>(key, self.now_ms, change)?);
        Ok(())
    }

    pub fn set_fields(&mut self, key: &[u8], pairs: &[Pair<'_>], if_absent: bool) -> Outcome {
        self.change_hash(key, |hash| Ok(insert_all(hash, pairs, if_absent)))
    }

    pub fn remove_fields(&mut self, key: &[u8], fields: &[&[u8]]) -> Outcome {
        self.change_hash(key, |hash| {
            let remove = |fields: &[&[u8]]| {
                hash.look_ahead(fields);
                fields.iter().filter(|field| hash.remove(field)).count() as i64
            };
            Ok(fields.chunks(LOOKAHEAD).map(remove).sum())
        })
    }

    pub fn increment_field(&mut self, key: &[u8], field: &[u8], increment: i64) -> Outcome {
        self.change_hash(key, |hash| {
            let not_an_integer = || Error::invalid("hash value is not an integer");
            let (sum, text) = incremented(hash.get(field).as_deref(), increment, not_an_integer)?;
            hash.insert(Pair { name: field, value: &text });
            Ok(sum)
        })
    }

    pub fn set_fields_uncounted(&mut self, key: &[u8], pairs: &[Pair<'_>]) -> Outcome {
        self.engine.keyspace.edit::<Hash, _>(key, self.now_ms, |hash| {
            insert_all(hash, pairs, false);
            self.reply.ok();
            Ok(())
        })
    }

    pub fn increment_decimal_field(&mut self, key: &[u8], field: &[u8], increment: Score) -> Outcome {
        if increment.get().is_infinite() {
            return Err(Error::invalid("value is NaN or Infinity"));
        }
        self.engine.keyspace.edit::<Hash, _>(key, self.now_ms, |hash| {
            let sum = Decimal::sum(hash.get(field).as_deref(), increment, "hash value is not a float")?;
            hash.insert(Pair { name: field, value: sum.as_bytes() });
            sum.send(self.reply);
            Ok(())
        })
    }
}
