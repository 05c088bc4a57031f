//! Cuts the scores into intervals of one width, which start at its multiples.

use crate::protocol::{Error, Score, SetKind};

/// From this many widths away from 0, an interval is about as narrow as the gap between two doubles.
const MAX_MULTIPLE: f64 = (1u64 << 52) as f64;

/// A width, in the arithmetic of one kind of set.
#[derive(Clone, Copy)]
pub enum Intervals {
    Integer(i64),
    /// The width is `digits / scale`, the decimal that the user wrote: in doubles, 3 · 0.1 is above 0.3.
    Decimal {
        digits: f64,
        scale: f64,
    },
}

/// The interval that holds a score.
pub struct Interval {
    pub start: Score,
    /// The highest score in it.
    pub last: Score,
}

impl Intervals {
    pub fn new(kind: SetKind, width: Score) -> Result<Self, Error> {
        if width <= Score::ZERO || width == Score::MAX {
            return Err(Error::invalid("width must be finite and positive"));
        }
        if kind.is_integer() {
            let complaint =
                || Error::invalid("width is not an integer or out of range, and the set is INT64");
            return width.exact_integer().map(Self::Integer).ok_or_else(complaint);
        }
        let width = width.get();
        let scales = std::iter::successors(Some(1.0), |scale| Some(scale * 10.0)).take(16);
        let mut decimals = scales.map(|scale| ((width * scale).round(), scale));
        let (digits, scale) =
            decimals.find(|(digits, scale)| digits / scale == width).unwrap_or((width, 1.0));
        Ok(Self::Decimal { digits, scale })
    }

    /// A start below the lowest finite score is raised to it.
    pub fn around(self, score: Score) -> Interval {
        let alone = Interval { start: score, last: score };
        match self {
            Self::Integer(width) => {
                let Some(score) = score.exact_integer() else { return alone };
                let offset = score.rem_euclid(width);
                Interval {
                    start: Score::integer(score.saturating_sub(offset)),
                    last: Score::integer(score.saturating_add(width - 1 - offset)),
                }
            }
            Self::Decimal { digits, scale } => {
                let (score, edge) = (score.get(), |multiple: f64| multiple * digits / scale);
                let mut multiple = (score / edge(1.0)).floor();
                if multiple.abs() >= MAX_MULTIPLE {
                    return alone;
                }
                // The division rounds, so it can land on a neighbour.
                while edge(multiple) > score {
                    multiple -= 1.0;
                }
                while edge(multiple + 1.0) <= score {
                    multiple += 1.0;
                }
                let [start, last] = [edge(multiple).max(f64::MIN), edge(multiple + 1.0).next_down()]
                    .map(|edge| Score::new(edge).unwrap_or_default());
                Interval { start, last }
            }
        }
    }
}
