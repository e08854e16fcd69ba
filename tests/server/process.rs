//! The process: how it starts, refuses to start, sleeps and ends.

use std::net::{Ipv4Addr, TcpListener};

use ringkv::sys::cpus::Cpus;
use rustix::process::Signal;

use crate::harness::{SETUPS, Server, each_setup, each_setup_with, eventually, noise};

/// Starts a server that must refuse, and returns what it said.
fn refusal(flags: &[&str]) -> String {
    loop {
        let mut server = Server::spawn(|command| _ = command.args(flags));
        assert_eq!(server.wait_for_exit(), Some(1));
        let log = server.log();
        assert!(!log.contains("Ready") && !log.contains("panicked"));
        // Another test can take the port that the harness chose.
        if !log.contains(&format!(":{}: Address already in use", server.port)) {
            return log;
        }
    }
}

#[test]
fn each_way_to_stop_exits_with_zero_and_frees_the_port_at_once() {
    let ways: [fn(&Server); 3] = [
        |server| server.send_signal(Signal::TERM),
        |server| server.send_signal(Signal::INT),
        |server| {
            let mut client = server.connect();
            client.write(b"ping\r\nshutdown\r\nping\r\n");
            client.expect_bytes(b"+PONG\r\n");
            assert_eq!(client.drain(), 0);
        },
    ];
    for stop in ways {
        each_setup(|server| {
            // A client that does not read its replies must not hold up the exit.
            let mut stuck = server.connect();
            stuck.store(b"k", &noise(1 << 20));
            stuck.write(&b"get k\r\n".repeat(50));
            stop(server);
            assert_eq!(server.wait_for_exit(), Some(0));
            TcpListener::bind((Ipv4Addr::LOCALHOST, server.port)).unwrap();
        });
    }
}

#[test]
fn a_server_starts_on_the_port_of_one_that_was_just_killed() {
    for setup in SETUPS {
        let killed = Server::start(&setup);
        let (port, mut client) = (killed.port, killed.connect());
        client.check(&[("set k v", "OK")]);
        drop(killed);
        let mut server = Server::spawn(|command| {
            command.args(setup).args(["--port", &port.to_string()]);
        });
        server.port = port;
        eventually(|| server.log().contains("Ready") || server.log().contains("cannot"));
        server.connect().check(&[("get k", "nil")]);
    }
}

/// Runs `test` on a thread whose children get `errno` from io_uring, as in a default container.
fn with_io_uring_denied(errno: i32, test: impl FnOnce() + Send + 'static) {
    let calls = [libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register];
    crate::harness::with_calls_failing(&calls, errno, test);
}

#[test]
fn auto_falls_back_to_epoll_when_io_uring_is_denied() {
    assert!(Server::start(&[]).log().contains("Using io_uring"));
    for (errno, cores) in [(libc::EPERM, "0"), (libc::EPERM, "2"), (libc::ENOSYS, "0")] {
        with_io_uring_denied(errno, move || {
            let server = Server::start(&["--net-cores", cores]);
            server.connect().check(&[("ping", "PONG")]);
            let log = server.log();
            let mentions: Vec<_> = log.lines().filter(|line| line.contains("io_uring")).collect();
            assert_eq!(mentions.len(), 1);
            assert!(mentions[0].contains("to epoll") && mentions[0].contains("seccomp"));
            assert!(log.contains("Using epoll"));
        });
    }
}

#[test]
fn demanding_io_uring_where_it_is_denied_is_a_clear_error() {
    with_io_uring_denied(libc::EPERM, || {
        let log = refusal(&["--io-backend", "uring"]);
        assert!(log.contains("io_uring is unavailable: a seccomp filter"), "{log}");
        assert!(log.contains("--io-backend auto or epoll"), "{log}");
    });
}

/// The name and the allowed CPUs of each serving thread, in order of name.
fn serving_threads(server: &Server) -> Vec<(String, String)> {
    let names = server.thread_status("Name").into_iter();
    let mut threads: Vec<_> = names.zip(server.thread_status("Cpus_allowed_list")).collect();
    threads.retain(|(name, _)| name == "ringkv-worker" || name.starts_with("ringkv-net"));
    threads.sort();
    threads
}

#[test]
fn threads_are_named_and_pinned_as_asked() {
    let allowed = Cpus::detect().allowed;
    let (first, last) = (allowed[0].to_string(), allowed[allowed.len() - 1].to_string());
    let thread = |name: &str, cpu: &str| (format!("ringkv-{name}"), cpu.to_owned());
    for backend in ["uring", "epoll"] {
        let flags = ["--io-backend", backend, "--worker-cpu", &last];
        let alone = Server::start(&[&flags[..], &["--net-cores", "0"]].concat());
        assert_eq!(serving_threads(&alone), [thread("worker", &last)]);

        let net_cpus = format!("{first},{last}");
        let server = Server::start(&[&flags[..], &["--net-cpus", &net_cpus]].concat());
        let expected = [thread("net-0", &first), thread("net-1", &last), thread("worker", &last)];
        assert_eq!(serving_threads(&server), expected);
        server.connect().check(&[("ping", "PONG")]);
    }
}

#[test]
fn threads_are_pinned_unasked_only_in_a_confined_process() {
    let cpus = Cpus::detect();
    let server = Server::start(&["--net-cores", "0"]);
    let whole_mask = &server.thread_status("Cpus_allowed_list")[0];
    let confined = cpus.allowed.len() < cpus.online;
    let expected = if confined { &cpus.allowed[0].to_string() } else { whole_mask };
    assert_eq!(&serving_threads(&server)[0].1, expected);
}

#[test]
fn an_idle_server_sleeps_even_with_busy_polling() {
    each_setup_with(&["--busy-poll-us", "200"], |server| {
        let [mut idle, mut unread, mut unfinished] = [(); 3].map(|()| server.connect());
        idle.check(&[("set later v ex 1000", "OK")]);
        unread.store(b"k", &noise(1 << 20));
        unread.write(&b"get k\r\n".repeat(50));
        unfinished.write(b"*2\r\n$3\r\nget\r\n");
        eventually(|| server.is_asleep());
        idle.check(&[("ping", "PONG")]);
    });
}

#[test]
fn the_log_is_plain_text() {
    let log = Server::start(&[]).log();
    assert!(log.chars().all(|char| char == '\n' || !char.is_control()), "{log:?}");
}

#[test]
fn a_port_in_use_is_a_clear_error_and_its_owner_carries_on() {
    let owner = Server::start(&[]);
    let log = refusal(&["--port", &owner.port.to_string()]);
    let expected = format!("cannot listen on 127.0.0.1:{}: Address already in use", owner.port);
    assert!(log.contains(&expected), "{log}");
    owner.connect().check(&[("ping", "PONG")]);
}

#[test]
fn a_bad_flag_is_a_clear_error() {
    let cases: [(&[&str], &str); 12] = [
        (&["--prot", "7000"], "prot"),
        (&["--port", "70000"], "port"),
        (&["--io-backend", "kqueue"], "epoll"),
        (&["--port", "0"], "nowhere to listen"),
        (&["--dir", "missing"], "'dir': No such file or directory"),
        (&["--logfile", "missing/log"], "missing/log"),
        (&["--net-cores", "1", "--net-cpus", "0,1"], "net-cpus lists 2 CPUs"),
        (&["--worker-cpu", "1023"], "CPU 1023"),
        (&["--worker-cpu", "100000"], "worker-cpu"),
        (&["--cluster-enabled", "yes"], "no cluster mode"),
        (&["--rename-command", "flushal", ""], "command line: rename-command: there is no such"),
        (&["--rename-command del ''", "--rename-command get del"], "is that of a command"),
    ];
    for (flags, expected) in cases {
        let log = refusal(flags);
        assert!(log.contains(expected), "{flags:?} gave: {log}");
    }
}

#[test]
fn the_server_starts_with_the_flags_that_doctor_recommends() {
    let doctor = std::process::Command::new(env!("CARGO_BIN_EXE_ringkv")).arg("doctor").output();
    let report = String::from_utf8(doctor.unwrap().stdout).unwrap();
    assert!(report.starts_with("ok    io_uring"), "{report}");
    let flags = report.lines().find(|line| line.starts_with("  --")).unwrap();
    let server = Server::start(&flags.split_whitespace().collect::<Vec<_>>());
    server.connect().check(&[("ping", "PONG")]);
}

#[test]
fn napi_polling_is_registered_with_each_ring_or_the_log_says_why_not() {
    each_setup_with(&["--napi-busy-poll-us", "70"], |server| {
        server.connect().check(&[("ping", "PONG")]);
        let warnings = server.log().matches("napi-busy-poll-us has no effect").count();
        assert!(warnings == 1 || warnings == 0 && server.log().contains("Using io_uring"));
        // Only newer kernels tell.
        let infos = server.proc_entries("fdinfo").into_iter().flat_map(std::fs::read_to_string);
        for ring in infos.filter(|info| info.contains("NAPI:")) {
            assert!(ring.contains("napi_busy_poll_dt:\t70000"), "{ring}");
        }
    });
}
