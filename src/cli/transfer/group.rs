//! Creates many small keys in one watched transaction, which costs the server half as much as a rename for each.
//! A cluster cannot take it, because the keys are in different slots.

use anyhow::Result;

use super::batch::Batch;
use super::pipeline::Pipeline;
use crate::protocol::{Control, Read, Request};
use crate::sbe::Response;
use crate::sbe::message::IntegerReply;

const MAX_KEYS: usize = 1024;

/// Keys that wait to be created, each with all its items.
#[derive(Default)]
pub struct Group {
    keys: Vec<(Vec<u8>, Batch)>,
}

impl Group {
    pub fn push(&mut self, name: &[u8], batch: Batch) {
        self.keys.push((name.to_vec(), batch));
    }

    pub fn is_full(&self) -> bool {
        self.keys.len() >= MAX_KEYS
    }

    /// Creates all the keys, unless another client has touched one. Then it writes nothing, and gives them back.
    pub fn create(&mut self, pipeline: &mut Pipeline<'_>) -> Result<Vec<(Vec<u8>, Batch)>> {
        if !self.keys.is_empty() && self.watch_missing(pipeline)? {
            pipeline.send(Request::Control(Control::Multi))?;
            for (name, batch) in &self.keys {
                batch.write(name, pipeline)?;
                batch.complete(name, pipeline)?;
            }
            if pipeline.exec_watched()? {
                self.keys.clear();
            }
        }
        Ok(std::mem::take(&mut self.keys))
    }

    /// Watches the keys if they are all missing, and returns whether they are.
    fn watch_missing(&self, pipeline: &mut Pipeline<'_>) -> Result<bool> {
        let keys: &Vec<&[u8]> = &self.keys.iter().map(|(name, _)| &name[..]).collect();
        pipeline.send(Request::Control(Control::Watch { keys }))?;
        pipeline.drain()?;
        let existing = pipeline.client().call(&Request::Read(Read::Exists { keys }))?;
        let are_missing = matches!(existing, Response::Integer(IntegerReply { value: 0 }));
        if !are_missing {
            pipeline.send(Request::Control(Control::Unwatch))?;
        }
        Ok(are_missing)
    }
}
