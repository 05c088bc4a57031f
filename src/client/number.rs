//! The two types of score that the commands take and return.

use super::Commands;
use super::answer::{Answer, Exact, IntegerScore};
use crate::protocol::{Error, Request, Score};

/// `f64` for the [`Commands`] of a client, and `i64` for those of its [`Int64`] view.
pub trait Number: Copy + 'static {
    /// The answer that is one score.
    type Score: Answer;
    /// The answer that is a rank with a score.
    type Ranked: Answer;
    /// Whether it is `i64`.
    const IS_INTEGER: bool;

    /// The same number as a score; an error for NaN.
    fn to_score(self) -> Result<Score, Error>;
}

pub(super) const NAN: &str = "a score is NaN";

impl Number for f64 {
    type Score = f64;
    type Ranked = (u64, f64);
    const IS_INTEGER: bool = false;

    #[inline]
    fn to_score(self) -> Result<Score, Error> {
        Score::new(self).ok_or_else(|| Error::invalid(NAN))
    }
}

impl Number for i64 {
    type Score = IntegerScore;
    type Ranked = (u64, i64);
    const IS_INTEGER: bool = true;

    #[inline]
    fn to_score(self) -> Result<Score, Error> {
        Ok(Score::integer(self))
    }
}

/// A client or a pipeline whose [`Commands`] take and return `i64` scores, for `INT64` sets. Read a [`Score`] in
/// their replies with [`exact_integer`](Score::exact_integer).
///
#[doc = example!()]
/// # use zedline::client::{Client, Commands};
/// # let mut client = Client::connect(url)?;
/// let now_ns = 1_800_000_000_123_456_789;
/// client.int64().zadd("samples", [("a", now_ns), ("b", now_ns + 1)])?;
/// assert_eq!(client.int64().zscore("samples", "b")?, Some(now_ns + 1));
/// assert_eq!(client.int64().zcount("samples", ..=now_ns)?, 1);
/// assert!(client.zscore("samples", "a").is_err(), "an f64 would round it");
/// # Ok::<(), zedline::client::Error>(())
/// ```
#[derive(Debug)]
#[repr(transparent)]
pub struct Int64<C>(C);

impl<C> Int64<C> {
    /// A reference, and not a wrapper around one, so that a reply can borrow from the client for as long as usual.
    #[inline]
    pub(super) fn of(commands: &mut C) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper of `C`, and the borrow is the same.
        unsafe { &mut *std::ptr::from_mut(commands).cast() }
    }
}

impl<C: Commands> Commands<i64> for Int64<C> {
    type Output<'c, A: Answer>
        = C::Output<'c, Exact<A>>
    where
        Self: 'c;

    #[inline]
    fn request<A: Answer>(&mut self, request: Result<Request<'_>, Error>) -> Self::Output<'_, A> {
        self.0.request::<Exact<A>>(request)
    }
}
