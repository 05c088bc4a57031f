//! `i64` scores, and what the `f64` methods do with an INT64 set.

use zedline::client::{Add, Commands, Condition, End, ErrorCode, Order, Pipeline, Result, Select, SetKind};

use crate::site::{Site, text};

const NOW_NS: i64 = 1_800_000_000_123_456_789;

#[test]
fn scores_increments_and_bounds_are_exact() -> Result<()> {
    let site = Site::start("sbe");
    let mut client = site.client();
    let c = client.int64();
    assert_eq!(c.zadd("t", [("min", i64::MIN), ("a", NOW_NS), ("b", NOW_NS + 1), ("max", i64::MAX)])?, 4);
    assert_eq!((c.zscore("t", "min")?, c.zscore("t", "max")?), (Some(i64::MIN), Some(i64::MAX)));
    assert_eq!(c.zadd_if("t", Condition::IfGreater, [("a", NOW_NS - 1), ("b", NOW_NS + 2)])?, 1);
    assert_eq!(c.zincrby("t", "b", -1)?, NOW_NS + 1);
    assert_eq!(c.zrank_with_score("t", Order::Ascending, "a")?, Some((1, NOW_NS)));
    assert_eq!(
        (c.zcount("t", ..)?, c.zcount("t", NOW_NS..NOW_NS + 1)?, c.zcount("t", ..=i64::MIN)?),
        (4, 1, 1)
    );
    let entries = c.zrange_with_scores("t", Select::integers(NOW_NS + 1..i64::MAX))?;
    assert_eq!(entries[0].score.exact_integer(), Some(NOW_NS + 1));
    assert_eq!(c.zl_stats("t", ..=NOW_NS, &[])?.highest.unwrap().exact_integer(), Some(NOW_NS));
    assert_eq!(c.zremrangebyscore("t", NOW_NS..=NOW_NS)?, 1);
    assert_eq!(text(c.zl_pop("t", End::Lowest, NOW_NS.., 1)?), format!("b={}", NOW_NS + 1));
    assert_eq!(c.zincrby("t", "max", 1).unwrap_err().code(), Some(ErrorCode::Invalid));

    c.zl_add("asks", SetKind::Int64FifoAscending, [("a", NOW_NS)])?;
    assert_eq!(c.zl_incr("asks", Add::ANY_KIND, "a", 1, Some(5.0))?, Some(NOW_NS + 1));
    assert_eq!(c.zl_take_or_rest("asks", End::Lowest, NOW_NS, 2, "bids", "b")?.unfilled, 2);
    assert_eq!(c.zscore("bids", "b")?, Some(NOW_NS));
    Ok(())
}

#[test]
fn neither_type_gets_a_rounded_score_and_a_refused_pop_takes_nothing() -> Result<()> {
    let site = Site::start("sbe");
    let mut client = site.client();
    client.int64().zadd("t", [("small", 7), ("a", NOW_NS)])?;
    client.zadd("doubles", [("half", 0.5), ("large", NOW_NS as f64)])?;
    assert_eq!(client.zscore("t", "small")?, Some(7.0));
    let refusals = [
        client.zscore("t", "a").map(drop),
        client.zincrby("t", "a", 2.0).map(drop),
        client.zrange_with_scores("t", Select::scores(..)).map(drop),
        client.zpopmax("t", 1).map(drop),
        client.zl_watch("t", Order::Descending, 1),
        client.int64().zscore("doubles", "half").map(drop),
        client.int64().zscore("doubles", "large").map(drop),
    ];
    assert_eq!(refusals.map(|refusal| refusal.unwrap_err().code()), [Some(ErrorCode::Invalid); 7]);
    assert_eq!(
        client.int64().zadd("doubles", [("a", NOW_NS)]).unwrap_err().code(),
        Some(ErrorCode::WrongType)
    );

    let mut pipeline = Pipeline::new();
    let (refused, exact) = (pipeline.zpopmax("t", 1), pipeline.int64().zscore("t", "a"));
    let replies = client.transact(&pipeline)?.unwrap();
    assert_eq!((replies.get(refused).is_err(), replies.get(exact)?), (true, Some(NOW_NS)));
    Ok(())
}

#[test]
fn a_set_of_doubles_refuses_an_integer_that_it_would_round() -> Result<()> {
    let site = Site::start("sbe");
    let mut client = site.client();
    client.zadd("doubles", [("half", 0.5)])?;
    let c = client.int64();
    for key in ["missing", "doubles"] {
        let refusals = [
            c.zincrby(key, "a", NOW_NS).map(drop),
            c.zl_incr(key, Add::ANY_KIND, "a", NOW_NS, None).map(drop),
            c.zl_add(key, Add::ANY_KIND, [("small", 1), ("a", NOW_NS)]).map(drop),
            c.zl_addcapped(key, End::Highest, 10, Condition::Always, [("a", NOW_NS)]).map(drop),
        ];
        assert_eq!(refusals.map(|refusal| refusal.unwrap_err().code()), [Some(ErrorCode::Invalid); 4]);
    }
    assert_eq!((client.zcard("missing")?, client.zcard("doubles")?), (0, 1));
    Ok(())
}
