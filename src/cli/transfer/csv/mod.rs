//! One sorted set as a row for each member. Where a file can be read in two ways, it is refused.

mod extras;
mod header;
mod layout;
mod member;
mod number;
mod quotes;
mod read;
mod rows;
mod sample;
mod write;

pub(super) use read::Sheet;
pub(super) use write::Writer;

/// What the user says about a file. The rest is worked out from the file.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "CSV")]
pub struct Hints {
    /// The character between the columns [default: detected]
    #[arg(long, env = "ZEDLINE_DELIMITER")]
    delimiter: Option<Delimiter>,
    /// Whether the file has a header row [default: detected]
    #[arg(long, env = "ZEDLINE_HEADER", value_name = "yes|no", hide_possible_values = true)]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    header: Option<bool>,
    /// The column of members, by its name or its number from 1
    #[arg(long, env = "ZEDLINE_MEMBER_COLUMN", value_name = "COLUMN")]
    member_column: Option<String>,
    /// The column of scores, by its name or its number from 1
    #[arg(long, env = "ZEDLINE_SCORE_COLUMN", value_name = "COLUMN")]
    score_column: Option<String>,
    /// The column of values, such as quantities or samples, by its name or its number from 1
    #[arg(long, env = "ZEDLINE_VALUE_COLUMN", value_name = "COLUMN")]
    value_column: Option<String>,
    /// The kind of set: int64 keeps integer scores exact, and fifo keeps ties in the order of the rows
    #[arg(long, env = "ZEDLINE_KIND", ignore_case = true)]
    kind: Option<crate::cli::kind::KindName>,
    /// The decimal mark of the scores and values [default: detected]
    #[arg(long, env = "ZEDLINE_DECIMAL", value_name = "MARK")]
    decimal: Option<Mark>,
    /// What to do with spaces at either end of a member
    #[arg(long, env = "ZEDLINE_SPACES", value_name = "ACTION")]
    spaces: Option<Spaces>,
}

impl Hints {
    pub(super) fn asks_for_extras(&self) -> bool {
        self.kind.is_some() || self.value_column.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[repr(u8)]
enum Delimiter {
    #[value(alias = ",")]
    Comma = b',',
    #[value(alias = ";")]
    Semicolon = b';',
    #[value(aliases = ["\t", "\\t"])]
    Tab = b'\t',
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Spaces {
    Trim,
    Keep,
}
