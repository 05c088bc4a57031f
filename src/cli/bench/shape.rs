//! The flags that say what the data looks like.

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;

use super::route::WorkOrder;
use crate::cli::kind::KindName;

/// A member has up to this many base-64 digits, and the rest is padding.
pub const MAX_DIGITS: usize = 10;

/// What the scores look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scores {
    /// Distinct integers
    Integers,
    /// Distinct doubles that use all their digits
    Doubles,
    /// All the same, with members that differ only at their ends
    Tied,
}

/// What the data looks like.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Shape {
    /// The members, elements, entries or fields of each key
    #[arg(long, env = "ZEDLINE_MEMBERS", value_name = "N", default_value_t = 100_000)]
    pub(super) members: usize,
    /// The number of keys of each type; there are as many strings as the larger of this and --members
    #[arg(long, env = "ZEDLINE_KEYS", value_name = "N", default_value_t = 1)]
    pub(super) keys: usize,
    /// The length of each member, field and value
    #[arg(long, env = "ZEDLINE_MEMBER_BYTES", value_name = "N", default_value_t = 16)]
    pub(super) member_bytes: usize,
    /// Make members, fields and values integers of about ten digits, whatever --member-bytes says
    #[arg(long, env = "ZEDLINE_NUMERIC", value_parser = BoolishValueParser::new())]
    pub(super) numeric: bool,
    /// The scores; workloads that select by score or by member get the kind that they need
    #[arg(long, env = "ZEDLINE_SCORES", value_enum, default_value_t = Scores::Integers)]
    pub(super) scores: Scores,
    /// The kind of the sets; lexical ranges get an ordinary one, and a book's sides are always FIFO
    #[arg(long, env = "ZEDLINE_KIND", value_enum, default_value_t = KindName::Ordinary)]
    pub(super) kind: KindName,
    /// Give every entry of a sorted set a value
    #[arg(long, env = "ZEDLINE_VALUES", value_parser = BoolishValueParser::new())]
    pub(super) values: bool,
    /// Give every entry of a sorted set an expiry, about a day away
    #[arg(long, env = "ZEDLINE_EXPIRING_MEMBERS", value_parser = BoolishValueParser::new())]
    pub(super) expiring_members: bool,
    /// The order in which requests visit the members
    #[arg(long, env = "ZEDLINE_ORDER", value_enum, default_value_t = WorkOrder::Random)]
    pub(super) order: WorkOrder,
    /// Aim nine requests in ten at one of 16 members
    #[arg(long, env = "ZEDLINE_HOT", value_parser = BoolishValueParser::new())]
    pub(super) hot: bool,
    /// Give every key an expiry, a day or two away
    #[arg(long, env = "ZEDLINE_EXPIRING", value_parser = BoolishValueParser::new())]
    pub(super) expiring: bool,
}

impl Shape {
    pub(super) fn digits(&self) -> usize {
        self.member_bytes.min(MAX_DIGITS)
    }

    /// Refuses sizes that are out of range, and flags that do not go together.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.members > 0 && self.keys > 0, "--members and --keys must be at least 1");
        ensure!(self.members.saturating_mul(self.keys) <= 1 << 30, "the limit is 2^30 members in all");
        ensure!((4..=1 << 20).contains(&self.member_bytes), "--member-bytes must be from 4 to 1048576");
        // Workloads add members of their own.
        ensure!(
            4 * self.members as u64 <= 1 << (6 * self.digits()),
            "so many members need a larger --member-bytes"
        );
        let kind = self.kind.kind();
        ensure!(
            !kind.is_integer() || self.scores != Scores::Doubles,
            "an int64 set cannot have --scores doubles"
        );
        // Undoing a round would change the order of ties, and with it the replies.
        ensure!(kind.fifo().is_none() || self.scores != Scores::Tied, "a fifo set cannot have --scores tied");
        ensure!(!self.hot || self.order == WorkOrder::Random, "--hot needs --order random");
        Ok(())
    }
}
