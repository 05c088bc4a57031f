//! Whether each segment continues the files before it, or comes from some other directory.

use super::{Flaw, Header, Link, Name};

/// The files that have been read, as far as the next segment must match them.
#[derive(Debug, Default)]
pub struct Chain {
    snapshot: Option<Header>,
    /// Whether a segment's link has named that snapshot. Later links name later snapshots, which may have failed.
    is_linked: bool,
    /// The salt of the last segment.
    previous: u32,
    /// What the last segment's link is, or would be if it had one.
    link: Link,
}

/// How a segment fails to continue a [`Chain`].
pub enum Mismatch {
    /// It follows another snapshot than the one that was loaded.
    Snapshot,
    /// A file between them is missing, or the segment is another directory's.
    Segment(Flaw),
}

impl Chain {
    pub fn after(snapshot: Header) -> Self {
        Self {
            snapshot: Some(snapshot),
            link: Link { snapshot: snapshot.salt, previous: 0 },
            ..Self::default()
        }
    }

    /// Adds a segment, given the last record that has been read.
    pub fn extend(&mut self, segment: &Header, sequence: u64) -> Result<(), Mismatch> {
        let flaw = |what: String| Err(Mismatch::Segment(Flaw::new(0, what)));
        let is_linked = self.is_linked
            || match segment.link {
                Some(link) => link.snapshot == self.link.snapshot,
                // A segment of format 1 names no snapshot, and was never written after one of a later format.
                None => self.snapshot.is_none_or(|snapshot| snapshot.format == 1),
            };
        if !is_linked && self.snapshot.is_some() {
            return Err(Mismatch::Snapshot);
        } else if !is_linked {
            return flaw(format!("it follows a snapshot, and {} is missing", Name::Snapshot(1)));
        } else if segment.sequence != sequence {
            let follows = segment.sequence;
            return flaw(format!(
                "it follows record {follows}, but the files before it end with record {sequence}"
            ));
        } else if self.previous != 0
            && segment.link.map_or(self.is_linked, |link| link.previous != self.previous)
        {
            return flaw("it does not continue the segment before it".into());
        }
        self.is_linked = segment.link.is_some();
        self.link.previous = std::mem::replace(&mut self.previous, segment.salt);
        Ok(())
    }

    /// The link for the last segment if it has none, or for the first if there is no segment yet.
    pub fn link(&self) -> Link {
        self.link
    }
}
