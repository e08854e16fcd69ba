//! A forked child that writes a file or into a pipe, and its report.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::sys::fork::{self, Exit, Forked};
use crate::sys::{cpus, memory};

const PIPE_SIZE: usize = 1 << 20;

pub struct Child {
    process: Forked,
    /// Once the child has ended: `<copied bytes> <error text, if any>`.
    report: PipeReader,
    /// What the child leaves behind if it is killed.
    temporary: PathBuf,
    pub started: Instant,
    /// How long the fork held up the worker.
    pub pause: Duration,
}

pub struct Outcome {
    pub result: Result<(), String>,
    /// The memory that was copied because either side wrote to it.
    pub copied_bytes: u64,
}

impl Child {
    /// `job` runs under the rules of [`fork::fork`].
    pub fn start(
        temporary: PathBuf,
        job: impl FnOnce(&PathBuf) -> io::Result<()>,
    ) -> io::Result<Self> {
        Self::fork(temporary, None, job)
    }

    /// `job` writes into a pipe, whose other end is returned.
    pub fn start_piped(
        job: impl FnOnce(&PipeWriter) -> io::Result<()>,
    ) -> io::Result<(Self, PipeReader)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        // A refusal costs speed, nothing more.
        let _ = rustix::pipe::fcntl_setpipe_size(&reader, PIPE_SIZE);
        Ok((Self::fork(PathBuf::new(), Some(writer.as_fd()), |_| job(&writer))?, reader))
    }

    fn fork(
        temporary: PathBuf,
        output: Option<BorrowedFd<'_>>,
        job: impl FnOnce(&PathBuf) -> io::Result<()>,
    ) -> io::Result<Self> {
        let (report, pipe) = io::pipe()?;
        memory::rebuild_huge_pages(false);
        let started = Instant::now();
        let keep: Vec<_> = output.into_iter().chain([pipe.as_fd()]).collect();
        let process = fork::fork(&keep, || {
            let error = job(&temporary).err().map(|error| error.to_string()).unwrap_or_default();
            let _ = (&pipe)
                .write_all(format!("{} {error}", fork::private_bytes().unwrap_or(0)).as_bytes());
        })?;
        Ok(Self { process, report, temporary, started, pause: started.elapsed() })
    }

    pub fn id(&self) -> i32 {
        self.process.id()
    }

    /// The outcome, if the child has ended.
    pub fn try_finish(&mut self) -> Option<Outcome> {
        let exit = self.process.try_wait()?;
        memory::rebuild_huge_pages(true);
        let mut report = String::new();
        let _ = self.report.read_to_string(&mut report);
        let (copied, result) = match (report.split_once(' '), exit) {
            (Some((copied, "")), _) => (copied, Ok(())),
            (Some((copied, error)), _) => (copied, Err(error.to_owned())),
            (None, Exit::Killed(signal)) => {
                ("", Err(format!("the child was killed by signal {signal}")))
            }
            (None, Exit::Finished) => ("", Err("the child ended without a report".to_owned())),
        };
        Some(Outcome { result, copied_bytes: copied.parse().unwrap_or(0) })
    }

    /// The file that the job was to write.
    pub fn into_temporary(self) -> PathBuf {
        self.temporary
    }

    /// Kills the child, and removes its file. Both can take a while, so another thread waits.
    pub fn abandon(self) -> Option<std::thread::JoinHandle<()>> {
        self.process.kill();
        cpus::spawn("cleanup", move || _ = std::fs::remove_file(self.into_temporary())).ok()
    }
}
