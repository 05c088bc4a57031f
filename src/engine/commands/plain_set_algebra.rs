//! The commands that combine plain sets.

use super::{Outcome, Reader, Writer, check_positive, find, list_items};
use crate::engine::Stored;
use crate::engine::keyspace::{Combined, Keyspace, Set};
use crate::protocol::{Collection, Error, Operation, Reply};

/// The sets that some keys hold, in their order. There are none if the result is sure to be empty.
fn inputs<'a>(
    keyspace: &'a Keyspace,
    operation: Operation,
    keys: &[&[u8]],
    now_ms: i64,
) -> Result<Vec<&'a Set>, Error> {
    check_positive(keys.len() as u64, "at least 1 input key is needed")?;
    let (mut sets, mut is_empty) = (Vec::with_capacity(keys.len()), false);
    for (index, key) in keys.iter().enumerate() {
        let set = find::<Set>(keyspace, key, now_ms)?;
        sets.extend(set);
        is_empty |= match operation {
            Operation::Union => false,
            Operation::Difference if index > 0 => *key == keys[0],
            Operation::Intersection | Operation::Difference => set.is_none(),
        };
    }
    if is_empty {
        sets.clear();
    }
    Ok(sets)
}

impl<R: Reply> Reader<'_, R> {
    pub fn combine_members(&mut self, operation: Operation, keys: &[&[u8]]) -> Outcome {
        let mut sets = inputs(&self.engine.keyspace, operation, keys, self.now_ms)?;
        let max_bytes = sets.iter().map(|set| set.max_text_bytes()).sum();
        list_items(self.reply, Collection::Set, Combined::of(operation, &mut sets).iter(), max_bytes)
    }

    pub fn common_member_count(&mut self, keys: &[&[u8]], stop_at: u64) -> Outcome {
        let mut sets = inputs(&self.engine.keyspace, Operation::Intersection, keys, self.now_ms)?;
        let most = if stop_at == 0 { usize::MAX } else { stop_at as usize };
        self.reply.count(Combined::count_common(&mut sets, most));
        Ok(())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn store_members(&mut self, destination: &[u8], operation: Operation, keys: &[&[u8]]) -> Outcome {
        let mut sets = inputs(&self.engine.keyspace, operation, keys, self.now_ms)?;
        let result = Combined::of(operation, &mut sets).to_set();
        self.reply.count(result.len());
        self.engine.keyspace.put_built(destination, Stored::Set(result), None, self.now_ms);
        Ok(())
    }
}
