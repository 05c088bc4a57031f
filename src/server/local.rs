//! The Unix socket.

use std::rc::Rc;

use anyhow::Result;

use super::Shared;

#[derive(Clone, Debug, clap::Args)]
pub struct LocalOptions {}

pub fn listen(_options: &LocalOptions, _shared: &Rc<Shared>) -> Result<()> {
    Ok(())
}
