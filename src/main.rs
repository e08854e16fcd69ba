use std::process::ExitCode;

use ringkv::config::Config;

fn main() -> ExitCode {
    let config =
        Config::from_command_line(std::env::args_os()).unwrap_or_else(|error| error.exit());
    match ringkv::server::run(config) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ringkv: {error}");
            ExitCode::FAILURE
        }
    }
}
