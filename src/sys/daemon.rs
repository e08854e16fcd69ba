//! Living as a service: leaving the terminal, and telling systemd how things stand.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use sd_notify::NotifyState;

static SUPERVISED: AtomicBool = AtomicBool::new(false);

/// The process that was started from the terminal. It exits with 0 once released, and with 1 if
/// the daemon ends first, so a failed start is seen where it was asked for.
pub struct Launcher(PipeWriter);

/// Goes on in a child, in a session of its own. Call it while there is only one thread.
pub fn detach() -> io::Result<Launcher> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: with one thread, the child inherits no lock that another holds.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        0 => {
            rustix::process::setsid()?;
            Ok(Launcher(writer))
        }
        child => {
            drop(writer);
            let failed = reader.read_exact(&mut [0]).is_err();
            if failed {
                // Its message must be out before the prompt comes back.
                let child = rustix::process::Pid::from_raw(child);
                let _ = rustix::process::waitpid(child, rustix::process::WaitOptions::empty());
            }
            std::process::exit(failed.into())
        }
    }
}

impl Launcher {
    /// Lets go of the terminal, and of the process that waits there.
    pub fn release(mut self) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        dup2_stdin(&null)?;
        dup2_stdout(&null)?;
        dup2_stderr(&null)?;
        // If it has been killed, nobody is waiting.
        let _ = self.0.write_all(&[0]);
        Ok(())
    }
}

/// A closed terminal, or a log rotation that sends SIGHUP, must not end the server.
pub fn ignore_hangups() {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
}

/// Turns [`notify`] on, if systemd is listening. Returns whether it is.
pub fn accept_supervision() -> bool {
    let listening = std::env::var_os("NOTIFY_SOCKET").is_some();
    SUPERVISED.store(listening, Ordering::Relaxed);
    listening
}

#[derive(Clone, Copy)]
pub enum Phase {
    Loading,
    Ready,
    Stopping,
}

pub fn notify(phase: Phase) {
    let states: &[_] = match phase {
        Phase::Loading => &[NotifyState::Status("Loading")],
        Phase::Ready => &[NotifyState::Status("Ready to accept connections"), NotifyState::Ready],
        Phase::Stopping => &[NotifyState::Stopping],
    };
    if SUPERVISED.load(Ordering::Relaxed)
        && let Err(error) = sd_notify::notify(states)
    {
        tracing::warn!("Cannot notify systemd: {error}");
    }
}
