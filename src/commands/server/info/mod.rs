//! INFO: choosing sections and laying them out. A new section is a function and a row in
//! [`SECTIONS`].

mod memory;
mod persistence;
mod replication;
mod sections;
mod text;
mod timing;

use std::fmt::Write;

use text::Text;

use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[INFO];

struct Section {
    title: &'static str,
    write: fn(&Call<'_>, &mut Report),
    by_default: bool,
}

impl Section {
    const fn new(title: &'static str, write: fn(&Call<'_>, &mut Report)) -> Self {
        Self { title, write, by_default: true }
    }

    const fn on_request(self) -> Self {
        Self { by_default: false, ..self }
    }

    fn is_named_by(&self, name: &[u8]) -> bool {
        let is = |word: &str| name.eq_ignore_ascii_case(word.as_bytes());
        is(self.title) || is("all") || is("everything") || (self.by_default && is("default"))
    }
}

const SECTIONS: &[Section] = &[
    Section::new("Server", sections::server),
    Section::new("Clients", sections::clients),
    Section::new("Memory", memory::memory),
    Section::new("Persistence", persistence::persistence),
    Section::new("Stats", sections::stats),
    Section::new("Replication", replication::replication),
    Section::new("CPU", sections::cpu),
    Section::new("Cores", timing::cores).on_request(),
    Section::new("Modules", |_, _| {}),
    Section::new("Commandstats", sections::commandstats).on_request(),
    Section::new("Errorstats", sections::errorstats),
    Section::new("Latencystats", timing::latencystats).on_request(),
    Section::new("Cluster", sections::cluster),
    Section::new("Keyspace", sections::keyspace),
];

struct Report(String);

impl Report {
    /// Room for the default sections.
    const USUAL_SIZE: usize = 6 * 1024;

    fn heading(&mut self, title: &str) {
        let gap = if self.0.is_empty() { "" } else { "\r\n" };
        _ = write!(self.0, "{gap}# {title}\r\n");
    }

    fn field(&mut self, name: impl Text, value: impl Text) {
        name.append_to(&mut self.0);
        self.0.push(':');
        value.append_to(&mut self.0);
        self.0.push_str("\r\n");
    }

    fn decimal(&mut self, name: &str, value: f64, places: usize) {
        self.field(name, format_args!("{value:.places$}"));
    }

    /// A size, followed by its `_human` form.
    fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        self.field(format_args!("{name}_human"), human_size(bytes));
    }
}

fn human_size(bytes: usize) -> String {
    match bytes.max(1).ilog(1024) as usize {
        0 => format!("{bytes}B"),
        power => {
            let unit = char::from(b"BKMGTPE"[power]);
            format!("{:.2}{unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
        }
    }
}

const INFO: Command = Command::new("info", -1, info)
    .flags(LOADING | STALE)
    .categories(Categories::DANGEROUS)
    .usage("[section [section ...]]")
    .summary("Returns the server's state and statistics.");

fn info(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.server.stats.note_memory();
    let mut report = Report(String::with_capacity(Report::USUAL_SIZE));
    for section in SECTIONS {
        let named = args.tail(1).any(|name| section.is_named_by(name));
        if named || (args.len() == 1 && section.by_default) {
            report.heading(section.title);
            (section.write)(cx, &mut report);
        }
    }
    cx.reply.verbatim(report.0);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::human_size;

    #[test]
    fn sizes_take_the_largest_unit_that_fits() {
        let sizes = [0, 1023, 1024, 3 << 19, 5 << 30].map(human_size);
        assert_eq!(sizes, ["0B", "1023B", "1.00K", "1.50M", "5.00G"]);
    }
}
