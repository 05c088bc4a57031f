//! Fetches a snapshot of one moment from a server.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use super::summary::progress_bar;
use super::unexpected;
use crate::client::Client;
use crate::protocol::{Control, ErrorCode, Request};
use crate::sbe::Response;

/// How many requests for parts are pipelined, to hide the round trips.
const WINDOW_PARTS: u64 = 32;

/// Writes a snapshot of all the server's data, or of one key, to `file`.
pub fn download(client: &mut Client, key: Option<&[u8]>, mut file: &File) -> Result<()> {
    let request = key.map_or(Control::ExportAll, |key| Control::ExportKey { key });
    let size = match client.call(&Request::Control(request)) {
        Ok(Response::Integer(size)) => u64::try_from(size.value).map_err(|_| unexpected())?,
        Ok(_) => bail!(unexpected()),
        Err(error) if error.code() == Some(ErrorCode::UnknownCommand) => {
            bail!("the server is older than this program: upgrade it, or export with its own release")
        }
        Err(error) => bail!(error),
    };
    let progress = progress_bar("Fetching", size, "{bytes}/{total_bytes}");
    // The first part tells how many there are.
    let (mut parts, mut asked, mut received, mut missing_bytes) = (1, 0, 0, size);
    while received < parts {
        while asked < parts.min(received + WINDOW_PARTS) {
            client.send(&Request::Control(Control::ExportPart))?;
            asked += 1;
        }
        let Response::Bytes(part) = client.receive().context("the transfer broke off")? else {
            bail!(unexpected())
        };
        let part_bytes = part.value.len() as u64;
        ensure!((1..=missing_bytes).contains(&part_bytes), unexpected());
        if received == 0 {
            parts = size.div_ceil(part_bytes);
        }
        file.write_all(part.value)?;
        (received, missing_bytes) = (received + 1, missing_bytes - part_bytes);
        progress.inc(part_bytes);
    }
    ensure!(missing_bytes == 0, unexpected());
    Ok(())
}
