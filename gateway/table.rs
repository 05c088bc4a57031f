//! All commands in one table, and finding one by its name.

use super::Command;
use super::commands::{
    book, combine, control, expiry, hashes, keys, lists, moves, plain_sets, pop, range, sorted_sets, streams,
    strings,
};
use super::keyword::is_keyword;

const SLOTS: usize = 2048;

/// An open-addressed table of places in [`COMMANDS`].
static BY_NAME: [u16; SLOTS] = {
    let (mut slots, mut index) = ([u16::MAX; SLOTS], 0);
    while index < COMMANDS.len() {
        let mut slot = first_slot(COMMANDS[index].name.as_bytes());
        while slots[slot] != u16::MAX {
            slot = (slot + 1) % SLOTS;
        }
        slots[slot] = index as u16;
        index += 1;
    }
    slots
};

/// Hashes a few of a name's letters, ignoring their case.
#[inline]
const fn first_slot(name: &[u8]) -> usize {
    let [first, second, .., last] = *name else { return 0 };
    let letters = u32::from_le_bytes([first, second, name[name.len() / 2], last]) | 0x2020_2020;
    (letters.wrapping_add(name.len() as u32).wrapping_mul(0x9e37_79b1) >> 21) as usize
}

/// A command's place in [`COMMANDS`], by its name in any case.
#[inline(always)]
pub fn find_command(name: &[u8]) -> Option<usize> {
    let mut slot = first_slot(name);
    loop {
        let index = usize::from(BY_NAME[slot]);
        if is_keyword(name, COMMANDS.get(index)?.name) {
            return Some(index);
        }
        slot = (slot + 1) % SLOTS;
    }
}

/// Each file of `commands` lists its own.
const LISTS: &[&[Command]] = &[
    sorted_sets::COMMANDS,
    range::COMMANDS,
    pop::COMMANDS,
    book::COMMANDS,
    moves::COMMANDS,
    expiry::COMMANDS,
    combine::COMMANDS,
    keys::COMMANDS,
    strings::COMMANDS,
    hashes::COMMANDS,
    plain_sets::COMMANDS,
    lists::COMMANDS,
    streams::COMMANDS,
    control::COMMANDS,
];

const COUNT: usize = {
    let (mut count, mut list) = (0, 0);
    while list < LISTS.len() {
        (count, list) = (count + LISTS[list].len(), list + 1);
    }
    assert!(count < SLOTS / 4, "the table stays sparse");
    count
};

/// Every command.
pub static COMMANDS: &[Command] = &{
    let (mut all, mut count, mut list) = ([LISTS[0][0]; COUNT], 0, 0);
    while list < LISTS.len() {
        let mut rest = LISTS[list];
        while let [first, others @ ..] = rest {
            (all[count], rest) = (*first, others);
            count += 1;
        }
        list += 1;
    }
    all
};
