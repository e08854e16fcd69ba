//! The types of the settings that are more than a number or a string, and their spellings.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::{Duration, Instant};

use super::MIB;
use super::format::{Format, INT_MAX, Parsed, one_of, read_integer, read_memory};

/// The highest CPU that an affinity mask can name.
pub(super) const MAX_CPU: i64 = 1023;
const MAX_BIND_ADDRESSES: usize = 16;

/// The least important messages that are logged, in rising order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Debug,
    Verbose,
    #[default]
    Notice,
    Warning,
    Nothing,
}

pub(super) fn log_level() -> Format<LogLevel> {
    one_of(&[
        ("debug", LogLevel::Debug),
        ("verbose", LogLevel::Verbose),
        ("notice", LogLevel::Notice),
        ("warning", LogLevel::Warning),
        ("nothing", LogLevel::Nothing),
    ])
}

/// Which clients may do something dangerous.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Permission {
    #[default]
    No,
    Yes,
    Local,
}

impl Permission {
    /// `is_local` says that the client came over loopback or a Unix socket.
    pub fn allows(self, is_local: bool) -> bool {
        self == Self::Yes || (self == Self::Local && is_local)
    }
}

pub(super) fn permission() -> Format<Permission> {
    one_of(&[("no", Permission::No), ("yes", Permission::Yes), ("local", Permission::Local)])
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IoBackend {
    #[default]
    Auto,
    Uring,
    Epoll,
}

pub(super) fn io_backend() -> Format<IoBackend> {
    one_of(&[("auto", IoBackend::Auto), ("uring", IoBackend::Uring), ("epoll", IoBackend::Epoll)])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindAddress {
    pub ip: IpAddr,
    /// The server starts even if the machine lacks this address.
    pub optional: bool,
}

const ANY_IPV4: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
const ANY_IPV6: IpAddr = IpAddr::V6(Ipv6Addr::UNSPECIFIED);

impl BindAddress {
    pub(super) const EVERYWHERE: [Self; 2] =
        [Self { ip: ANY_IPV4, optional: false }, Self { ip: ANY_IPV6, optional: true }];

    fn parse(word: &str) -> Parsed<Self> {
        let address = word.strip_prefix('-').unwrap_or(word);
        let ip = match address {
            "*" => ANY_IPV4,
            "::*" => ANY_IPV6,
            "localhost" => Ipv4Addr::LOCALHOST.into(),
            _ => address
                .parse()
                .map_err(|_| "each address must be an IP address, '*', '::*' or 'localhost'")?,
        };
        let optional = word.starts_with('-');
        Ok(Self { ip, optional })
    }

    fn print(&self) -> String {
        let prefix = if self.optional { "-" } else { "" };
        match self.ip {
            ANY_IPV4 => format!("{prefix}*"),
            ANY_IPV6 => format!("{prefix}::*"),
            ip => format!("{prefix}{ip}"),
        }
    }
}

pub(super) fn bind_addresses() -> Format<Vec<BindAddress>> {
    Format::new(
        "ADDRESS",
        |text, _| {
            let text = lowercase(text);
            let words = text.split_ascii_whitespace();
            if words.clone().count() > MAX_BIND_ADDRESSES {
                return Err("Too many bind addresses specified.".into());
            }
            words.map(BindAddress::parse).collect()
        },
        |addresses: &Vec<_>| join(addresses, BindAddress::print, " "),
    )
}

/// When a client that does not read its replies is dropped. A size of zero is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    pub hard: usize,
    /// May be exceeded for `soft_seconds` at a stretch.
    pub soft: usize,
    pub soft_seconds: u32,
}

impl OutputLimit {
    /// Whether `unsent` bytes are too many. It keeps in `since` when they passed the soft limit.
    #[inline]
    pub fn is_passed(self, unsent: usize, since: &mut Option<Instant>) -> bool {
        let reached = |limit: usize| limit > 0 && unsent >= limit;
        *since = reached(self.soft).then(|| since.unwrap_or_else(Instant::now));
        let grace = Duration::from_secs(self.soft_seconds.into());
        reached(self.hard) || since.is_some_and(|since| since.elapsed() > grace)
    }

    fn parse(hard: &str, soft: &str, soft_seconds: &str) -> Option<Self> {
        Some(Self {
            hard: read_memory(hard.as_bytes())?,
            soft: read_memory(soft.as_bytes())?,
            soft_seconds: read_integer(soft_seconds.as_bytes(), 0, INT_MAX).ok()?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputLimits {
    pub normal: OutputLimit,
    pub replica: OutputLimit,
    pub pubsub: OutputLimit,
}

impl Default for OutputLimits {
    fn default() -> Self {
        let mebibytes =
            |hard, soft| OutputLimit { hard: hard * MIB, soft: soft * MIB, soft_seconds: 60 };
        Self {
            normal: OutputLimit::default(),
            replica: mebibytes(256, 64),
            pubsub: mebibytes(32, 8),
        }
    }
}

/// Classes that the text does not name keep their limits.
pub(super) fn output_limits() -> Format<OutputLimits> {
    Format::new("CLASS HARD SOFT SECONDS", parse_output_limits, |limits| {
        let classes =
            [("normal", limits.normal), ("slave", limits.replica), ("pubsub", limits.pubsub)];
        let print = |(class, limit): &(&str, OutputLimit)| {
            format!("{class} {} {} {}", limit.hard, limit.soft, limit.soft_seconds)
        };
        join(&classes, print, " ")
    })
}

fn parse_output_limits(text: &[u8], previous: &OutputLimits) -> Parsed<OutputLimits> {
    let refuse = |problem: &str| format!("{problem} in buffer limit configuration.");
    let text = lowercase(text);
    let words: Vec<_> = text.split_ascii_whitespace().collect();
    let (classes, []) = words.as_chunks() else {
        return Err(refuse("Wrong number of arguments"));
    };
    let mut limits = *previous;
    for &[class, hard, soft, soft_seconds] in classes {
        let limit = match class {
            "normal" => &mut limits.normal,
            "replica" | "slave" => &mut limits.replica,
            "pubsub" => &mut limits.pubsub,
            _ => return Err(refuse("Invalid client class specified")),
        };
        *limit = OutputLimit::parse(hard, soft, soft_seconds)
            .ok_or_else(|| refuse("Error in hard, soft or soft_seconds setting"))?;
    }
    Ok(limits)
}

/// CPUs and ranges of them, in the order given. `auto` is the empty list.
pub(super) fn cpu_list() -> Format<Vec<usize>> {
    Format::new(
        "auto|LIST",
        |text, _| read_cpu_list(text),
        |cpus: &Vec<_>| match cpus.as_slice() {
            [] => "auto".into(),
            cpus => join(cpus, usize::to_string, ","),
        },
    )
}

/// Reads a list such as `2-5,8`, which is the kernel's form too.
pub fn read_cpu_list(text: &[u8]) -> Result<Vec<usize>, String> {
    let text = lowercase(text);
    let mut cpus = Vec::new();
    if matches!(text.as_str(), "" | "auto") {
        return Ok(cpus);
    }
    let read = |cpu: &str| read_integer::<usize>(cpu.trim().as_bytes(), 0, MAX_CPU);
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let range = match (read(first), read(last)) {
            (Ok(first), Ok(last)) if first <= last => first..=last,
            _ => {
                return Err(format!("argument must list CPUs up to {MAX_CPU}, like 2-5,8"));
            }
        };
        if let Some(cpu) = cpus.iter().find(|&cpu| range.contains(cpu)) {
            return Err(format!("CPU {cpu} is listed twice"));
        }
        cpus.extend(range);
    }
    Ok(cpus)
}

fn lowercase(text: &[u8]) -> String {
    String::from_utf8_lossy(text).to_ascii_lowercase()
}

fn join<T>(items: &[T], print: impl Fn(&T) -> String, separator: &str) -> String {
    items.iter().map(print).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::Permission;

    #[test]
    fn only_local_permission_depends_on_the_client() {
        let permissions = [Permission::No, Permission::Yes, Permission::Local];
        assert_eq!(permissions.map(|p| p.allows(true)), [false, true, true]);
        assert_eq!(permissions.map(|p| p.allows(false)), [false, true, false]);
    }
}
