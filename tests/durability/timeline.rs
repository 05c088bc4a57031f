//! The simulation's model of history: what the data was at each time.

use fastrand::Rng;
use zedline::journal::log::Log;

use crate::fake_disk::FakeDisk;
use crate::rig::restored;

struct Change {
    time_ms: i64,
    sequence: u64,
    data: Vec<u8>,
    is_install: bool,
}

#[derive(Default)]
pub struct Timeline {
    changes: Vec<Change>,
    /// History need not reach further back than this.
    required_from_ms: i64,
}

impl Timeline {
    /// Notes the data, if there is a new record.
    pub fn note(&mut self, time_ms: i64, sequence: u64, data: Vec<u8>) {
        if self.changes.last().map_or(0, |last| last.sequence) != sequence {
            self.changes.push(Change { time_ms, sequence, data, is_install: false });
        }
    }

    pub fn install(&mut self, time_ms: i64, sequence: u64, data: Vec<u8>) {
        self.changes.push(Change { time_ms, sequence, data, is_install: true });
    }

    /// Forgets the records that a crash has lost.
    pub fn cut_back_to(&mut self, sequence: u64) {
        while self.changes.pop_if(|last| last.sequence > sequence).is_some() {}
    }

    pub fn allow_loss_before(&mut self, time_ms: i64) {
        self.required_from_ms = self.required_from_ms.max(time_ms);
    }

    /// Restores some time whose records are all written, and returns whether history reached it.
    pub fn check_restore(&self, disk: &FakeDisk, log: &Log, rng: &mut Rng) -> bool {
        let since_install = self.changes.iter().rposition(|change| change.is_install).unwrap_or(0);
        let unwritten = self.changes[since_install..].iter().find(|change| change.sequence > log.committed());
        let (Some(first), Some(last)) = (self.changes.first(), self.changes.last()) else { return false };
        let end_ms = unwritten.map_or(last.time_ms + 2, |change| change.time_ms);
        if end_ms <= first.time_ms {
            return false;
        }
        let start_ms = log.history_start_ms().expect("there is a record");
        assert!(start_ms <= first.time_ms.max(self.required_from_ms), "history was lost before {start_ms}");
        let until_ms = rng.i64(first.time_ms..end_ms);
        let later = self.changes.partition_point(|change| change.time_ms <= until_ms);
        match restored(disk, until_ms) {
            Ok(data) => assert!(data == self.changes[later - 1].data, "the data is not as at {until_ms}"),
            Err(refusal) => {
                let is_gap =
                    refusal.contains("gap") && self.changes.get(later).is_some_and(|it| it.is_install);
                assert!(until_ms < start_ms || is_gap, "at {until_ms}: {refusal}");
                return false;
            }
        }
        true
    }
}
