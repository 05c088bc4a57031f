//! Requests that change sets.

use super::read::By;
use crate::cli::bench::data::Part;
use crate::cli::bench::draw::{At, Draw, Run, Step};

pub fn rescore(draw: &mut Draw<'_>) -> Option<Step> {
    let (run, score) = (draw.any_run(1), draw.any().score + 1.0);
    Some(step!("ZADD {} {score} {}", run.key, run.low.member).integer(0).undo(draw.restore(run)))
}

pub fn insert(At { key, member, score, .. }: At<'_>) -> Step {
    step!("ZADD {key} {score} {member}").integer(1).undo(format!("ZREM {key} {member}"))
}

pub fn zincrby(draw: &mut Draw<'_>) -> Option<Step> {
    let run = draw.any_run(1);
    Some(step!("ZINCRBY {} 1000 {}", run.key, run.low.member).values(1).undo(draw.restore(run)))
}

pub fn zrem(draw: &mut Draw<'_>) -> Option<Step> {
    let run = draw.own_run(1)?;
    Some(step!("ZREM {} {}", run.key, run.low.member).integer(1).undo(draw.restore(run)))
}

pub fn remove_ranks(draw: &mut Draw<'_>) -> Option<Step> {
    let run = draw.end_run(10, false)?;
    Some(step!("ZREMRANGEBYRANK {} 0 {}", run.key, run.len - 1).integer(run.len).undo(draw.restore(run)))
}

pub fn remove_range(draw: &mut Draw<'_>, command: &str, by: By) -> Option<Step> {
    let run @ Run { key, len, low, high } = draw.own_run(10)?;
    Some(step!("{command} {key} {} {}", by.bound(low), by.bound(high)).integer(len).undo(draw.restore(run)))
}

/// `template` has KEY and LEN to fill in; its reply has `leading` values before the entries.
pub fn pop(draw: &mut Draw<'_>, template: &str, len: usize, leading: usize) -> Option<Step> {
    let run = draw.end_run(len, template.contains("MAX"))?;
    let command = template.replace("LEN", &run.len.to_string()).replace("KEY", &run.key.to_string());
    Some(Step::new(command).values(leading + 2 * run.len).undo(draw.restore(run)))
}

pub fn lease(draw: &mut Draw<'_>) -> Option<Step> {
    let run = draw.end_run(1, false)?;
    Some(step!("ZL.LEASE {} 90000000", run.key).values(3).undo(draw.restore(run)))
}

/// A move from `key` to its spare, of one entry.
fn move_to_spare(command: &str, At { key, .. }: At<'_>, choice: &str) -> Step {
    let spare = key.beside(Part::Spare);
    step!("{command} {key} {spare} {choice}").values(2).undo(format!("ZMOVE {spare} {key} MIN"))
}

pub fn move_first(draw: &mut Draw<'_>, command: &str, choice: &str) -> Option<Step> {
    draw.end_run(1, false).map(|run| move_to_spare(command, run.low, choice))
}

pub fn move_member(draw: &mut Draw<'_>) -> Option<Step> {
    draw.own().map(|at| move_to_spare("ZMOVEMEMBER", at, &format!("MEMBERS 1 {}", at.member)))
}

pub fn expire(draw: &mut Draw<'_>, command: &str, time: u64) -> Option<Step> {
    let run = draw.any_run(1);
    let At { key, member, .. } = run.low;
    let undo = match draw.data.shape.expiring_members {
        true => draw.restore(run),
        false => format!("ZPERSIST {key} MEMBERS 1 {member}"),
    };
    Some(step!("{command} {key} {time} MEMBERS 1 {member}").integer(1).undo(undo))
}

pub fn read_expiry(draw: &mut Draw<'_>, command: &str) -> Option<Step> {
    let At { key, member, .. } = draw.any();
    let step = step!("{command} {key} MEMBERS 1 {member}").values(1);
    Some(if draw.data.shape.expiring_members { step } else { step.score(-1.0) })
}

pub fn persist(draw: &mut Draw<'_>) -> Option<Step> {
    let run = draw.own_run(1)?;
    let step = step!("ZPERSIST {} MEMBERS 1 {}", run.key, run.low.member).values(1);
    Some(if draw.data.shape.expiring_members { step.undo(draw.restore(run)) } else { step.score(-1.0) })
}

pub fn zrangestore(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, len, low, high } = draw.any_run(1000);
    let spare = key.beside(Part::Spare);
    Some(
        step!("ZRANGESTORE {spare} {key} {} {}", low.rank, high.rank)
            .integer(len)
            .undo(format!("DEL {spare}")),
    )
}

pub fn window(draw: &mut Draw<'_>) -> Option<Step> {
    let (key, now) = (draw.any().key, draw.index);
    let member = draw.at(key, now).member;
    Some(step!("GOBLIN.ZWINDOW {key} {now} 60 100 {member}").values(1).undo(format!("DEL {key}")))
}

/// Each new member is among the best, and so evicts the worst.
pub fn add_capped(draw: &mut Draw<'_>) -> Option<Step> {
    let (At { key, member, score, .. }, evicted) = (draw.new_member()?, draw.end_run(1, false)?.low);
    let (cap, worst) = (draw.members(), format!("{} {}", evicted.score, evicted.member));
    let undo = format!("ZL.ADDCAPPED {key} LOWEST {cap} {worst}");
    Some(step!("ZL.ADDCAPPED {key} HIGHEST {cap} {score} {member}").values(2).undo(undo))
}
