//! A thread-per-core load generator for any RESP server.
//!
//! Each thread is a glommio executor with its own connections, random numbers and histogram; the
//! threads share nothing until their tallies are added up and printed as one line of JSON.

mod connection;
mod driver;
mod failure;
mod filler;
mod options;
mod replies;
mod tally;
mod template;
mod timeline;
mod tls;
mod workload;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use glommio::{LocalExecutorBuilder, Placement};
use signal_hook::consts::SIGINT;

use crate::connection::Sockets;
use crate::driver::Driver;
use crate::failure::Failure;
use crate::options::{Options, Shard};
use crate::tally::Tally;

/// glommio locks this much for file buffers, which go unused here. Its default of 10 MB is more
/// than the usual `ulimit -l` of 8 MB.
const LOCKED_IO_MEMORY: usize = 64 * 1024;

fn main() -> ExitCode {
    let Some(options) = Options::from_arguments() else {
        eprintln!("load: needs a server; see `cargo bench --bench load -- --help`");
        return ExitCode::SUCCESS;
    };
    match run(Arc::new(options)) {
        Ok(tally) => {
            println!("{}", tally.to_json());
            if let Some(error) = &tally.replies.first_error {
                eprintln!("load: {} error replies, such as: {error}", tally.replies.errors);
                return ExitCode::FAILURE;
            }
            ExitCode::SUCCESS
        }
        Err(failure) => {
            eprintln!("load: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Arc<Options>) -> Result<Tally, Failure> {
    let interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, Arc::clone(&interrupted))?;

    // Every connection is open, and every subscriber listening, before the first request goes out.
    let shards = options.shards()?;
    let sockets: Result<Vec<_>, _> =
        shards.iter().map(|shard| Sockets::open(&options, shard)).collect();

    let mut threads = Vec::new();
    for (shard, sockets) in shards.into_iter().zip(sockets?) {
        let options = Arc::clone(&options);
        let interrupted = Arc::clone(&interrupted);
        let thread = executor(&shard).spawn(move || async move {
            Driver::new(&options, &shard, &sockets)?.run(&interrupted).await
        });
        threads.push(thread.map_err(Failure::executor)?);
    }

    let mut total = Tally::new(options.timeline);
    for thread in threads {
        total.add(thread.join().map_err(Failure::executor)??);
    }
    Ok(total)
}

fn executor(shard: &Shard) -> LocalExecutorBuilder {
    LocalExecutorBuilder::new(shard.cpu.map_or(Placement::Unbound, Placement::Fixed))
        .name("load")
        .io_memory(LOCKED_IO_MEMORY)
}
