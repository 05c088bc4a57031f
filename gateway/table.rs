//! All commands in one table, and finding one by its name.

use super::Command;
use super::commands::{book, combine, control, expiry, keys, moves, pop, range, sets, values};
use super::keyword::is_keyword;

const SLOTS: usize = 1024;

/// An open-addressed table of places in [`COMMANDS`].
static BY_NAME: [u8; SLOTS] = {
    let (mut slots, mut index) = ([u8::MAX; SLOTS], 0);
    while index < COMMANDS.len() {
        let mut slot = first_slot(COMMANDS[index].name.as_bytes());
        while slots[slot] != u8::MAX {
            slot = (slot + 1) % SLOTS;
        }
        slots[slot] = index as u8;
        index += 1;
    }
    slots
};

/// Hashes a few of a name's letters, ignoring their case.
#[inline]
const fn first_slot(name: &[u8]) -> usize {
    let [first, second, .., last] = *name else { return 0 };
    let letters = u32::from_le_bytes([first, second, name[name.len() / 2], last]) | 0x2020_2020;
    (letters.wrapping_add(name.len() as u32).wrapping_mul(0x9e37_79b1) >> 22) as usize
}

/// A command's place in [`COMMANDS`], by its name in any case.
#[inline]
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
const LISTS: [&[Command]; 10] = [
    sets::COMMANDS,
    range::COMMANDS,
    pop::COMMANDS,
    book::COMMANDS,
    moves::COMMANDS,
    expiry::COMMANDS,
    combine::COMMANDS,
    keys::COMMANDS,
    values::COMMANDS,
    control::COMMANDS,
];

const COUNT: usize = {
    let (mut count, mut list) = (0, 0);
    while list < LISTS.len() {
        (count, list) = (count + LISTS[list].len(), list + 1);
    }
    assert!(count < u8::MAX as usize, "a place in the table takes one byte");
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
