//! The order in which requests visit the data. Real jobs often work through a set by rank, or through what a scan
//! returns, and some structures are slow only then.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::data::{Data, ITEMS_PER_COMMAND, Part};
use super::link::Link;
use super::round::run_untimed;

/// The `COUNT` of every scan.
pub const PAGE_ITEMS: usize = 100;
/// Runs a scan command, and returns the cursor and the page as one line of words.
const SCAN_SCRIPT: &str =
    "local page = redis.call(unpack(ARGV)) return page[1] .. ' ' .. table.concat(page[2], ' ')";

/// How requests choose their members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum WorkOrder {
    /// At random
    Random,
    /// By rank, lowest first
    Rank,
    /// As the server scans the key; the scan workloads then go from page to page
    Scan,
    /// As the server scans another set, which also has the members that workloads add
    Other,
}

/// An order of work. Its items are ranks, or for strings the numbers of keys. An empty list means rank order.
#[derive(Default)]
pub struct Route {
    /// The items that were loaded.
    pub loaded: Vec<usize>,
    /// The ranks that workloads may add.
    pub added: Vec<usize>,
    /// The cursor of each page of the first key's scan.
    pub cursors: Vec<String>,
}

impl Route {
    /// Asks the server for the order of a part, which must be loaded. It borrows the first spare key.
    pub fn find(data: &Data, part: Part, link: &mut Link) -> Result<Self> {
        let (key, spare) = (data.key(part, 0).to_string(), data.key(Part::Spare, 0).to_string());
        let (len, addable) = match part {
            Part::Strings => (data.key_count(part), 0),
            _ => (data.members(), data.members().div_ceil(2)),
        };
        let name = |item| match part {
            Part::Strings => data.key(part, item).to_string(),
            _ => data.member(part, item).to_string(),
        };
        let names = || (0..len + addable).map(name).collect::<Vec<_>>();
        let (items, cursors) = match (data.shape.order, part) {
            (WorkOrder::Other, _) => {
                let names = names();
                let add = |chunk: &[String]| format!("SADD {spare} {}", chunk.join(" "));
                run_untimed(link, names.chunks(ITEMS_PER_COMMAND).map(add))?;
                let (items, _) = scan(link, &["SSCAN", &spare], &names)?;
                run_untimed(link, [format!("DEL {spare}")].into_iter())?;
                (items, Vec::new())
            }
            (WorkOrder::Scan, Part::Strings) => scan(link, &["SCAN"], &names())?,
            (WorkOrder::Scan, Part::Hashes) => scan(link, &["HSCAN", &key], &names())?,
            (WorkOrder::Scan, Part::PlainSets) => scan(link, &["SSCAN", &key], &names())?,
            (WorkOrder::Scan, _) if part.is_sorted_set() => scan(link, &["ZSCAN", &key], &names())?,
            _ => return Ok(Self::default()),
        };
        let (loaded, added) = items.into_iter().partition(|&item| item < len);
        Ok(Self { loaded, added, cursors })
    }
}

/// Runs a whole scan. Returns the indexes of `names` as they first appear in it, and each page's cursor.
fn scan(link: &mut Link, command: &[&str], names: &[String]) -> Result<(Vec<usize>, Vec<String>)> {
    let mut unseen: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let words_per_item = if matches!(command[0], "ZSCAN" | "HSCAN") { 2 } else { 1 };
    let (mut items, mut cursors, mut cursor) = (Vec::new(), Vec::new(), "0".to_owned());
    let count = PAGE_ITEMS.to_string();
    loop {
        let page = link.ask(&[&["EVAL", SCAN_SCRIPT, "0"], command, &[&cursor, "COUNT", &count]].concat())?;
        let (next, words) = page.split_once(' ').context("a page has no cursor")?;
        items.extend(words.split(' ').step_by(words_per_item).filter_map(|name| unseen.remove(name)));
        cursors.push(std::mem::replace(&mut cursor, next.to_owned()));
        if cursor == "0" {
            return Ok((items, cursors));
        }
    }
}
