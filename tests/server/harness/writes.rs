//! Scripts whose replies do not matter: lines of commands, with ` ; ` between those of one line.

use super::Client;

/// Uses every command that writes. `PORT` stands for that of a server to migrate keys to.
pub const WRITES: &str = include_str!("writes.txt");

/// Each line has its own keys, so that no mistake is covered up by a later write.
pub fn commands(script: &str) -> impl Iterator<Item = String> {
    let lines = script.lines().enumerate().filter(|(_, line)| !line.starts_with('#'));
    lines.flat_map(|(number, line)| {
        line.split(" ; ").map(move |command| command.replace('@', &format!("{number}:")))
    })
}

/// Runs a script, and checks that no command in it fails.
pub fn run_all(client: &mut Client, script: &str) {
    for command in commands(script) {
        let reply = client.run(&command);
        assert!(!reply.starts_with('-'), "{command}: {reply}");
    }
}
