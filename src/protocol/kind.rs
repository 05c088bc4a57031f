use super::{Error, Order, Score};

/// What a sorted set's scores are, and how it orders ties. A set keeps the kind that it was created with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SetKind {
    /// Doubles, with ties in the order of the members' bytes.
    #[default]
    Ordinary,
    /// Doubles, with ties in arrival order: an ascending read gives the oldest first.
    FifoAscending,
    /// Doubles, with ties in arrival order: a descending read gives the oldest first.
    FifoDescending,
    /// Signed 64-bit integers, with ties in the order of the members' bytes.
    Int64,
    /// Integers, with ties in arrival order: an ascending read gives the oldest first.
    Int64FifoAscending,
    /// Integers, with ties in arrival order: a descending read gives the oldest first.
    Int64FifoDescending,
}

impl SetKind {
    /// The kind with this type of score and this order of ties.
    pub fn new(is_integer: bool, fifo: Option<Order>) -> Self {
        match (is_integer, fifo) {
            (false, None) => Self::Ordinary,
            (false, Some(Order::Ascending)) => Self::FifoAscending,
            (false, Some(Order::Descending)) => Self::FifoDescending,
            (true, None) => Self::Int64,
            (true, Some(Order::Ascending)) => Self::Int64FifoAscending,
            (true, Some(Order::Descending)) => Self::Int64FifoDescending,
        }
    }

    /// Whether its scores are integers.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int64 | Self::Int64FifoAscending | Self::Int64FifoDescending)
    }

    /// If ties are in order of arrival, the direction that reads the earliest first.
    #[inline]
    pub fn fifo(self) -> Option<Order> {
        match self {
            Self::Ordinary | Self::Int64 => None,
            Self::FifoAscending | Self::Int64FifoAscending => Some(Order::Ascending),
            Self::FifoDescending | Self::Int64FifoDescending => Some(Order::Descending),
        }
    }

    /// A score as a set of this kind stores it. A set of doubles rounds text, as Redis does, but never a typed
    /// integer. A set of integers rounds nothing.
    #[inline]
    pub fn admit(self, score: Score) -> Result<Score, Error> {
        if !self.is_integer() {
            let complaint = || Error::invalid("a double cannot hold this integer: create the set as INT64");
            return score.permitted_double().map(|_| score.to_double()).ok_or_else(complaint);
        }
        let complaint = || Error::invalid("score is not an integer or out of range, and the set is INT64");
        score.exact_integer().map(Score::integer).ok_or_else(complaint)
    }

    /// Its name, as in the options of ZL.ADD.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ordinary => "ordinary",
            Self::FifoAscending => "FIFO ASC",
            Self::FifoDescending => "FIFO DESC",
            Self::Int64 => "INT64",
            Self::Int64FifoAscending => "INT64 FIFO ASC",
            Self::Int64FifoDescending => "INT64 FIFO DESC",
        }
    }
}
