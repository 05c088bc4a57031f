//! Prometheus metrics and the health check.

use std::rc::Rc;

use anyhow::Result;

use super::Shared;

#[derive(Clone, Debug, clap::Args)]
pub struct MetricsOptions {}

pub fn listen(_options: &MetricsOptions, _shared: &Rc<Shared>) -> Result<()> {
    Ok(())
}
