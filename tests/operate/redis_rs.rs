//! The redis crate, unchanged.

use redis::Commands;

use crate::support::Server;

#[test]
fn the_redis_crate_works_in_both_protocols() -> redis::RedisResult<()> {
    let server = Server::start(&[]);
    for protocol in ["resp2", "resp3"] {
        let client = redis::Client::open(format!("redis://{}/?protocol={protocol}", server.resp))?;
        let (mut connection, key) = (client.get_connection()?, protocol);
        assert_eq!(connection.zadd_multiple(key, &[(1.5, "a"), (2.0, "b"), (3.0, "c")]), Ok(3));
        assert_eq!(connection.zrevrange_withscores(key, 0, 0), Ok(vec![("c".to_owned(), 3.0)]));
        let (score, rank): (f64, u32) =
            redis::transaction(&mut connection, &[key], |connection, pipeline| {
                pipeline.zincr(key, "a", 10).zrank(key, "a").query(connection)
            })?;
        assert_eq!((score, rank), (11.5, 2));
        assert_eq!(connection.bzpopmin(key, 1.0), Ok((key.to_owned(), "b".to_owned(), 2.0)));
        assert_eq!(connection.zscan::<_, (String, f64)>(key)?.count(), 2);
        let info: redis::InfoDict = redis::cmd("INFO").query(&mut connection)?;
        assert_eq!(info.get("role"), Some("master".to_owned()));
        assert!(
            redis::cmd("CLIENT").arg("INFO").query::<String>(&mut connection)?.contains("lib-name=redis-rs")
        );
    }
    Ok(())
}
