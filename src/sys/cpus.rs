//! Which CPUs the process may use, and pinning threads to them.

use core_affinity::CoreId;

#[derive(Clone, Debug)]
pub struct Cpus {
    /// The CPUs in the affinity mask, in order.
    pub allowed: Vec<usize>,
    /// How many can be kept busy at once, given the mask and the cgroup's quota.
    pub usable: usize,
    /// How many the machine has online.
    pub online: usize,
}

impl Cpus {
    pub fn detect() -> Self {
        let allowed = core_affinity::get_core_ids().unwrap_or_default();
        let allowed: Vec<usize> = allowed.into_iter().map(|core| core.id).collect();
        let online = std::fs::read_to_string("/proc/stat").map_or(allowed.len(), |stat| {
            stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu ")).count()
        });
        Self {
            allowed,
            usable: std::thread::available_parallelism().map_or(1, usize::from),
            online,
        }
    }
}

/// Pins the calling thread. Returns whether the kernel allowed it.
pub fn pin_to(cpu: usize) -> bool {
    core_affinity::set_for_current(CoreId { id: cpu })
}
