//! What `/sys` and `/proc` tell. A file that is missing, as many are in containers and guests,
//! leaves its fact unknown.

use std::fs;
use std::path::PathBuf;
use std::str::FromStr;

use rustix::process::{Resource, getrlimit};

use crate::config::read_cpu_list;
use crate::server;
use crate::sys::cpus::Cpus;

pub const CPU_FOLDER: &str = "sys/devices/system/cpu";

pub struct Host {
    /// The folder that holds `sys` and `proc`.
    pub root: PathBuf,
    /// What this process was given, which a server started the same way would get too.
    pub given: Cpus,
    pub open_files: u64,
    /// Why io_uring cannot be used.
    pub uring_obstacle: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Cpu {
    pub id: usize,
    /// Its physical core and its last-level cache, each named by the lowest CPU that shares it.
    pub core: usize,
    pub cache: usize,
    pub node: usize,
    /// The scheduler's measure of it, then its top frequency. Either can mark an efficiency core.
    pub speed: (u64, u64),
    pub isolated: bool,
}

pub struct Interface {
    pub name: String,
    pub node: Option<usize>,
    /// Each interrupt's number, and the CPUs that take it.
    pub interrupts: Vec<(String, Vec<usize>)>,
}

impl Host {
    pub fn this() -> Self {
        Self {
            root: "/".into(),
            given: Cpus::detect(),
            open_files: getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX),
            uring_obstacle: server::uring_obstacle(),
        }
    }

    pub fn read<T: FromStr>(&self, path: &str) -> Option<T> {
        fs::read_to_string(self.root.join(path)).ok()?.trim().parse().ok()
    }

    /// The option in brackets, in a file such as `always [madvise] never`.
    pub fn chosen(&self, path: &str) -> Option<String> {
        let options: String = self.read(path)?;
        Some(options.split_once('[')?.1.split_once(']')?.0.to_owned())
    }

    pub fn cpu_list(&self, path: &str) -> Vec<usize> {
        let text: String = self.read(path).unwrap_or_default();
        read_cpu_list(text.as_bytes()).unwrap_or_default()
    }

    /// The names in a folder, with numbers in their natural order.
    pub fn names_in(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(path)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
        names.sort_by_cached_key(|name| (name.len(), name.clone()));
        names
    }

    /// Every CPU that is online.
    pub fn cpus(&self) -> Vec<Cpu> {
        let mut online = self.cpu_list(&format!("{CPU_FOLDER}/online"));
        if online.is_empty() {
            online.clone_from(&self.given.allowed);
        }
        let isolated = self.cpu_list(&format!("{CPU_FOLDER}/isolated"));
        online.into_iter().map(|id| self.cpu(id, isolated.contains(&id))).collect()
    }

    fn cpu(&self, id: usize, isolated: bool) -> Cpu {
        let folder = format!("{CPU_FOLDER}/cpu{id}");
        let lowest = |file: &str| self.cpu_list(&format!("{folder}/{file}")).into_iter().min();
        let number = |file| self.read(&format!("{folder}/{file}")).unwrap_or(0);
        let caches = self.names_in(&format!("{folder}/cache"));
        let cache =
            caches.iter().rev().find_map(|name| lowest(&format!("cache/{name}/shared_cpu_list")));
        let node = |name: &String| name.strip_prefix("node")?.parse().ok();
        Cpu {
            id,
            core: lowest("topology/thread_siblings_list").unwrap_or(id),
            cache: cache.unwrap_or(0),
            node: self.names_in(&folder).iter().find_map(node).unwrap_or(0),
            speed: (number("cpu_capacity"), number("cpufreq/cpuinfo_max_freq")),
            isolated,
        }
    }

    /// The network devices that are up.
    pub fn interfaces(&self) -> Vec<Interface> {
        self.names_in("sys/class/net").into_iter().filter_map(|name| self.interface(name)).collect()
    }

    fn interface(&self, name: String) -> Option<Interface> {
        let folder = format!("sys/class/net/{name}");
        self.read::<String>(&format!("{folder}/operstate")).filter(|state| state != "down")?;
        // A virtio device hangs under the PCI device that has the interrupts.
        let mut devices = ["device", "device/.."].into_iter().map(|at| format!("{folder}/{at}"));
        let device = devices.find(|device| self.root.join(device).join("msi_irqs").exists())?;
        let with_cpus = |number: String| {
            let list = |file| self.cpu_list(&format!("proc/irq/{number}/{file}"));
            let effective = list("effective_affinity_list");
            let cpus = if effective.is_empty() { list("smp_affinity_list") } else { effective };
            (number, cpus)
        };
        Some(Interface {
            name,
            node: self.read(&format!("{device}/numa_node")),
            interrupts: self
                .names_in(&format!("{device}/msi_irqs"))
                .into_iter()
                .map(with_cpus)
                .collect(),
        })
    }
}
