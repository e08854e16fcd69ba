//! The checks. Each looks at one thing, and says nothing if the host does not tell.

use std::collections::BTreeSet;

use super::host::{CPU_FOLDER, Cpu, Host};
use super::plan::Plan;
use super::ranges;
use crate::config::Config;
use crate::sys::limits;

/// Waking from an idle state slower than this takes longer than serving a request.
const SLOW_WAKE_MICROS: u64 = 20;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// Worth doing for the last microseconds.
    Note,
    /// It will hurt.
    Warn,
}

pub struct Finding {
    pub topic: &'static str,
    pub verdict: Verdict,
    pub text: String,
    pub remedy: Option<String>,
}

impl Finding {
    fn ok(text: impl Into<String>) -> Option<Self> {
        Some(Self { topic: "", verdict: Verdict::Ok, text: text.into(), remedy: None })
    }

    fn note(text: impl Into<String>, remedy: impl Into<String>) -> Option<Self> {
        Some(Self { verdict: Verdict::Note, remedy: Some(remedy.into()), ..Self::ok(text)? })
    }

    fn warn(text: impl Into<String>, remedy: impl Into<String>) -> Option<Self> {
        Some(Self { verdict: Verdict::Warn, ..Self::note(text, remedy)? })
    }
}

type Check = fn(&Host, &Plan) -> Option<Finding>;

const CHECKS: [(&str, Check); 14] = [
    ("io_uring", uring),
    ("CPUs", topology),
    ("SMT", siblings),
    ("isolation", isolation),
    ("governor", governor),
    ("idle states", idle_states),
    ("clock", clock),
    ("NUMA", numa),
    ("interrupts", interrupts),
    ("huge pages", huge_pages),
    ("overcommit", overcommit),
    ("swap", swap),
    ("open files", open_files),
    ("backlog", backlog),
];

pub fn run(host: &Host, plan: &Plan) -> Vec<Finding> {
    let run = |&(topic, check): &(_, Check)| Some(Finding { topic, ..check(host, plan)? });
    CHECKS.iter().filter_map(run).collect()
}

fn uring(host: &Host, _: &Plan) -> Option<Finding> {
    match &host.uring_obstacle {
        None => Finding::ok("available"),
        Some(obstacle) => Finding::warn(
            format!("unavailable, so the slower epoll will be used: {obstacle}"),
            "run Linux 6.1 or later, and allow io_uring_setup, io_uring_enter and io_uring_register",
        ),
    }
}

fn count(cpus: &[Cpu], of: fn(&Cpu) -> usize) -> usize {
    cpus.iter().map(of).collect::<BTreeSet<_>>().len()
}

fn topology(host: &Host, _: &Plan) -> Option<Finding> {
    let (cpus, given) = (host.cpus(), &host.given);
    let text = format!(
        "{} online (cores: {}, last-level caches: {}, NUMA nodes: {}); allowed: {}",
        cpus.len(),
        count(&cpus, |cpu| cpu.core),
        count(&cpus, |cpu| cpu.cache),
        count(&cpus, |cpu| cpu.node),
        ranges(given.allowed.iter().copied()),
    );
    if given.usable >= given.allowed.len() {
        return Finding::ok(text);
    }
    Finding::warn(
        format!("{text}; a quota of {} stops every thread whenever it is used up", given.usable),
        "give the server CPUs of its own (a cpuset) in place of the quota",
    )
}

/// The pinned CPUs, and all that share a core with one.
fn serving_cores(host: &Host, plan: &Plan) -> Vec<Cpu> {
    let cpus = host.cpus();
    let pinned: Vec<_> = cpus.iter().filter(|cpu| plan.pinned().any(|id| id == cpu.id)).collect();
    cpus.iter().filter(|cpu| pinned.iter().any(|used| used.core == cpu.core)).copied().collect()
}

fn siblings(host: &Host, plan: &Plan) -> Option<Finding> {
    plan.worker?;
    let is_exposed = |cpu: &&Cpu| !cpu.isolated && plan.pinned().all(|id| id != cpu.id);
    let exposed = ranges(serving_cores(host, plan).iter().filter(is_exposed).map(|cpu| cpu.id));
    if exposed.is_empty() {
        return Finding::ok("nothing else is scheduled on a sibling of a pinned CPU");
    }
    Finding::note(
        format!("work on CPUs {exposed} would slow the pinned threads, whose cores they share"),
        "keep them idle, or isolate them",
    )
}

fn isolation(host: &Host, plan: &Plan) -> Option<Finding> {
    if plan.worker?.isolated {
        return Finding::ok("the pinned CPUs are isolated");
    }
    let cpus = ranges(serving_cores(host, plan).iter().map(|cpu| cpu.id));
    Finding::note(
        "other processes may be scheduled on the pinned CPUs",
        format!("boot with isolcpus=managed_irq,domain,{cpus}, or keep other services off them"),
    )
}

/// The CPUs that will run the serving threads.
fn in_use(host: &Host, plan: &Plan) -> Vec<usize> {
    if plan.worker.is_some() { plan.pinned().collect() } else { host.given.allowed.clone() }
}

fn governor(host: &Host, plan: &Plan) -> Option<Finding> {
    let cpus = in_use(host, plan);
    let read = |cpu| host.read(&format!("{CPU_FOLDER}/cpu{cpu}/cpufreq/scaling_governor"));
    let governors: Vec<String> = cpus.iter().map(read).collect::<Option<_>>()?;
    match governors.iter().find(|governor| *governor != "performance") {
        None => Finding::ok("performance"),
        Some(governor) => Finding::warn(
            format!("{governor} lowers the clock between bursts of requests"),
            format!("cpupower -c {} frequency-set -g performance", ranges(cpus)),
        ),
    }
}

fn idle_states(host: &Host, plan: &Plan) -> Option<Finding> {
    let cpus = in_use(host, plan);
    let folder = format!("{CPU_FOLDER}/cpu{}/cpuidle", cpus.first()?);
    let latency = |state: &String| {
        let read = |file| host.read::<u64>(&format!("{folder}/{state}/{file}"));
        read("latency").filter(|_| read("disable") != Some(1))
    };
    let slowest = host.names_in(&folder).iter().filter_map(latency).max()?;
    let text = format!("the deepest takes {slowest} us to leave");
    if slowest <= SLOW_WAKE_MICROS {
        return Finding::ok(text);
    }
    Finding::note(text, format!("cpupower -c {} idle-set -D {SLOW_WAKE_MICROS}", ranges(cpus)))
}

fn clock(host: &Host, _: &Plan) -> Option<Finding> {
    let source: String =
        host.read("sys/devices/system/clocksource/clocksource0/current_clocksource")?;
    if !matches!(source.as_str(), "hpet" | "acpi_pm" | "xen" | "jiffies") {
        return Finding::ok(source);
    }
    Finding::warn(
        format!("{source} makes reading the time slow"),
        "boot with clocksource=tsc, if the kernel log does not call it unstable",
    )
}

fn numa(host: &Host, plan: &Plan) -> Option<Finding> {
    let node = plan.worker.filter(|_| count(&host.cpus(), |cpu| cpu.node) > 1)?.node;
    if host.read("proc/sys/kernel/numa_balancing").is_some_and(|mode: u32| mode != 0) {
        return Finding::warn(
            "automatic balancing unmaps pages to sample them, and the worker takes the faults",
            format!("sysctl kernel.numa_balancing=0, or start under numactl --membind={node}"),
        );
    }
    let interfaces = host.interfaces();
    match interfaces.iter().find(|device| device.node.is_some_and(|own| own != node)) {
        None => Finding::ok(format!("the pinned CPUs are all on node {node}")),
        Some(device) => Finding::note(
            format!("the pinned CPUs are on node {node}, and {} is not", device.name),
            "if clients come that way, run doctor under taskset with the CPUs of its node",
        ),
    }
}

fn interrupts(host: &Host, plan: &Plan) -> Option<Finding> {
    let (worker, interfaces) = (plan.worker?.id, host.interfaces());
    interfaces.first()?;
    // A worker that does its own I/O has that work either way, and gains a warm cache.
    if plan.net.is_empty() {
        return Finding::ok("the worker does its own I/O, so it may take them");
    }
    let all = interfaces.iter().flat_map(|device| &device.interrupts);
    let landing: Vec<_> =
        all.filter(|(_, cpus)| cpus.contains(&worker)).map(|(number, _)| &**number).collect();
    if landing.is_empty() {
        return Finding::ok("no network device interrupts the worker");
    }
    Finding::warn(
        format!("network interrupts land on the worker's CPU: {}", landing.join(", ")),
        format!(
            "write {} to /proc/irq/N/smp_affinity_list for each, and stop irqbalance",
            ranges(plan.net.iter().copied())
        ),
    )
}

fn huge_pages(host: &Host, _: &Plan) -> Option<Finding> {
    const SWITCH: &str = "sys/kernel/mm/transparent_hugepage/enabled";
    let (mode, release) = (host.chosen(SWITCH)?, host.read::<String>("proc/sys/kernel/osrelease")?);
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    match (mode.as_str(), version[..] >= [5, 8][..]) {
        ("never", true) => Finding::warn(
            "off, which makes lookups slower and the pause of a snapshot's fork longer",
            format!("echo madvise > /{SWITCH}"),
        ),
        ("always" | "madvise", false) => Finding::warn(
            "before Linux 5.8, each write during a snapshot copies a whole huge page",
            format!("echo never > /{SWITCH}"),
        ),
        _ => Finding::ok(mode),
    }
}

fn overcommit(host: &Host, _: &Plan) -> Option<Finding> {
    match host.read::<u32>("proc/sys/vm/overcommit_memory")? {
        1 => Finding::ok("always"),
        _ => Finding::warn(
            "the kernel may refuse the fork that a snapshot needs when memory is tight",
            "sysctl vm.overcommit_memory=1",
        ),
    }
}

fn swap(host: &Host, _: &Plan) -> Option<Finding> {
    // The first line is a heading.
    let has_swap = host.read::<String>("proc/swaps")?.lines().count() > 1;
    if !has_swap {
        return Finding::ok("none");
    }
    Finding::note(
        "every client waits while the worker reads a swapped page",
        "set maxmemory, and MemorySwapMax=0 in the unit",
    )
}

fn open_files(host: &Host, plan: &Plan) -> Option<Finding> {
    let (fitting, wanted) =
        (limits::clients_that_fit(host.open_files, plan.net_cores), Config::default().maxclients);
    let text = format!("the hard limit leaves room for {fitting} clients");
    if fitting >= wanted {
        return Finding::ok(text);
    }
    Finding::warn(format!("{text}, not {wanted}"), "LimitNOFILE=65535, or ulimit -Hn 65535")
}

fn backlog(host: &Host, _: &Plan) -> Option<Finding> {
    let most: u32 = host.read("proc/sys/net/core/somaxconn")?;
    let text = format!("tcp-backlog is capped at {most}");
    if most >= Config::default().tcp_backlog {
        return Finding::ok(text);
    }
    Finding::warn(text, "sysctl net.core.somaxconn=4096")
}
