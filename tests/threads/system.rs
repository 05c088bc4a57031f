//! What the server takes from the system, as `/proc` shows it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use crate::support::{Server, ZEDLINE, encode, eventually};
use crate::{THREADS, connect, start};

/// The nanoseconds that each thread which serves clients has run.
fn run_times(server: &Server) -> Vec<u64> {
    let tasks = fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap();
    let read = |task: fs::DirEntry| {
        let name = fs::read_to_string(task.path().join("comm")).ok()?;
        let times = fs::read_to_string(task.path().join("schedstat")).ok()?;
        (name == "zedline\n" || name.starts_with("worker-")).then(|| times.split(' ').next()?.parse().ok())?
    };
    tasks.filter_map(|task| read(task.ok()?)).collect()
}

/// Returns once no thread that serves clients has run at all for a while.
pub fn await_idle(server: &Server) -> Vec<u64> {
    let mut times = Vec::new();
    eventually(|| {
        let before = run_times(server);
        std::thread::sleep(Duration::from_millis(200));
        times = run_times(server);
        times == before
    });
    times
}

#[test]
fn every_thread_serves_clients_and_none_runs_while_they_are_silent() {
    let server = start(&[]);
    let mut connections = connect(&server, THREADS + 1);
    assert_eq!(connections[0].info("io_threads"), THREADS.to_string());
    let before = await_idle(&server);
    connections.iter_mut().for_each(|connection| assert_eq!(connection.run("PING"), "+PONG"));
    let after = await_idle(&server);
    assert_eq!(before.iter().zip(&after).filter(|(before, after)| after > before).count(), THREADS);
}

#[test]
fn clients_with_slow_requests_gather_on_one_thread_and_lose_no_reply() {
    let server = start(&[]);
    let mut connections = connect(&server, THREADS + 1);
    let slow = "for _ = 1, 50000 do end return redis.call('INCR', KEYS[1])";
    let mut run_round = |count: usize| {
        for (index, connection) in connections.iter_mut().enumerate() {
            let key = index.to_string();
            connection.send(&[encode(&["ECHO", &key]), encode(&["EVAL", slow, "1", &key])].concat()).unwrap();
        }
        for (index, connection) in connections.iter_mut().enumerate() {
            assert_eq!(connection.receive().unwrap(), format!("$1\r\n{index}\r\n").as_bytes());
            assert_eq!(connection.receive().unwrap(), format!(":{count}\r\n").as_bytes());
        }
    };
    (1..=100).for_each(&mut run_round);
    let before = await_idle(&server);
    run_round(101);
    let after = await_idle(&server);
    assert_eq!(before.iter().zip(&after).filter(|(before, after)| after > before).count(), 1);
}

#[test]
fn by_default_there_is_a_thread_for_each_cpu() {
    let cpus = std::thread::available_parallelism().unwrap().get();
    for (flags, threads) in [(&[][..], cpus), (&["--busy-poll"], 1)] {
        let mut command = Command::new(ZEDLINE);
        command.args(["serve", "--durability", "none"]).args(flags).env_remove("ZEDLINE_THREADS");
        // A thread that has only just started still has the process's name.
        let server = Server::try_start(&mut command).unwrap();
        eventually(|| run_times(&server).len() == threads);
    }
}

#[test]
fn a_closed_connection_leaves_no_descriptor_or_socket() {
    let server = start(&[]);
    let mut monitor = connect(&server, 1).remove(0);
    let files = || fs::read_dir(format!("/proc/{}/fd", server.child.id())).unwrap().count();
    let before = files();
    let mut killed = connect(&server, 3 * THREADS);
    assert_eq!(files(), before + killed.len());
    assert_eq!(monitor.run("CLIENT KILL TYPE normal"), format!(":{}", killed.len()));
    eventually(|| files() == before);
    // If io_uring still held a reference to the socket, these sends would never fail.
    killed.iter_mut().for_each(|killed| eventually(|| killed.send(&encode(&["PING"])).is_err()));
}

#[test]
fn no_thread_keeps_the_memory_of_a_client_that_was_closed() {
    let server = Server::start(&["--threads", "8", "--max-client-buffers", "8MiB"]);
    let (connections, before) = (connect(&server, 9), server.resident_bytes());
    for mut connection in connections {
        assert!(connection.send(&encode(&["ECHO", &"x".repeat(50 << 20)])).is_err());
    }
    eventually(|| server.resident_bytes() < before + (24 << 20));
}

#[test]
fn memory_that_other_threads_filled_goes_back_to_the_system() {
    let server = start(&[]);
    let mut connections = connect(&server, THREADS + 1);
    let resident = || server.resident_bytes();
    let (before, value) = (resident(), "v".repeat(4000));
    for (index, connection) in connections.iter_mut().enumerate() {
        let sets = (0..10_000).map(|key| encode(&["SET", &format!("{index}:{key}"), &value]));
        connection.send(&sets.collect::<Vec<_>>().concat()).unwrap();
        (0..10_000).for_each(|_| assert_eq!(connection.receive().unwrap(), b"+OK\r\n"));
    }
    assert!(resident() > before + (190 << 20));
    assert_eq!(connections[0].run("FLUSHALL"), "+OK");
    eventually(|| resident() < before + (80 << 20));
}

/// Runs the server as Docker's default profile would: it may not set up an io_uring.
fn start_without_io_uring(io: &str) -> Result<Server, String> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k: u32, skip_unless: u8| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_unless,
        k,
    };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_io_uring_setup as u32, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let confine = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the kernel copies the program, which outlives the call.
        let outcome =
            unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) };
        if outcome == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    let mut command = Command::new(ZEDLINE);
    // SAFETY: `confine` only makes system calls.
    unsafe { command.pre_exec(confine) };
    Server::try_start(command.args(["serve", "--durability", "none", "--io", io]))
}

#[test]
fn where_io_uring_is_refused_the_server_says_so_and_uses_epoll() {
    let server = start_without_io_uring("auto").unwrap();
    assert!(server.log().contains("cannot use io_uring") && server.log().contains(" io=epoll"));
    assert_eq!(server.connect().info("multiplexing_api"), "epoll");
    assert!(start_without_io_uring("uring").err().unwrap().contains("cannot use io_uring"));
}
