//! Judges what clients saw against the data at the end.
//!
//! Each write adds a member of its own and draws the next number from a counter, in one transaction; each
//! read looks at the counter. Two primaries at once would give out a number twice or out of order.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Answered {
    pub node: usize,
    pub sent: Instant,
    pub received: Instant,
    pub counter: u64,
    /// `None` for a read.
    pub member: Option<String>,
}

#[derive(Default)]
pub struct History {
    pub answered: Vec<Answered>,
    /// The members of writes that got an error.
    pub refused: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Data {
    pub counter: u64,
    pub members: BTreeSet<String>,
}

impl History {
    pub fn writes(&self) -> impl Iterator<Item = &Answered> {
        self.answered.iter().filter(|call| call.member.is_some())
    }

    pub fn check(&self, data: &Data) -> Result<(), String> {
        let lost =
            self.writes().flat_map(|write| &write.member).filter(|member| !data.members.contains(*member));
        if let lost @ 1.. = lost.count() {
            return Err(format!("lost {lost} acknowledged writes"));
        }
        if let Some(member) = self.refused.iter().find(|member| data.members.contains(*member)) {
            return Err(format!("the refused write {member} took place"));
        }
        if data.counter != data.members.len() as u64 {
            return Err(format!(
                "torn transactions: {} counted for {} members",
                data.counter,
                data.members.len()
            ));
        }
        let mut numbers = HashSet::new();
        if let Some(write) = self.writes().find(|write| !numbers.insert(write.counter)) {
            return Err(format!("node {} gave out {} a second time", write.node, write.counter));
        }
        self.check_order(data.counter)
    }

    /// No call sees less than one that was answered before it was sent, or more than lasted.
    fn check_order(&self, final_counter: u64) -> Result<(), String> {
        let (mut by_sent, mut by_received) = (Vec::from_iter(&self.answered), Vec::from_iter(&self.answered));
        by_sent.sort_by_key(|call| call.sent);
        by_received.sort_by_key(|call| call.received);
        let (mut answered, mut known) = (by_received.into_iter().peekable(), 0);
        for call in by_sent {
            while let Some(earlier) = answered.next_if(|earlier| earlier.received < call.sent) {
                known = known.max(earlier.counter);
            }
            if !(known + u64::from(call.member.is_some())..=final_counter).contains(&call.counter) {
                return Err(format!("out of order: {call:?} after {known} was known, of {final_counter}"));
            }
        }
        Ok(())
    }
}

#[test]
fn the_checker_finds_each_kind_of_fault() {
    let start = Instant::now();
    let verdict = |calls: &[(u64, Option<&str>)], refused: &[&str]| {
        let at = |step: usize| start + std::time::Duration::from_millis(step as u64);
        let call = |(turn, &(counter, member)): (usize, &(u64, Option<&str>))| Answered {
            node: 0,
            sent: at(2 * turn),
            received: at(2 * turn + 1),
            counter,
            member: member.map(String::from),
        };
        let (answered, refused) =
            (calls.iter().enumerate().map(call).collect(), refused.iter().map(|&it| it.into()).collect());
        let data = Data { counter: 2, members: ["a".into(), "b".into()].into() };
        History { answered, refused }.check(&data).err().unwrap_or_default()
    };
    assert_eq!(verdict(&[(1, Some("a")), (1, None), (2, Some("b"))], &["c"]), "");
    assert!(verdict(&[(1, Some("c"))], &[]).contains("lost 1"));
    assert!(verdict(&[], &["a"]).contains("refused"));
    assert!(verdict(&[(1, Some("a")), (1, Some("b"))], &[]).contains("a second time"));
    assert!(verdict(&[(2, Some("a")), (1, None)], &[]).contains("out of order"));
    assert!(verdict(&[(1, None), (1, Some("a"))], &[]).contains("out of order"));
}
