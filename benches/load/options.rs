//! The command line, and how its totals are divided among threads.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, value_parser};

use crate::failure::Failure;
use crate::template::KEY_LIMIT;

const DETAILS: &str = "\
Templates:
  Words are split at spaces. A lone `;` joins commands that are sent together, in order; each of
  them counts as a request.
    {key}    a random number below --keys, as 10 digits; under --fill, each such number in turn
    {A-B}    a random number from A to B, padded with zeros to the width of B. Servers refuse
             padded integers, so give an index or offset bounds of one width: {100-999}
    {same}   the previous number again
    {value}  --size bytes, all alike
    {text}   --size letters and digits, which do not compress

Output, one line of JSON:
    requests, seconds, requests_per_second
    p50_us, p99_us, p999_us, max_us
             closed loop: from sending a pipeline to its last reply
             open loop: from when a request was due, so a stall counts for all that it delays
    errors, nils
             such replies, inside arrays too. Any error reply makes the exit status 1
    subscriber_bytes
             what the subscribers received
    cpu_share
             the part of the run that the busiest thread spent working rather than waiting
    longest_turn_us
             the longest turn of a thread's loop. A pinned thread that is kept busy never waits, so
             there this is how long the machine itself stood still
    timeline_us
             under --timeline, the worst latency among the requests due in each interval

Examples:
  cargo bench --bench load -- --port 7000 --command 'SET key:{key} {value}' --fill --pipeline 64
  cargo bench --bench load -- --port 7000 --command 'GET key:{key}' --pipeline 16 --cpus 1
  cargo bench --bench load -- --port 7000 --command 'GET key:{key}' --rate 20000 --cpus 1
  cargo bench --bench load -- --port 7000 --command 'MULTI ; INCR a:{key} ; DECR b:{same} ; EXEC'
  cargo bench --bench load -- --port 7000 --command 'PUBLISH news {value}' --subscribers 100";

/// Sends load to a RESP server and reports throughput and latency.
#[derive(Debug, Parser)]
#[command(name = "load", after_help = DETAILS)]
pub struct Options {
    /// The server's host
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The server's port
    #[arg(long)]
    pub port: u16,
    /// Use TLS, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", conflicts_with = "subscribers")]
    pub tls: Option<PathBuf>,
    /// What to send. Repeat it to mix templates at random, in equal shares
    #[arg(long = "command", value_name = "TEMPLATE", required = true)]
    pub commands: Vec<String>,
    /// How many different numbers {key} stands for
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1..=KEY_LIMIT))]
    pub keys: u64,
    /// Bytes in each {value}
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u32).range(..=512 << 20))]
    pub size: u32,
    /// Connections that send requests, over all threads
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u64).range(1..))]
    pub connections: u64,
    /// Closed loop: each connection sends this many requests, then waits for their replies
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=1 << 20))]
    pub pipeline: u64,
    /// Open loop: send this many requests a second in all, whether or not replies arrive
    #[arg(long, conflicts_with_all = ["pipeline", "fill"], value_parser = value_parser!(u32).range(1..))]
    pub rate: Option<u32>,
    /// Send every template once for each {key} in turn, then stop
    #[arg(long)]
    pub fill: bool,
    /// Open loop: meanwhile send this once for each {key}, untimed, as fast as it is answered
    #[arg(long, value_name = "TEMPLATE", requires_all = ["rate", "cpus"])]
    pub fill_beside: Option<String>,
    /// Report the worst latency in each interval of this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeline: Option<Duration>,
    /// How long to send; SIGINT ends it sooner. A fill that needs longer fails
    #[arg(long, default_value = "5", default_value_if("fill", "true", "600"), value_parser = seconds)]
    pub seconds: Duration,
    /// Seconds to wait for a connection, and for the last replies
    #[arg(long, default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    /// Run one thread pinned to each of these CPUs, spinning while it waits [default: one
    /// unpinned thread, which sleeps]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    pub cpus: Vec<usize>,
    /// Further connections that subscribe to --channel and discard what arrives
    #[arg(long, default_value_t = 0)]
    pub subscribers: u64,
    /// The subscribers' channel
    #[arg(long, default_value = "news")]
    pub channel: String,
    /// Seed of the random numbers
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// `cargo bench` appends this flag.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// One thread's place among the others.
pub struct Shard {
    pub index: u64,
    pub count: u64,
    pub cpu: Option<usize>,
}

impl Shard {
    /// This thread's part of `0..total`. The parts of all threads cover it exactly.
    pub fn part_of(&self, total: u64) -> Range<u64> {
        let bound = |index| (u128::from(total) * u128::from(index) / u128::from(self.count)) as u64;
        bound(self.index)..bound(self.index + 1)
    }
}

impl Options {
    /// Returns `None` when the arguments are not meant for this program: a bare `cargo bench` or
    /// `cargo test --all-targets` runs every target with the test harness's flags and filters.
    pub fn from_arguments() -> Option<Self> {
        let ours = |argument: &str| {
            let flag = argument.split('=').next();
            matches!(flag, Some("--port" | "--command" | "--help" | "-h"))
        };
        std::env::args_os().any(|argument| ours(&argument.to_string_lossy())).then(Self::parse)
    }

    pub fn shards(&self) -> Result<Vec<Shard>, Failure> {
        let count = self.cpus.len().max(1) as u64;
        if count > self.connections {
            return Err(Failure::TooFewConnections);
        }
        let usable = core_affinity::get_core_ids().unwrap_or_default();
        if let Some(&cpu) = self.cpus.iter().find(|&&cpu| usable.iter().all(|core| core.id != cpu))
        {
            return Err(Failure::NoSuchCpu(cpu));
        }
        let shard = |index| Shard { index, count, cpu: self.cpus.get(index as usize).copied() };
        Ok((0..count).map(shard).collect())
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.001..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected seconds from 0.001 to 86400"),
    }
}
