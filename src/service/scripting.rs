//! EVAL and SCRIPT.

use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Service};
use crate::protocol::{Error, Eval};

#[derive(Default)]
pub struct Scripts {}

impl Service {
    pub(super) fn eval(
        &mut self,
        _session: &mut Session,
        _eval: &Eval<'_>,
        _reply: &mut Replier<'_>,
    ) -> Outcome {
        Err(Error::invalid("this build does not run scripts"))
    }

    pub(super) fn manage_scripts(&mut self, _arguments: &[&[u8]], _reply: &mut Replier<'_>) -> Outcome {
        Err(Error::invalid("this build does not run scripts"))
    }
}
