//! `ringkv doctor`: reads the host, says what will hurt, and recommends where to pin the threads.
//!
//! It changes nothing. All that it knows is in a [`Host`], so tests can stand any machine in.

mod checks;
mod host;
mod plan;
#[cfg(test)]
mod tests;

use std::fmt;

use checks::Finding;
use host::Host;
use plan::Plan;

pub struct Report {
    findings: Vec<Finding>,
    plan: Plan,
}

impl Report {
    /// `net_cores` is the most network cores to plan for, if not the server's own most.
    pub fn of_this_host(net_cores: Option<usize>) -> Self {
        Self::new(&Host::this(), net_cores)
    }

    fn new(host: &Host, net_cores: Option<usize>) -> Self {
        let plan = Plan::new(host, net_cores);
        Self { findings: checks::run(host, &plan), plan }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { topic, verdict, text, remedy } in &self.findings {
            writeln!(out, "{verdict:<5} {topic:<12} {text}")?;
            if let Some(remedy) = remedy {
                writeln!(out, "{:<18} Fix: {remedy}", "")?;
            }
        }
        writeln!(out, "\nRecommended flags:\n  {}", self.plan.flags())?;
        if self.plan.worker.is_some() {
            let cpus = ranges(self.plan.pinned().chain(self.plan.background.iter().copied()));
            writeln!(out, "With room for background work, for systemd or `taskset -c`:")?;
            writeln!(out, "  CPUAffinity={cpus}")?;
        }
        Ok(())
    }
}

/// CPUs as the kernel lists them: `2-5,8`.
fn ranges(cpus: impl IntoIterator<Item = usize>) -> String {
    let mut cpus: Vec<_> = cpus.into_iter().collect();
    cpus.sort_unstable();
    cpus.dedup();
    let print = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    cpus.chunk_by(|left, right| left + 1 == *right).map(print).collect::<Vec<_>>().join(",")
}
