//! SAVE, BGSAVE, LASTSAVE and SHUTDOWN.

use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Service};
use crate::protocol::{Error, Topic};

/// The state of the snapshots.
#[derive(Default)]
pub struct Persistence {}

impl Service {
    /// The fields of INFO's Persistence section.
    pub fn persistence_info(&self) -> Vec<(&'static str, String)> {
        vec![("loading", "0".into())]
    }

    /// The storage settings under Redis's names, for CONFIG GET.
    pub fn persistence_config(&self) -> Vec<(&'static str, String)> {
        vec![("appendonly", "no".into()), ("save", String::new())]
    }

    pub(super) fn persist(
        &mut self,
        _session: &mut Session,
        _topic: Topic,
        _arguments: &[&[u8]],
        _reply: &mut Replier<'_>,
    ) -> Outcome {
        Err(Error::invalid("this server keeps no files"))
    }
}
