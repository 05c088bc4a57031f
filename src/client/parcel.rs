//! Encoded requests that are not tied to a connection.

use std::ops::Range;

use super::answer::Answer;
use super::connection::encode;
use super::flags::RequestFlags;
use super::{Pipeline, Result};
use crate::protocol::limits::SizeLimit;
use crate::protocol::{Control, Request};
use crate::sbe::frame_length;

/// The frame of the reply to each request. One that never came, as in a transaction that did not run, is empty.
pub type ReplyFrames = Vec<Vec<u8>>;

/// How some requests belong together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    Single,
    #[default]
    Pipeline,
    /// The last is `Exec`. The `Multi` before them is added as they are sent.
    Transaction,
}

#[derive(Clone, Default)]
pub struct Parcel {
    pub frames: Vec<u8>,
    pub form: Form,
    pub flags: RequestFlags,
}

impl Parcel {
    pub fn of_request<A: Answer>(request: &Request<'_>) -> Result<Self> {
        // Enough for most requests, so that encoding allocates once.
        let mut frames = Vec::with_capacity(128);
        encode::<A>(request, 0, &mut frames)?;
        Ok(Self { frames, form: Form::Single, flags: RequestFlags::of(request) })
    }

    pub fn of_pipeline(pipeline: &Pipeline) -> Result<Self> {
        Ok(Self { frames: pipeline.frames()?.to_vec(), form: Form::Pipeline, flags: pipeline.flags() })
    }

    pub fn of_transaction(pipeline: &Pipeline) -> Result<Self> {
        let flags = pipeline.atomic_flags()?;
        let mut frames = pipeline.frames()?.to_vec();
        encode::<()>(&Request::Control(Control::Exec), 0, &mut frames)?;
        Ok(Self { frames, form: Form::Transaction, flags })
    }
}

/// Where each frame is, among whole ones that this client has encoded.
pub fn frame_ranges(frames: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end += frame_length(&frames[start..], &SizeLimit::NONE).expect("this client encoded it")?;
        Some(start..end)
    })
}
