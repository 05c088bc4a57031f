//! One request, decoded from either protocol.

use std::sync::LazyLock;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::Protocol;
use super::session::Session;
use crate::gateway::{self, COMMANDS, Flag, Words};
use crate::protocol::{Control, Error, ErrorCode, Request, limits};
use crate::sbe::{self, Frame, message::TEMPLATES};

/// One request as it arrived.
pub struct Call<'a> {
    pub request: Result<&'a Request<'a>, Error>,
    /// Its place in the command table.
    pub command: Option<usize>,
    /// Its words, if it came as RESP.
    pub words: Words<'a>,
    pub correlation_id: u64,
    /// If it came as SBE, the protocol for its reply, which depends on its schema version.
    pub sbe: Option<Protocol>,
    /// Its length on the wire.
    pub bytes: usize,
}

impl Call<'_> {
    /// Whether its command has a flag. That is known even if its arguments are bad.
    pub fn has_flag(&self, flag: Flag) -> bool {
        self.command.is_some_and(|command| COMMANDS[command].flags.contains(&flag))
    }

    /// An empty inline request, which gets no reply.
    #[inline(always)]
    pub fn is_blank_line(&self, is_sbe: bool) -> bool {
        self.words.is_empty()
            && !is_sbe
            && matches!(&self.request, Err(error) if error.code == ErrorCode::UnknownCommand)
    }
}

/// Adds the request that `input` starts with to `calls`, and returns its length; `None` until all of it is there.
#[inline(always)]
pub fn decode_call<'a>(
    session: &mut Session,
    input: &'a [u8],
    scratch: &'a Bump,
    calls: &mut BumpVec<'a, Call<'a>>,
) -> Option<usize> {
    let decoded = match session.protocol() {
        Protocol::Sbe | Protocol::SbeVersion1 => sbe_call(session, input, scratch, calls),
        Protocol::Resp(_) => resp_call(session, input, scratch, calls),
    };
    let bytes = decoded.unwrap_or_else(|error| {
        let bytes = input.len();
        calls.push(Call {
            request: Err(error),
            command: None,
            words: &[],
            correlation_id: 0,
            sbe: None,
            bytes,
        });
        Some(bytes)
    })?;
    if bytes > limits::KEY.max
        && let Some(call) = calls.last_mut()
        && let Ok(Err(error)) = call.request.as_ref().map(|request| request.check_sizes())
    {
        call.request = Err(error);
    }
    Some(bytes)
}

#[inline(always)]
fn resp_call<'a>(
    session: &mut Session,
    input: &'a [u8],
    scratch: &'a Bump,
    calls: &mut BumpVec<'a, Call<'a>>,
) -> Result<Option<usize>, Error> {
    let is_authenticated = session.is_authenticated();
    let Some((words, bytes)) = session.scanner().scan(input, is_authenticated, scratch)? else {
        return Ok(None);
    };
    let (command, request) = gateway::parse(words, scratch);
    calls.push(Call { request, command, words, correlation_id: 0, sbe: None, bytes });
    Ok(Some(bytes))
}

#[inline(always)]
fn sbe_call<'a>(
    session: &mut Session,
    input: &'a [u8],
    scratch: &'a Bump,
    calls: &mut BumpVec<'a, Call<'a>>,
) -> Result<Option<usize>, Error> {
    let limit = if session.is_authenticated() { &limits::REQUEST } else { &limits::UNAUTHENTICATED_REQUEST };
    let Some(frame) = Frame::parse(input, limit)? else { return Ok(None) };
    session.set_schema_version(frame.version());
    let (request, bytes) = (sbe::decode_request(&frame, scratch), frame.bytes().len());
    let command = command_of(frame.template_id(), &request);
    let sbe = Some(if frame.version() > 1 { Protocol::Sbe } else { Protocol::SbeVersion1 });
    calls.push(Call { request, command, words: &[], correlation_id: frame.correlation_id(), sbe, bytes });
    Ok(Some(bytes))
}

/// The command that a message counts as.
#[inline]
fn command_of(template_id: u16, request: &Result<&Request<'_>, Error>) -> Option<usize> {
    static BY_TEMPLATE: LazyLock<Vec<Option<usize>>> = LazyLock::new(|| {
        let name_of = |id| sbe::message::template(id).map_or("", |template| template.command);
        let last_id =
            TEMPLATES.iter().filter(|template| template.command != "reply").map(|template| template.id).max();
        (0..=last_id.unwrap_or(0)).map(|id| gateway::find_command(name_of(id).as_bytes())).collect()
    });
    match request {
        Ok(Request::Control(Control::Operate { topic, .. })) => {
            gateway::find_command(topic.command().as_bytes())
        }
        _ => *BY_TEMPLATE.get(usize::from(template_id))?,
    }
}
