//! The ways a run can end without a result.

use std::fmt::Display;
use std::io;

use crate::replies::Malformed;
use crate::template::BadTemplate;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Template(#[from] BadTemplate),
    #[error("--cpus names more threads than there are --connections")]
    TooFewConnections,
    #[error("CPU {0} is not available to this process")]
    NoSuchCpu(usize),
    #[error("cannot connect to {address}: {source}")]
    Connect { address: String, source: io::Error },
    #[error("the server refused SUBSCRIBE: {0}")]
    Subscribe(String),
    #[error("the executor, which needs io_uring and 512 KB of `ulimit -l`, failed: {0}")]
    Executor(String),
    #[error("connection failed: {0}")]
    Io(#[from] io::Error),
    #[error("the server closed a connection")]
    Closed,
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the server sent a reply that no request asked for")]
    Unsolicited,
    #[error("{0} requests were still unanswered after --timeout")]
    Unanswered(u64),
    #[error("the server refused a request of --fill-beside: {0}")]
    Filler(String),
    #[error("--fill did not finish within --seconds")]
    FillUnfinished,
}

impl Failure {
    pub fn executor(error: impl Display) -> Self {
        Self::Executor(error.to_string())
    }
}
