//! Runs the examples in `docs/recipes.md`.

use crate::harness::each_setup;

#[test]
fn every_recipe_gets_the_replies_that_it_shows() {
    let page = include_str!("../../docs/recipes.md");
    let examples: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    assert_eq!(examples.len(), page.matches("\n## ").count(), "one example to each recipe");
    each_setup(|server| {
        for example in &examples {
            let mut client = server.connect();
            client.check(&[("flushall", "OK")]);
            let mut lines = example.trim().lines();
            while let Some(line) = lines.next() {
                let command = line.strip_prefix("> ").expect("a command");
                client.check(&[(command, lines.next().expect("a reply"))]);
            }
        }
    });
}
