//! Authentication, and agreeing on a protocol version.

use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Protocol, Service};
use crate::gateway::RespVersion;
use crate::protocol::{Error, ErrorCode, Reply, Value, limits};
use crate::sbe::message::{HelloReply, Message, SCHEMA_VERSION};

/// The release of Redis whose behaviour the gateway has. Clients choose features by it.
pub const REDIS_VERSION: &str = "8.8.0";

pub fn check_client_name(name: &[u8]) -> Outcome {
    limits::CLIENT_NAME.check(name.len())?;
    if name.iter().all(u8::is_ascii_graphic) {
        return Ok(());
    }
    Err(Error::invalid("Client names cannot contain spaces, newlines or special characters."))
}

impl Service {
    pub(super) fn not_authenticated(&self, session: &Session) -> Error {
        let lacks_hello = session.protocol == Protocol::Sbe && self.settings.password.is_none();
        Error::new(
            ErrorCode::NoAuth,
            if lacks_hello { "The first message must be Hello." } else { "Authentication required." },
        )
    }

    pub(super) fn authenticate(&mut self, session: &mut Session, [user, attempt]: [&[u8]; 2]) -> Outcome {
        if self.settings.password.is_none() && user.is_empty() {
            return Err(Error::invalid(
                "AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        let is_right = self.settings.password.as_ref().is_none_or(|password| password.matches(attempt));
        if !(is_right && matches!(user, b"" | b"default")) {
            return Err(Error::new(
                ErrorCode::WrongPassword,
                "invalid username-password pair or user is disabled.",
            ));
        }
        session.authenticated = true;
        Ok(())
    }

    pub(super) fn handshake(
        &mut self,
        session: &mut Session,
        [user, password]: [&[u8]; 2],
        name: &[u8],
        reply: &mut Replier<'_>,
    ) -> Outcome {
        if session.schema_version == 0 {
            return Err(Error::new(ErrorCode::UnsupportedVersion, "schema versions start at 1"));
        }
        check_client_name(name)?;
        self.authenticate(session, [if user.is_empty() { b"default" } else { user }, password])?;
        session.name = name.to_vec();
        let (schema_version, server_version) =
            (session.schema_version.min(SCHEMA_VERSION), crate::VERSION.as_bytes());
        HelloReply { schema_version, client_id: session.id.serial, server_version }
            .encode(reply.correlation_id, reply.out);
        Ok(())
    }

    pub(super) fn hello(
        &mut self,
        session: &mut Session,
        version: Option<i64>,
        credentials: Option<[&[u8]; 2]>,
        name: Option<&[u8]>,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        name.map_or(Ok(()), check_client_name)?;
        credentials.map_or(Ok(()), |credentials| self.authenticate(session, credentials))?;
        if !session.authenticated {
            return Err(Error::new(
                ErrorCode::NoAuth,
                "HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> \
                 <pass> option can be used to authenticate the client and select the RESP protocol version at the same time",
            ));
        }
        if let Some(name) = name {
            session.name = name.to_vec();
        }
        match version {
            Some(3) => session.protocol = Protocol::Resp(RespVersion::Three),
            Some(_) => self.return_to_resp2(session),
            None => {}
        }
        reply.protocol = Some(session.protocol);
        let (mode, role) = self.mode_and_role();
        reply.value(&Value::map([
            ("server", "redis".into()),
            ("version", REDIS_VERSION.into()),
            (
                "proto",
                Value::Integer(if session.protocol == Protocol::Resp(RespVersion::Three) { 3 } else { 2 }),
            ),
            ("id", Value::Integer(session.id.serial as i64)),
            ("mode", mode.into()),
            ("role", role.into()),
            ("modules", Value::Array(Vec::new())),
        ]));
        Ok(())
    }

    pub(super) fn reset(&mut self, session: &mut Session, reply: &mut Replier<'_>) -> Outcome {
        self.release(session);
        session.name.clear();
        session.reads_from_replica = false;
        session.authenticated &= self.settings.password.is_none();
        if session.protocol == Protocol::Sbe {
            reply.ok();
        } else {
            self.return_to_resp2(session);
            reply.status("RESET");
        }
        Ok(())
    }

    /// RESP2 has no pushes, so the watches end.
    fn return_to_resp2(&mut self, session: &mut Session) {
        self.unwatch_tops(session);
        session.protocol = Protocol::Resp(RespVersion::Two);
    }
}
