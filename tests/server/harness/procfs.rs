//! The server as the operating system sees it: its threads, descriptors, signals and exit.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{Server, eventually};

impl Server {
    /// The entries of a folder under `/proc/PID`.
    pub fn proc_entries(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(format!("/proc/{}/{folder}", self.process.id())).unwrap();
        entries.flatten().map(|entry| entry.path()).collect()
    }

    /// One field of every thread's status.
    pub fn thread_status(&self, field: &str) -> Vec<String> {
        let value = |task: &PathBuf| {
            let status = fs::read_to_string(task.join("status")).ok()?;
            let line = status.lines().find_map(|line| line.strip_prefix(&format!("{field}:")));
            Some(line.expect("a field of the status").trim().to_owned())
        };
        self.proc_entries("task").iter().filter_map(value).collect()
    }

    pub fn send_signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Runs `meanwhile` with the process stopped, so that it finds all that input at once.
    pub fn while_stopped(&self, meanwhile: impl FnOnce()) {
        self.send_signal(Signal::STOP);
        eventually(|| self.thread_status("State").iter().all(|state| state.starts_with('T')));
        meanwhile();
        self.send_signal(Signal::CONT);
    }

    /// Waits for the process to end. `None` means that a signal killed it.
    pub fn wait_for_exit(&mut self) -> Option<i32> {
        eventually(|| self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().code()
    }

    /// Whether the process hardly runs for a moment. It goes by what the process itself is charged
    /// and by its threads' states, so other load on the machine cannot make it look busy for long.
    pub fn is_asleep(&self) -> bool {
        let (ticks, sleeps) = (self.cpu_ticks(), self.sleeps());
        std::thread::sleep(Duration::from_millis(250));
        self.cpu_ticks() - ticks <= 2
            && self.sleeps().saturating_sub(sleeps) < 100
            && self.thread_status("State").iter().all(|state| state.starts_with('S'))
    }

    fn cpu_ticks(&self) -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id())).unwrap();
        let after_name = stat.rsplit_once(") ").unwrap().1;
        let user_and_system = after_name.split(' ').skip(11).take(2);
        user_and_system.map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    fn sleeps(&self) -> u64 {
        let counts = self.thread_status("voluntary_ctxt_switches");
        counts.iter().map(|count| count.parse::<u64>().unwrap()).sum()
    }
}
