//! Decides how many threads there are, where they run, and how long they spin.

use std::fmt;
use std::time::Duration;

use crate::config::Config;
use crate::sys::cpus::Cpus;

/// Unpipelined, a request costs a network core some thirty times what it costs the worker, so this
/// many are all useful. More would take over a big machine unasked.
pub const MOST_AUTOMATIC_NET_CORES: usize = 8;
/// Long enough to bridge the hop between two threads, and the gaps in a busy client's requests.
const AUTOMATIC_SPIN: Duration = Duration::from_micros(50);

/// One CPU is the worker's, and one is left for background threads and the kernel.
pub fn automatic_net_cores(cpus: usize) -> usize {
    cpus.saturating_sub(2).min(MOST_AUTOMATIC_NET_CORES)
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("net-cpus lists {cpus} CPUs, but net-cores is {cores}; list one for each network core")]
pub struct Mismatch {
    cpus: usize,
    cores: usize,
}

/// Each thread's CPU, or `None` where the scheduler chooses.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub worker: Option<usize>,
    /// Empty when the worker does its own I/O.
    pub net: Vec<Option<usize>>,
    /// The worker's, and the network cores'.
    pub spin: Duration,
    pub net_spin: Duration,
}

impl Layout {
    pub fn plan(config: &Config, cpus: &Cpus) -> Result<Self, Mismatch> {
        let listed = &config.net_cpus;
        let cores = match config.net_cores {
            Some(cores) if listed.is_empty() || listed.len() == cores => cores,
            Some(cores) => return Err(Mismatch { cpus: listed.len(), cores }),
            None if !listed.is_empty() => listed.len(),
            None => automatic_net_cores(cpus.usable),
        };

        // Whoever confined the process has set its CPUs aside. Otherwise every instance on the
        // machine would pick the same ones.
        let confined = cpus.allowed.len() < cpus.online && cores < cpus.allowed.len();
        let unclaimed = |cpu: &usize| config.worker_cpu != Some(*cpu) && !listed.contains(cpu);
        let mut spare = cpus.allowed.iter().copied().filter(unclaimed).filter(|_| confined);
        let worker = config.worker_cpu.or_else(|| spare.next());
        let net: Vec<_> =
            (0..cores).map(|core| listed.get(core).copied().or_else(|| spare.next())).collect();

        // Spinning pays only on a CPU that nothing else wants, and must not eat into a quota.
        let all_pinned_apart = worker.is_some() && !net.contains(&None) && !net.contains(&worker);
        let chosen = config.worker_cpu.is_some() || cores > 0 && cpus.usable > cores;
        let automatic = if all_pinned_apart && chosen { AUTOMATIC_SPIN } else { Duration::ZERO };
        let spin = |does_io: bool| match config.busy_poll_us {
            Some(micros) => Duration::from_micros(micros.into()),
            // The kernel polls devices only for a thread that waits, so a spin would put that off.
            None if does_io && config.napi_busy_poll_us > 0 => Duration::ZERO,
            None => automatic,
        };
        Ok(Self { worker, net, spin: spin(cores == 0), net_spin: spin(true) })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place =
            |cpu: &Option<usize>| cpu.map_or("any CPU".to_owned(), |cpu| format!("CPU {cpu}"));
        write!(formatter, "worker on {}", place(&self.worker))?;
        if self.net.is_empty() {
            write!(formatter, ", doing its own I/O")?;
        } else if self.net.iter().all(Option::is_none) {
            write!(formatter, "; network cores: {}, on any CPU", self.net.len())?;
        } else {
            let places: Vec<_> = self.net.iter().map(place).collect();
            write!(formatter, "; network cores on {}", places.join(", "))?;
        }
        write!(formatter, "; busy polling for {} us", self.spin.as_micros())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(
        config: Config,
        allowed: std::ops::Range<usize>,
        usable: usize,
        online: usize,
    ) -> String {
        let cpus = Cpus { allowed: allowed.collect(), usable, online };
        Layout::plan(&config, &cpus)
            .map_or_else(|error| error.to_string(), |layout| layout.to_string())
    }

    #[test]
    fn small_machines_and_small_quotas_get_no_network_cores() {
        let alone = "worker on any CPU, doing its own I/O; busy polling for 0 us";
        assert_eq!(plan(Config::default(), 0..2, 2, 2), alone);
        assert_eq!(plan(Config::default(), 0..64, 2, 64), alone);
    }

    #[test]
    fn an_unconfined_process_pins_nothing() {
        let expected = "worker on any CPU; network cores: 2, on any CPU; busy polling for 0 us";
        assert_eq!(plan(Config::default(), 0..4, 4, 4), expected);
    }

    #[test]
    fn a_confined_process_pins_within_its_mask() {
        let expected = "worker on CPU 4; network cores on CPU 5, CPU 6; busy polling for 50 us";
        assert_eq!(plan(Config::default(), 4..8, 4, 16), expected);
        let expected = "worker on CPU 3, doing its own I/O; busy polling for 0 us";
        assert_eq!(plan(Config::default(), 3..4, 1, 16), expected);
    }

    #[test]
    fn threads_that_share_a_cpu_do_not_spin() {
        let config = Config { net_cores: Some(1), ..Config::default() };
        let expected = "worker on any CPU; network cores: 1, on any CPU; busy polling for 0 us";
        assert_eq!(plan(config, 0..1, 1, 2), expected);
        let config = Config { worker_cpu: Some(0), net_cpus: vec![0], ..Config::default() };
        assert_eq!(
            plan(config, 0..2, 2, 2),
            "worker on CPU 0; network cores on CPU 0; busy polling for 0 us"
        );
    }

    #[test]
    fn napi_polling_takes_the_place_of_the_network_cores_spin() {
        let config = Config { napi_busy_poll_us: 100, ..Config::default() };
        let cpus = Cpus { allowed: vec![4, 5, 6], usable: 3, online: 8 };
        let layout = Layout::plan(&config, &cpus).unwrap();
        assert_eq!((layout.spin, layout.net_spin), (AUTOMATIC_SPIN, Duration::ZERO));
    }

    #[test]
    fn listed_cpus_set_the_number_of_network_cores() {
        let config = Config { worker_cpu: Some(1), net_cpus: vec![2, 3], ..Config::default() };
        let expected = "worker on CPU 1; network cores on CPU 2, CPU 3; busy polling for 50 us";
        assert_eq!(plan(config.clone(), 0..16, 16, 16), expected);
        let mismatched = Config { net_cores: Some(3), ..config };
        assert!(
            plan(mismatched, 0..16, 16, 16)
                .starts_with("net-cpus lists 2 CPUs, but net-cores is 3")
        );
    }
}
