//! Authentication, and agreeing on a protocol version.

use super::event::Event;
use super::session::Session;
use super::users::DEFAULT_USER;
use super::{ClientId, Outcome, Protocol, Settings};
use crate::gateway::RespVersion;
use crate::protocol::{Error, ErrorCode, Reply, Value, limits};
use crate::sbe::message::{HelloReply, SCHEMA_VERSION};
use crate::wire::Replier;

/// The release of Redis whose behaviour the gateway has. Clients choose features by it.
pub const REDIS_VERSION: &str = "8.8.0";

pub fn check_client_name(name: &[u8]) -> Outcome {
    limits::CLIENT_NAME.check(name.len())?;
    if name.iter().all(u8::is_ascii_graphic) {
        return Ok(());
    }
    Err(Error::invalid("Client names cannot contain spaces, newlines or special characters."))
}

pub fn not_authenticated(session: &Session, settings: &Settings) -> Error {
    let lacks_hello = session.protocol().is_sbe() && settings.users.anonymous().is_some();
    Error::new(
        ErrorCode::NoAuth,
        if lacks_hello { "The first message must be Hello." } else { "Authentication required." },
    )
}

/// An error in a form that the client can decode. A code that schema version 1 lacks becomes `Script`, and moves
/// to the start of the text.
pub fn in_known_terms(session: &Session, error: Error) -> Error {
    match error.code {
        ErrorCode::NoPermission | ErrorCode::NoReplicas if session.knows_only_version_1 => {
            Error::new(ErrorCode::Script, error.to_string())
        }
        _ => error,
    }
}

pub fn authenticate(session: &mut Session, settings: &Settings, [user, attempt]: [&[u8]; 2]) -> Outcome {
    if settings.users.anonymous().is_some() && user.is_empty() {
        return Err(Error::invalid(
            "AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
        ));
    }
    let name = if user.is_empty() { DEFAULT_USER.as_bytes() } else { user };
    let user = settings.users.authenticate(name, attempt).ok_or_else(|| {
        Error::new(ErrorCode::WrongPassword, "invalid username-password pair or user is disabled.")
    })?;
    session.set_user(Some(user));
    Ok(())
}

/// SBE's Hello.
pub fn greet(
    session: &mut Session,
    settings: &Settings,
    [user, password]: [&[u8]; 2],
    name: &[u8],
    reply: &mut Replier<'_>,
) -> Outcome {
    if session.schema_version() == 0 {
        return Err(Error::new(ErrorCode::UnsupportedVersion, "schema versions start at 1"));
    }
    check_client_name(name)?;
    authenticate(
        session,
        settings,
        [if user.is_empty() { DEFAULT_USER.as_bytes() } else { user }, password],
    )?;
    session.profile.name = name.to_vec();
    session.knows_only_version_1 = session.schema_version() == 1;
    let (schema_version, server_version) =
        (session.schema_version().min(SCHEMA_VERSION), crate::VERSION.as_bytes());
    reply.shaped(&HelloReply { schema_version, client_id: session.id().serial, server_version });
    Ok(())
}

impl Event<'_> {
    /// RESP's HELLO.
    pub(super) fn hello(
        &mut self,
        client: ClientId,
        version: Option<i64>,
        credentials: Option<[&[u8]; 2]>,
        name: Option<&[u8]>,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        name.map_or(Ok(()), check_client_name)?;
        if let Some(credentials) = credentials {
            authenticate(&mut self.parts.sessions.edit(client), &self.parts.settings, credentials)?;
        }
        if !self.parts.sessions[client].is_authenticated() {
            return Err(Error::new(
                ErrorCode::NoAuth,
                "HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> \
                 <pass> option can be used to authenticate the client and select the RESP protocol version at the same time",
            ));
        }
        if let Some(name) = name {
            self.parts.sessions.profile_mut(client).name = name.to_vec();
        }
        match version {
            Some(3) => self.parts.sessions.edit(client).set_protocol(Protocol::Resp(RespVersion::Three)),
            Some(_) => self.return_to_resp2(client),
            None => {}
        }
        let protocol = self.parts.sessions[client].protocol();
        reply.protocol = Some(protocol);
        let (mode, role) = self.parts.placement.mode_and_role();
        reply.value(&Value::map([
            ("server", "redis".into()),
            ("version", REDIS_VERSION.into()),
            ("proto", Value::Integer(if protocol == Protocol::Resp(RespVersion::Three) { 3 } else { 2 })),
            ("id", Value::Integer(client.serial as i64)),
            ("mode", mode.into()),
            ("role", role.into()),
            ("modules", Value::Array(Vec::new())),
        ]));
        Ok(())
    }

    pub(super) fn reset(&mut self, client: ClientId, reply: &mut Replier<'_>) -> Outcome {
        self.release(client);
        let mut session = self.parts.sessions.edit(client);
        session.profile.name.clear();
        session.allow_replica_reads(false);
        session.set_user(self.parts.settings.users.anonymous());
        if session.protocol().is_sbe() {
            reply.ok();
        } else {
            session.set_protocol(Protocol::Resp(RespVersion::Two));
            reply.status("RESET");
        }
        Ok(())
    }

    /// RESP2 has no pushes, so the watches and the feed end.
    fn return_to_resp2(&mut self, client: ClientId) {
        self.end_feed(client);
        let session = &mut self.parts.sessions.edit(client);
        self.parts.tops.unwatch_all(session, &mut self.step);
        session.set_protocol(Protocol::Resp(RespVersion::Two));
    }
}
