//! Orders on a book. What an order fills depends on those before it, so its undo restores whole price levels.

use crate::cli::bench::data::Part::{self, Asks, Bids};
use crate::cli::bench::data::{LEVEL_ORDERS, ORDER_QUANTITY};
use crate::cli::bench::draw::{Draw, Step};

/// The side that an order takes from, that side's best end, and the side that it rests on.
fn sides(is_buy: bool) -> (Part, &'static str, Part) {
    if is_buy { (Asks, "MIN", Bids) } else { (Bids, "MAX", Asks) }
}

/// ZL.TAKE for a new member, with the price that an order at `rank` of `priced_as` has.
fn limit_order(draw: &Draw<'_>, is_buy: bool, priced_as: Part, rank: usize, quantity: usize) -> String {
    let (data, (opposite, end, own)) = (draw.data, sides(is_buy));
    let (price, member) = (data.score(priced_as, rank), data.member(own, draw.members() + draw.index));
    let integers = if data.kind(own).is_integer() { " INT64" } else { "" };
    let (opposite, own) = (data.key(opposite, 0), data.key(own, 0));
    format!("ZL.TAKE {opposite} {end} {price} {quantity} REST {own} {member}{integers}")
}

/// The round's `number`th order that crosses the spread. It fills one and a half resting orders.
fn crossing(draw: &Draw<'_>, number: usize) -> Option<Step> {
    let (is_buy, members) = (number.is_multiple_of(2), draw.members());
    let (opposite, earlier) = (sides(is_buy).0, number / 2);
    // A book of one order a side can fill no more than that.
    let quantity = ORDER_QUANTITY * (2 * members).min(3) / 2;
    let reached = earlier * 3 / 2..((earlier + 1) * 3).div_ceil(2);
    if earlier > 0 && reached.end > members / 2 {
        return None;
    }
    let levels =
        reached.start - reached.start % LEVEL_ORDERS..reached.end.next_multiple_of(LEVEL_ORDERS).min(members);
    let undo = draw.data.filling(draw.data.key(opposite, 0), levels);
    Some(Step::new(limit_order(draw, is_buy, opposite, members - 1, quantity)).undo(undo))
}

/// An order that joins any level of its side, and fills nothing.
fn resting(draw: &mut Draw<'_>) -> Step {
    let (rank, is_buy) = (draw.any().rank, draw.any().rank.is_multiple_of(2));
    let own = sides(is_buy).2;
    let undo =
        format!("ZREM {} {}", draw.data.key(own, 0), draw.data.member(own, draw.members() + draw.index));
    Step::new(limit_order(draw, is_buy, own, rank, ORDER_QUANTITY)).values(1).undo(undo)
}

/// The order may have been filled by now, so either reply is right.
fn cancel(draw: &Draw<'_>) -> Option<Step> {
    let rank = draw.own()?.rank;
    let side = if draw.index % 4 == 1 { Asks } else { Bids };
    let key = draw.data.key(side, 0);
    let undo = draw.data.filling(key, rank..=rank);
    Some(step!("ZREM {key} {}", draw.data.member(side, rank)).values(1).undo(undo))
}

pub fn take(draw: &mut Draw<'_>) -> Option<Step> {
    crossing(draw, draw.index)
}

/// One order in ten crosses the spread; with `cancels`, four in ten are cancels.
pub fn stream(draw: &mut Draw<'_>, cancels: bool) -> Option<Step> {
    match draw.index % 10 {
        _ if draw.index >= draw.members().div_ceil(2) => None,
        9 => crossing(draw, draw.index / 10),
        1 | 3 | 5 | 7 if cancels => cancel(draw),
        _ => Some(resting(draw)),
    }
}

pub fn levels(draw: &mut Draw<'_>) -> Option<Step> {
    let levels = draw.members().div_ceil(LEVEL_ORDERS).min(10);
    Some(step!("ZL.LEVELS {} ASC 10", draw.any().key).values(3 * levels))
}
