//! Commands for operators and for client libraries' housekeeping.

use super::handshake::REDIS_VERSION;
use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Service};
use crate::protocol::{Error, Reply, Topic, Value};

impl Service {
    pub(super) fn operate(
        &mut self,
        _session: &mut Session,
        topic: Topic,
        _arguments: &[&[u8]],
        reply: &mut Replier<'_>,
    ) -> Outcome {
        if topic != Topic::Info {
            return Err(Error::invalid("this build does not have that command"));
        }
        let (version, clients, memory) =
            (crate::VERSION, self.client_count(), crate::memory::allocated_bytes());
        reply.value(&Value::Text(format!(
            "# Server\r\nredis_version:{REDIS_VERSION}\r\nzedline_version:{version}\r\n\r\n\
             # Clients\r\nconnected_clients:{clients}\r\n\r\n# Memory\r\nused_memory:{memory}\r\n"
        )));
        Ok(())
    }
}
