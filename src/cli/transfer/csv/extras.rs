//! The header names for a set's kind, values and members' expiries. They start with `zl.`, so that an ordinary
//! file does not have them by accident.

use anyhow::{Result, anyhow};
use clap::ValueEnum;

use crate::cli::kind::KindName;
use crate::cli::transfer::{Extras, quoted};
use crate::protocol::SetKind;

/// The kind's name follows this prefix.
const SCORE_PREFIX: &str = "zl.score:";
pub const VALUE: &str = "zl.value";
pub const EXPIRY: &str = "zl.expiry_ms";

/// The header of an export.
pub fn header(extras: Extras) -> Vec<String> {
    let mut cells = vec!["member".to_owned(), "score".to_owned()];
    if extras != Extras::default() {
        let name = KindName::value_variants().iter().find(|name| name.kind() == extras.set_kind);
        let name = name.and_then(KindName::to_possible_value).expect("every kind has a name");
        cells[1] = format!("{SCORE_PREFIX}{}", name.get_name());
    }
    cells.extend(extras.has_values.then(|| VALUE.to_owned()));
    cells.extend(extras.has_expiries.then(|| EXPIRY.to_owned()));
    cells
}

/// Whether a header's cell names the scores and their kind.
pub fn states_kind(cell: &str) -> bool {
    kind_name(cell).is_some()
}

fn kind_name(cell: &str) -> Option<&str> {
    let (prefix, name) = cell.trim().split_at_checked(SCORE_PREFIX.len())?;
    prefix.eq_ignore_ascii_case(SCORE_PREFIX).then_some(name)
}

/// The kind that the header's cell above the scores states, or else the ordinary one.
pub fn kind_in(cell: &str) -> Result<SetKind> {
    let Some(name) = kind_name(cell) else { return Ok(SetKind::Ordinary) };
    let unknown = |_| anyhow!("{} is not a kind of set: add --kind", quoted(name.as_bytes()));
    KindName::from_str(name, true).map(KindName::kind).map_err(unknown)
}
