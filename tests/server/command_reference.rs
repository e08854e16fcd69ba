//! Keeps the tables in docs/commands.md equal to the command table.

use std::collections::BTreeMap;
use std::{env, fs};

use ringkv::commands::FAMILIES;
use ringkv::engine::{Registered, Registry};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const MARKER: &str =
    "<!-- Generated from here on: UPDATE_DOCS=1 cargo test --test server command_reference -->\n";

fn row(command: &Registered) -> String {
    let name = command.full_name.replace('|', " ").to_uppercase();
    let syntax = format!("{name} {}", command.spec.usage).replace('|', "\\|");
    let categories: Vec<_> = command.categories().iter_names().map(|(name, _)| name).collect();
    let categories = categories.join(" ").to_lowercase();
    assert!(command.spec.summary.ends_with('.'), "{name} needs a summary");
    format!("| `{}` | {} | {categories} |\n", syntax.trim_end(), command.spec.summary)
}

#[test]
fn the_command_reference_is_current() {
    let registry = Registry::new(FAMILIES);
    let mut groups: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for command in registry.all().iter().filter(|command| command.spec.handler.is_some()) {
        groups.entry(command.family.name).or_default().insert(&command.full_name, row(command));
    }

    let page = fs::read_to_string(PATH).unwrap();
    let (introduction, _) = page.split_once(MARKER).expect("the page has the marker");
    let links: Vec<_> = groups.keys().map(|group| format!("[{group}](#{group})")).collect();
    let mut expected = format!("{introduction}{MARKER}\nGroups: {}.\n", links.join(", "));
    for (group, rows) in groups {
        expected +=
            &format!("\n## {group}\n\n| Command | Summary | ACL categories |\n|---|---|---|\n");
        expected.extend(rows.into_values());
    }
    if env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
        fs::write(PATH, &expected).unwrap();
    } else {
        assert!(page == expected, "docs/commands.md is stale: run this test with UPDATE_DOCS=1");
    }
}
