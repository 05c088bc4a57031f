//! How a member is written in a cell, so that it reads back exactly and no spreadsheet runs it.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Spaces;
use crate::cli::transfer::quoted;

const ENCODED: &str = "'base64:";

/// Whether a cell is what spreadsheets call the row of sums.
pub fn is_total(cell: &str) -> bool {
    let label = cell.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "total result", "sum", "average"]
        .iter()
        .any(|name| label.eq_ignore_ascii_case(name))
}

/// Leading apostrophes are ignored here, so that the members `=1` and `'=1` are escaped to different cells.
fn needs_apostrophe(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || is_total(text)
}

pub fn to_cell(member: &[u8]) -> Cow<'_, str> {
    let is_plain = |text: &&str| {
        !text.is_empty()
            && text.trim() == *text
            && !text.contains(char::is_control)
            && !text.starts_with(ENCODED)
    };
    match str::from_utf8(member).ok().filter(is_plain) {
        Some(text) if needs_apostrophe(text) => format!("'{text}").into(),
        Some(text) => text.into(),
        None => format!("{ENCODED}{}", BASE64_STANDARD.encode(member)).into(),
    }
}

pub fn from_cell(cell: &str, spaces: Option<Spaces>) -> Result<Cow<'_, [u8]>> {
    let text = match spaces {
        Some(Spaces::Keep) => cell,
        _ if cell.starts_with(' ') && cell.trim_start().starts_with('"') => {
            bail!("the member starts with a space and a quote")
        }
        Some(Spaces::Trim) => cell.trim(),
        None if cell.trim() == cell || cell.trim().is_empty() => cell.trim(),
        None => bail!(
            "the member {} has spaces around it: add --spaces trim or --spaces keep",
            quoted(cell.as_bytes())
        ),
    };
    ensure!(!text.is_empty(), "the member is missing");
    if let Some(encoded) = text.strip_prefix(ENCODED) {
        return Ok(BASE64_STANDARD.decode(encoded).context("the member is not valid base64")?.into());
    }
    Ok(text.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(text).as_bytes().into())
}
