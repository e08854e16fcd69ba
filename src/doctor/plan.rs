//! Chooses CPUs: one physical core for each thread, all on one NUMA node, and as many as can be
//! under the worker's last-level cache, since every request crosses between them twice.

use std::cmp::Reverse;

use super::host::{Cpu, Host};
use super::ranges;
use crate::server::{MOST_AUTOMATIC_NET_CORES, automatic_net_cores};

pub struct Plan {
    /// `None` where pinning would not help, and then no CPUs are listed.
    pub worker: Option<Cpu>,
    pub net_cores: usize,
    pub net: Vec<usize>,
    /// For snapshots, freeing and page upkeep.
    pub background: Vec<usize>,
}

impl Plan {
    pub fn new(host: &Host, net_cores: Option<usize>) -> Self {
        let unpinned =
            |net_cores| Self { worker: None, net_cores, net: vec![], background: vec![] };
        // Under a quota the CPUs are shared with other tenants, and pinned threads cannot dodge them.
        if host.given.usable < host.given.allowed.len() {
            let fitting = automatic_net_cores(host.given.usable);
            return unpinned(net_cores.map_or(fitting, |most| most.min(host.given.usable - 1)));
        }
        let available = available(host);
        let mut cores = candidates(&available);
        let near = host.interfaces().iter().find_map(|interface| interface.node);
        let sharing = |cpu: &Cpu| cores.iter().filter(|other| other.cache == cpu.cache).count();
        let merit = |cpu: &&Cpu| (Some(cpu.node) == near, cpu.speed, sharing(cpu), Reverse(cpu.id));
        let Some(&worker) = cores.iter().max_by_key(merit) else { return unpinned(0) };

        cores.retain(|cpu| cpu.node == worker.node);
        cores.sort_by_key(|cpu| {
            (cpu.id != worker.id, cpu.cache != worker.cache, Reverse(cpu.speed))
        });
        cores.truncate(1 + net_cores.unwrap_or(MOST_AUTOMATIC_NET_CORES));

        let is_free = |cpu: &&Cpu| !cpu.isolated && cores.iter().all(|used| used.core != cpu.core);
        let mut free: Vec<_> = available.iter().filter(is_free).collect();
        free.sort_by_key(|cpu| (cpu.node != worker.node, cpu.core));
        Self {
            worker: Some(worker),
            net_cores: cores.len() - 1,
            net: cores[1..].iter().map(|cpu| cpu.id).collect(),
            background: free.iter().take(2).map(|cpu| cpu.id).collect(),
        }
    }

    pub fn pinned(&self) -> impl Iterator<Item = usize> {
        self.worker.iter().map(|cpu| cpu.id).chain(self.net.iter().copied())
    }

    pub fn flags(&self) -> String {
        let Some(Cpu { id, .. }) = self.worker else {
            return format!("--net-cores {} --busy-poll-us 0", self.net_cores);
        };
        match self.net_cores {
            0 => format!("--worker-cpu {id} --net-cores 0"),
            _ => format!("--worker-cpu {id} --net-cpus {}", ranges(self.net.iter().copied())),
        }
    }
}

/// The CPUs that the server could be pinned to. No process is given isolated ones unasked, so
/// lacking only those is not being confined.
fn available(host: &Host) -> Vec<Cpu> {
    let mut cpus = host.cpus();
    let is_allowed = |cpu: &Cpu| host.given.allowed.contains(&cpu.id);
    if !cpus.iter().all(|cpu| cpu.isolated || is_allowed(cpu)) {
        cpus.retain(is_allowed);
    }
    cpus
}

/// One CPU of each core that may serve: the isolated ones if there are any, and otherwise all but
/// the first of each node, which is left to the kernel and to background work.
fn candidates(available: &[Cpu]) -> Vec<Cpu> {
    let mut cores = available.to_vec();
    cores.sort_by_key(|cpu| (cpu.core, !cpu.isolated));
    cores.dedup_by_key(|cpu| cpu.core);
    let any_isolated = cores.iter().any(|cpu| cpu.isolated);
    let follows =
        |cpu: &Cpu| cores.iter().any(|other| other.node == cpu.node && other.core < cpu.core);
    let may_serve = |cpu: &Cpu| if any_isolated { cpu.isolated } else { follows(cpu) };
    cores.iter().copied().filter(may_serve).collect()
}
