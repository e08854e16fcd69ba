//! Keeps the tables in docs/configuration.md equal to the table of settings.

use std::{env, fs};

use super::setting::{Access, Setting};
use super::table::GROUPS;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");
const MARKER: &str =
    "<!-- Generated from here on: UPDATE_DOCS=1 cargo test --lib config::docs -->\n";

fn row(setting: &Setting) -> String {
    let access = match setting.access {
        Access::Mutable => "yes",
        Access::Protected => "protected",
        Access::Immutable => "no",
    };
    let cells = [
        format!("`{}`", setting.name),
        format!("`{}`", setting.hint.replace('|', "\\|")),
        format!("`{}`", setting.default_text()),
        access.to_owned(),
        setting.description(),
    ];
    format!("| {} |\n", cells.join(" | "))
}

#[test]
fn the_configuration_page_is_current() {
    let page = fs::read_to_string(PATH).unwrap();
    let (introduction, _) = page.split_once(MARKER).expect("the page has the marker");
    let mut expected = format!("{introduction}{MARKER}");
    for (heading, settings) in GROUPS.iter() {
        expected += &format!("\n## {heading}\n\n");
        expected += "| Setting | Value | Default | CONFIG SET | Meaning |\n|---|---|---|---|---|\n";
        expected.extend(settings.iter().map(row));
    }
    if env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
        fs::write(PATH, &expected).unwrap();
    }
    assert!(
        fs::read_to_string(PATH).unwrap() == expected,
        "docs/configuration.md is stale: run this test with UPDATE_DOCS=1"
    );
}
