//! Machines are written out as the files that their kernels would show, and read back.
//!
//! How their CPUs are numbered comes from recordings of real machines in the test suites of
//! util-linux (`lscpu`) and hwloc. Speeds, devices and settings are made up for each test.

use std::fs;

use tempfile::TempDir;

use super::checks::Verdict;
use super::host::CPU_FOLDER;
use super::*;
use crate::config::Config;
use crate::sys::cpus::Cpus;

/// A number of CPUs, and each one's core, last-level cache and node.
type Topology = (usize, fn(usize) -> [usize; 3]);

const CORE_I5_560M: Topology = (4, |cpu| [cpu % 2, 0, 0]);
const POWEREDGE_R610: Topology = (16, |cpu| [cpu % 8, cpu % 2, cpu % 2]);
/// Six cores with two threads, eight efficiency cores, and two more outside the shared cache.
const CORE_ULTRA_185H: Topology = (22, |cpu| {
    let core = [0, 1, 1, 2, 2, 0, 3, 3, 4, 4, 5, 5].get(cpu).map_or(cpu, |&core| core);
    [core, cpu / 20, 0]
});
const FOUR_XEON_X7550: Topology = (64, |cpu| [cpu % 32, cpu % 4, cpu % 2]);
const TWO_EPYC_7451: Topology = (96, |cpu| [cpu % 48, cpu % 48 / 3, cpu % 48 / 6]);
const HUAWEI_XA320: Topology = (128, |cpu| [cpu, cpu / 32, cpu / 32]);

const ALL: [Topology; 6] =
    [CORE_I5_560M, POWEREDGE_R610, CORE_ULTRA_185H, FOUR_XEON_X7550, TWO_EPYC_7451, HUAWEI_XA320];

struct Machine {
    host: Host,
    _root: TempDir,
}

impl Machine {
    fn bare(cpus: usize) -> Self {
        let root = TempDir::new().unwrap();
        let given = Cpus { allowed: (0..cpus).collect(), usable: cpus, online: cpus };
        let host =
            Host { root: root.path().into(), given, open_files: 65_535, uring_obstacle: None };
        Self { host, _root: root }
    }

    fn new((cpus, place): Topology) -> Self {
        let machine = Self::bare(cpus);
        machine.write(&format!("{CPU_FOLDER}/online"), &ranges(0..cpus));
        for cpu in 0..cpus {
            let sharing = |level: usize| {
                ranges((0..cpus).filter(|&other| place(other)[level] == place(cpu)[level]))
            };
            machine.write_cpu(cpu, "topology/thread_siblings_list", &sharing(0));
            machine.write_cpu(cpu, "cache/index2/shared_cpu_list", &sharing(0));
            machine.write_cpu(cpu, "cache/index3/shared_cpu_list", &sharing(1));
            machine.write_cpu(cpu, &format!("node{}", place(cpu)[2]), "");
        }
        machine
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.host.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    fn write_cpu(&self, cpu: usize, file: &str, text: &str) {
        self.write(&format!("{CPU_FOLDER}/cpu{cpu}/{file}"), text);
    }

    /// Adds a network device with one interrupt.
    fn plug_in(&self, node: &str, interrupted_cpus: &str) {
        self.write("sys/class/net/lo/operstate", "unknown");
        self.write("sys/class/net/eth0/operstate", "up");
        self.write("sys/class/net/eth0/device/numa_node", node);
        self.write("sys/class/net/eth0/device/msi_irqs/40", "msix");
        self.write("proc/irq/40/smp_affinity_list", interrupted_cpus);
    }

    fn confine(&mut self, cpus: impl IntoIterator<Item = usize>) {
        self.host.given.allowed = cpus.into_iter().collect();
        self.host.given.usable = self.host.given.allowed.len();
    }

    fn flags(&self) -> String {
        Plan::new(&self.host, None).flags()
    }

    fn topics(&self, verdict: Verdict) -> Vec<&'static str> {
        let findings = Report::new(&self.host, None).findings.into_iter();
        findings.filter(|finding| finding.verdict == verdict).map(|finding| finding.topic).collect()
    }
}

#[test]
fn each_machine_gets_its_plan() {
    assert_eq!(
        ALL.map(|topology| Machine::new(topology).flags()),
        [
            "--worker-cpu 1 --net-cores 0",
            "--worker-cpu 2 --net-cpus 4,6",
            "--worker-cpu 1 --net-cpus 3,6,8,10,12-15",
            "--worker-cpu 2 --net-cpus 4,6,10,14,18,22,26,30",
            "--worker-cpu 3 --net-cpus 1-2,4-5",
            "--worker-cpu 1 --net-cpus 2-9",
        ]
    );
}

#[test]
fn a_plan_shares_no_core_stays_on_one_node_and_is_valid_as_flags() {
    let mut random = fastrand::Rng::with_seed(1);
    for topology @ (cpus, place) in ALL {
        let mut machine = Machine::new(topology);
        for _ in 0..10 {
            let count = random.usize(1..=cpus);
            machine.confine(random.choose_multiple(0..cpus, count));
            let most = random.usize(..20);
            let plan = Plan::new(&machine.host, Some(most));
            let pinned: Vec<_> = plan.pinned().collect();
            let all = [&pinned[..], &plan.background].concat();
            assert!(all.iter().all(|cpu| machine.host.given.allowed.contains(cpu)));
            for &cpu in &pinned {
                assert_eq!(
                    all.iter().filter(|&&other| place(other)[0] == place(cpu)[0]).count(),
                    1
                );
                assert_eq!(place(cpu)[2], place(pinned[0])[2]);
            }
            assert!(plan.net_cores <= most && pinned.is_empty() == plan.background.is_empty());

            let line = format!("ringkv {}", plan.flags());
            let config = Config::from_command_line(line.split(' ').map(Into::into)).unwrap();
            assert_eq!(config.worker_cpu, pinned.first().copied());
            assert_eq!(ranges(config.net_cpus), ranges(plan.net));
        }
    }
}

#[test]
fn the_plan_moves_to_the_node_of_the_network_device() {
    let machine = Machine::new(TWO_EPYC_7451);
    machine.plug_in("-1", "0");
    assert_eq!(machine.flags(), "--worker-cpu 3 --net-cpus 1-2,4-5");
    machine.plug_in("5", "0");
    assert_eq!(machine.flags(), "--worker-cpu 33 --net-cpus 31-32,34-35");
    let report = Report::new(&machine.host, Some(2)).to_string();
    assert!(report.contains("--worker-cpu 33 --net-cpus 34-35\n"), "{report}");
    assert!(report.ends_with("CPUAffinity=30,33-35,78\n"), "{report}");
}

#[test]
fn the_worker_gets_the_fastest_core() {
    let machine = Machine::new(CORE_ULTRA_185H);
    for cpu in 0..22 {
        let kilohertz = match cpu {
            3 | 4 => "5100000",
            ..12 => "4800000",
            _ => "2500000",
        };
        machine.write_cpu(cpu, "cpufreq/cpuinfo_max_freq", kilohertz);
    }
    assert_eq!(Plan::new(&machine.host, Some(4)).flags(), "--worker-cpu 3 --net-cpus 1,6,8,10");
}

#[test]
fn isolated_cpus_are_used_though_the_process_lacks_them() {
    let mut machine = Machine::new(POWEREDGE_R610);
    machine.write(&format!("{CPU_FOLDER}/isolated"), "5,7,13,15");
    machine.confine((0..16).filter(|cpu| ![5, 7, 13, 15].contains(cpu)));
    assert_eq!(machine.flags(), "--worker-cpu 5 --net-cpus 7");
    assert!(machine.topics(Verdict::Note).is_empty());
    machine.confine([0, 2]);
    assert_eq!(machine.flags(), "--worker-cpu 2 --net-cores 0");
    assert_eq!(machine.topics(Verdict::Note), ["SMT", "isolation"]);
}

#[test]
fn nothing_is_pinned_under_a_quota_or_on_one_core() {
    let mut machine = Machine::new(POWEREDGE_R610);
    machine.host.given.usable = 4;
    assert_eq!(machine.flags(), "--net-cores 2 --busy-poll-us 0");
    assert_eq!(machine.topics(Verdict::Warn), ["CPUs"]);
    machine.confine([1, 9]);
    assert_eq!(machine.flags(), "--net-cores 0 --busy-poll-us 0");
}

#[test]
fn a_host_that_tells_nothing_still_gets_a_plan() {
    let machine = Machine::bare(4);
    assert_eq!(machine.flags(), "--worker-cpu 1 --net-cpus 2-3");
    assert!(machine.topics(Verdict::Warn).is_empty());
}

#[test]
fn each_bad_setting_is_reported_and_its_good_value_is_not() {
    let machine = Machine::new(POWEREDGE_R610);
    machine.plug_in("0", "4");
    machine.write("proc/sys/kernel/osrelease", "6.1.0-18-amd64");
    for cpu in [2, 4] {
        machine.write_cpu(cpu, "cpufreq/scaling_governor", "performance");
    }
    let clock = "sys/devices/system/clocksource/clocksource0/current_clocksource";
    let huge_pages = "sys/kernel/mm/transparent_hugepage/enabled";
    let cpu = |file| format!("{CPU_FOLDER}/{file}");
    for (topic, path, bad, good) in [
        ("governor", &*cpu("cpu6/cpufreq/scaling_governor"), "powersave", "performance"),
        ("idle states", &cpu("cpu2/cpuidle/state3/latency"), "200", "10"),
        ("clock", clock, "hpet", "tsc"),
        ("NUMA", "proc/sys/kernel/numa_balancing", "1", "0"),
        ("interrupts", "proc/irq/40/effective_affinity_list", "2", "6"),
        ("huge pages", huge_pages, "always madvise [never]", "always [madvise] never"),
        ("huge pages", "proc/sys/kernel/osrelease", "5.4.0-42-generic", "5.10.0"),
        ("overcommit", "proc/sys/vm/overcommit_memory", "0", "1"),
        ("swap", "proc/swaps", "Filename Type\n/swap file", "Filename Type"),
        ("backlog", "proc/sys/net/core/somaxconn", "128", "4096"),
    ] {
        machine.write(path, bad);
        let reported = [Verdict::Warn, Verdict::Note].map(|verdict| machine.topics(verdict));
        assert!(reported.concat().contains(&topic), "{topic}");
        machine.write(path, good);
        assert!(machine.topics(Verdict::Ok).contains(&topic), "{topic}");
    }
    let mut machine = machine;
    (machine.host.open_files, machine.host.uring_obstacle) = (4096, Some("denied".into()));
    assert_eq!(machine.topics(Verdict::Warn), ["io_uring", "open files"]);
}
