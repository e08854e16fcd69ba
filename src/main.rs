//! Runs the tool that the first argument names, or else the server.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use ringkv::config::{self, Config, StartError};
use ringkv::server::check;

/// A subcommand: `ringkv NAME ...`.
struct Tool {
    command: fn() -> Command,
    run: fn(&ArgMatches) -> ExitCode,
}

const TOOLS: &[Tool] = &[
    Tool { command: check::command, run: check::run },
    Tool { command: doctor_command, run: examine_host },
    Tool { command: completions_command, run: print_completions },
];

fn main() -> ExitCode {
    let first = env::args_os().nth(1).unwrap_or_default();
    let Some(tool) = TOOLS.iter().find(|tool| first == (tool.command)().get_name()) else {
        return serve();
    };
    let matches =
        command().try_get_matches().unwrap_or_else(|error| StartError::from(error).exit());
    let (_, arguments) = matches.subcommand().expect("the first argument names a tool");
    (tool.run)(arguments)
}

fn command() -> Command {
    let tools = TOOLS.iter().map(|tool| (tool.command)());
    config::server_command().subcommands(tools).disable_help_subcommand(true)
}

fn serve() -> ExitCode {
    let config = Config::from_arguments(command(), env::args_os());
    exit_code(ringkv::server::run(config.unwrap_or_else(|error| error.exit())))
}

fn exit_code(outcome: Result<(), impl std::error::Error>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("ringkv: {error}");
    ExitCode::FAILURE
}

fn doctor_command() -> Command {
    let net_cores = Arg::new("N").long("net-cores").value_parser(value_parser!(u8).range(..=128));
    Command::new("doctor")
        .about("Check this host without changing it, and recommend flags")
        .arg(net_cores.help("Plan for at most this many network cores"))
}

fn examine_host(arguments: &ArgMatches) -> ExitCode {
    let net_cores = arguments.get_one::<u8>("N").map(|&most| most.into());
    exit_code(write!(io::stdout(), "{}", ringkv::doctor::Report::of_this_host(net_cores)))
}

fn completions_command() -> Command {
    Command::new("completions")
        .about("Print the completion script for a shell")
        .arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell)))
}

fn print_completions(arguments: &ArgMatches) -> ExitCode {
    let shell = *arguments.get_one::<Shell>("SHELL").expect("it is required");
    // The generator panics if it cannot write, as when the reader of a pipe has left.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), env!("CARGO_PKG_NAME"), &mut script);
    exit_code(io::stdout().write_all(&script))
}
