//! Pipelines some scores and reads a range of them: `cargo run --example leaderboard sbe://127.0.0.1:7379`.

use zedline::client::{Client, Commands, Pipeline, Result, Select};

fn main() -> Result<()> {
    let url = std::env::args().nth(1).unwrap_or_else(|| "sbe://127.0.0.1:7379".to_owned());
    let mut client = Client::connect(&url)?;

    let mut pipeline = Pipeline::new();
    for (player, points) in [("ada", 120.0), ("bob", 95.5), ("cyd", 310.0)] {
        pipeline.zadd("leaderboard", [(player, points)]);
    }
    client.run(&pipeline)?.check()?;

    for entry in client.zrange_with_scores("leaderboard", Select::ranks(0, 9).descending())? {
        println!("{} {}", entry.member.escape_ascii(), entry.score);
    }
    Ok(())
}
