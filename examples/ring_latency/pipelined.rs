//! The same pipelines over the ring and as RESP over TCP. Both are encoded beforehand, and neither side
//! does more with a reply than find its end and see that it is no error.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use zedline::client::{Client, Commands, Pipeline, Select};

use crate::measure::{Result, Server, pin};

const MEMBERS: usize = 1_000_000;
const DEPTH: usize = 256;
const BATCHES: usize = 1024;
const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_millis(150);

/// Adds a request about one member or rank to a pipeline, and returns it as RESP words.
type Workload = fn(&mut Pipeline, usize) -> String;

/// Each with the lines in a RESP reply.
const WORKLOADS: [(&str, usize, Workload); 3] = [
    ("ZSCORE", 2, |pipeline, index| {
        pipeline.zscore("large", member(index));
        format!("ZSCORE large {}", member(index))
    }),
    ("ZRANK", 1, |pipeline, index| {
        pipeline.zrank("large", member(index));
        format!("ZRANK large {}", member(index))
    }),
    ("ZRANGE 16", 1 + 16 * 4, |pipeline, index| {
        pipeline.zrange_with_scores("large", Select::ranks(index as i64, index as i64 + 15));
        format!("ZRANGE large {index} {} WITHSCORES", index + 15)
    }),
];

fn member(index: usize) -> String {
    format!("member:{index:09}")
}

pub fn compare(server: &Server, cpu: usize) -> Result<()> {
    pin(cpu);
    let (mut ring, mut socket) = (Client::connect(&server.ring)?, TcpStream::connect(&server.resp)?);
    socket.set_nodelay(true)?;
    let (mut random, mut room) = (fastrand::Rng::with_seed(1), vec![0; 1 << 20]);
    for first in (0..MEMBERS).step_by(1000) {
        ring.zadd("large", (first..first + 1000).map(|index| (member(index), random.u32(..1 << 30).into())))?;
    }
    println!("a million members, {DEPTH} requests at a time");
    for (name, lines, workload) in WORKLOADS {
        let batches: Vec<_> = (0..BATCHES).map(|_| batch(workload, &mut random)).collect();
        let (mut over_ring, mut over_tcp) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            over_ring.push(rate(|index| Ok(ring.run(&batches[index].0)?.check()?))?);
            over_tcp.push(rate(|index| exchange(&mut socket, &batches[index].1, lines * DEPTH, &mut room))?);
        }
        let [over_ring, over_tcp] = [over_ring, over_tcp].map(|mut rates| {
            rates.sort_by(f64::total_cmp);
            rates[ROUNDS / 2] / 1e6
        });
        let ratio = over_ring / over_tcp;
        println!(
            "  {name:<10} ring {over_ring:>6.2} M/s   RESP {over_tcp:>6.2} M/s   {ratio:.2} (target: at least 1.5)"
        );
    }
    Ok(())
}

fn batch(workload: Workload, random: &mut fastrand::Rng) -> (Pipeline, String) {
    let (mut pipeline, mut resp) = (Pipeline::new(), String::new());
    for _ in 0..DEPTH {
        let words = workload(&mut pipeline, random.usize(..MEMBERS - 16));
        resp += &format!("*{}\r\n", words.split(' ').count());
        resp.extend(words.split(' ').map(|word| format!("${}\r\n{word}\r\n", word.len())));
    }
    (pipeline, resp)
}

fn exchange(socket: &mut TcpStream, requests: &str, mut lines: usize, room: &mut [u8]) -> Result<()> {
    socket.write_all(requests.as_bytes())?;
    while lines > 0 {
        let received = socket.read(room)?;
        if received == 0 || room[..received].contains(&b'-') {
            return Err("a RESP request failed".into());
        }
        // Sums of bytes keep this vectorised.
        let count =
            |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == b'\n')).fold(0, u8::wrapping_add);
        lines -= room[..received].chunks(192).map(|chunk| usize::from(count(chunk))).sum::<usize>();
    }
    Ok(())
}

/// Requests a second, over one turn.
fn rate(mut run_batch: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let (start, mut batches) = (Instant::now(), 0);
    while start.elapsed() < TURN {
        run_batch(batches % BATCHES)?;
        batches += 1;
    }
    Ok((batches * DEPTH) as f64 / start.elapsed().as_secs_f64())
}
