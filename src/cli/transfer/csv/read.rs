//! Checks every row of a file, and then reads its entries.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use xxhash_rust::xxh3::xxh3_128;

use super::layout::{Columns, EITHER_COLUMN, Layout};
use super::rows::{Row, at, line};
use super::{Hints, member, number};
use crate::cli::transfer::source::Source;
use crate::cli::transfer::{Extras, Item, Key, Sink, Tally, quoted};
use crate::dump::is_live;
use crate::protocol::{SetKind, limits};
use crate::zset;

/// A file whose rows have all been validated.
pub struct Sheet<'a> {
    source: &'a Source,
    layout: Layout,
    now_ms: i64,
    /// How many members have not expired by `now_ms`.
    pub entries: u64,
    pub expired: Tally,
    /// The first row with a line break in a cell.
    tall_row: Option<u64>,
}

impl<'a> Sheet<'a> {
    pub fn check(source: &'a Source, hints: &Hints, now_ms: i64) -> Result<Self> {
        let layout = Layout::detect(source, hints)?;
        let sheet = Self { source, layout, now_ms, entries: 0, expired: Tally::default(), tall_row: None };
        let (mut entries, mut expired) = (0, Tally::default());
        let (mut members, mut total_row, mut tall_row) = (Vec::new(), None, None);
        sheet.for_each("Checking", |row, entry| {
            total_row = member::is_total(row.cell(sheet.layout.columns.member)).then_some(row.offset);
            tall_row = tall_row.or(has_line_break(row.cells.as_slice()).then_some(row.offset));
            if is_live(entry.columns.expiry_ms, now_ms) {
                entries += 1
            } else {
                expired.add(entry.member)
            }
            let digest = xxh3_128(entry.member);
            members.push(([(digest >> 64) as u64, digest as u64], row.offset));
            Ok(())
        })?;
        ensure!(!members.is_empty(), "the file has no rows below its header");
        ensure!(entries > 0, "all of the file's members have expired");
        if let Some(offset) = total_row {
            bail!(at(
                source,
                offset,
                "the last row looks like a total: remove it, or start a real member with an apostrophe"
            ));
        }
        members.sort_unstable();
        let repeats = members.array_windows().filter(|[first, second]| first.0 == second.0);
        if let Some((second, first)) = repeats.map(|[first, second]| (second.1, first.1)).min() {
            let advice = match sheet.layout.columns {
                Columns { value: None, .. } => "",
                Columns { member, score, .. } if member == score => {
                    ": samples at the same time need a column of ids"
                }
                _ => ": if the members are in another column, name it with --member-column",
            };
            bail!(at(
                source,
                second,
                format_args!("the member is on line {} too{advice}", line(source, first))
            ));
        }
        Ok(Self { entries, expired, tall_row, ..sheet })
    }

    pub fn extras(&self) -> Extras {
        let Layout { kind, columns, .. } = &self.layout;
        Extras {
            set_kind: *kind,
            has_values: columns.value.is_some(),
            has_expiries: columns.expiry.is_some(),
        }
    }

    pub fn emit(&self, key: Key<'_>, sink: &mut dyn Sink) -> Result<()> {
        sink.begin(key, self.entries)?;
        self.for_each("Importing", |_, entry| {
            if is_live(entry.columns.expiry_ms, self.now_ms) { sink.item(Item::Entry(entry)) } else { Ok(()) }
        })?;
        sink.end()
    }

    /// How the file was understood.
    pub fn describe(&self) -> String {
        let Layout { table, columns, kind, .. } = &self.layout;
        let label = |column: usize| match &table.header {
            Some(header) => quoted(header.cell(column).trim().as_bytes()),
            None => (column + 1).to_string(),
        };
        let mut text = format!("members from column {}", label(columns.member));
        for (what, column) in
            [("scores", Some(columns.score)), ("values", columns.value), ("expiries", columns.expiry)]
        {
            text.extend(column.map(|column| format!(", {what} from column {}", label(column))));
        }
        if *kind != SetKind::Ordinary {
            text += &format!("; the set is {}", kind.name());
        }
        if let Some(header) = table.header.as_ref().filter(|_| table.notes > 0) {
            text +=
                &format!("; left out what is above the header at line {}", line(self.source, header.offset));
        }
        if let Some(offset) = self.tall_row {
            text += &format!(
                "; the row at line {} is the first that spans several lines",
                line(self.source, offset)
            );
        }
        text
    }

    fn for_each(
        &self,
        activity: &'static str,
        mut visit: impl FnMut(&Row, zset::Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.layout.table.entries(self.source, self.source.reader_showing(activity))?;
        while let Some(row) = rows.next()? {
            let (member, columns) = self.parse(row).map_err(|error| match row.padded_quote() {
                Some(cause) => at(self.source, row.offset, cause),
                None => at(self.source, row.offset, error),
            })?;
            visit(row, zset::Row { member: &member, columns })?;
        }
        Ok(())
    }

    fn parse<'r>(&self, row: &'r Row) -> Result<(Cow<'r, [u8]>, zset::Columns)> {
        let Layout { columns, kind, mark, .. } = &self.layout;
        let Columns { member, score, value, expiry, has_others, is_reversed_by_guess } = *columns;
        let is_stray =
            |&column: &usize| column >= self.layout.table.width || !(has_others || columns.takes(column));
        if let Some(column) = row.filled().find(is_stray) {
            bail!("column {} is filled, but not in the table's first row", column + 1);
        }
        let (member, score) = (row.cell(member), row.cell(score));
        let columns = zset::Columns {
            score: if kind.is_integer() {
                number::integer_score(score, *mark)?
            } else {
                number::score(score, *mark)?
            },
            value: value.map_or(Ok(0.0), |column| number::value(row.cell(column), *mark))?,
            expiry_ms: expiry.map_or(Ok(None), |column| number::expiry_ms(row.cell(column)))?,
        };
        ensure!(!(is_reversed_by_guess && number::is_number(member)), EITHER_COLUMN);
        ensure!(
            !self.holds_rows(member),
            "the member runs on over what look like rows: look for a stray quote"
        );
        let member = member::from_cell(member, self.layout.spaces)?;
        ensure!(member.len() <= limits::VALUE.max, limits::VALUE.error().text);
        Ok((member, columns))
    }

    /// Detects two stray quotes, which turn all the rows between them into one well-formed cell.
    fn holds_rows(&self, member: &str) -> bool {
        let ends_cell = ['\r', '\n', char::from(self.layout.table.delimiter as u8)];
        has_line_break(member)
            && member.contains(ends_cell[2])
            && member.split(ends_cell).any(number::is_number)
    }
}

fn has_line_break(text: &str) -> bool {
    text.bytes().any(|byte| byte == b'\r' || byte == b'\n')
}
