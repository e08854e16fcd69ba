//! LATENCY, INFO's sections on time, and the Prometheus endpoint.

use std::cell::Cell;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use crate::harness::{Client, PATIENCE, Server, each_setup_with, eventually};

/// One of the `name=value` pairs in a field of INFO.
fn figure(client: &mut Client, field: &str, name: &str) -> Option<f64> {
    let info = client.run("INFO everything");
    let pairs = info.split(r"\r\n").find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    pairs.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}

/// The name of the thread that serves a server's first connection.
fn first_core(client: &mut Client) -> &'static str {
    if client.run("INFO server").contains("net_cores:0") { "worker" } else { "net-0" }
}

#[test]
fn histograms_count_each_call_until_they_are_reset_or_turned_off() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let mut client = server.connect();
    client.check(&[("DEBUG SLEEP 0", "OK"), ("DEBUG SLEEP 0.02", "OK"), ("CLIENT GETNAME", "nil")]);
    let histogram = client.run("LATENCY HISTOGRAM debug DEBUG client nothing");
    assert!(histogram.contains(r#""debug", ["calls", 2, "histogram_usec", ["#), "{histogram}");
    assert!(histogram.contains(r#""client|getname", ["calls", 1,"#), "{histogram}");
    client.check(&[("CONFIG SET latency-tracking-info-percentiles '0 100.0'", "OK")]);
    assert!(figure(&mut client, "latency_percentiles_usec_debug", "p100").unwrap() >= 20_000.0);
    client.check(&[
        ("CONFIG RESETSTAT", "OK"),
        ("LATENCY HISTOGRAM debug", "[]"),
        ("CONFIG SET latency-tracking no", "OK"),
        ("PING", "PONG"),
        ("LATENCY HISTOGRAM", "[]"),
        ("CONFIG SET latency-tracking yes", "OK"),
        ("LATENCY HISTOGRAM ping", "[]"),
    ]);
}

#[test]
fn pauses_are_recorded_only_from_the_threshold_on() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let mut client = server.connect();
    client.check(&[
        ("DEBUG SLEEP 0.01", "OK"),
        ("CONFIG SET latency-monitor-threshold 3600000", "OK"),
        ("DEBUG SLEEP 0.01", "OK"),
        ("LATENCY LATEST", "[]"),
        ("LATENCY GRAPH command", "-ERR No samples available for event 'command'"),
        ("CONFIG SET latency-monitor-threshold 5", "OK"),
        ("DEBUG SLEEP 0.01", "OK"),
        ("CONFIG SET latency-monitor-threshold 0", "OK"),
    ]);
    assert!(client.run("LATENCY LATEST").starts_with(r#"[["command", "#));
    assert!(client.run("LATENCY HISTORY command").starts_with("[["));
    assert!(client.run("LATENCY GRAPH command").starts_with("\"command - high "));
    assert!(client.run("LATENCY DOCTOR").contains("SLOWLOG"));
    client.check(&[("LATENCY RESET command other", "1"), ("LATENCY HISTORY command", "[]")]);
}

#[test]
fn the_time_from_receive_to_send_includes_waiting_behind_another_request() {
    each_setup_with(&["--enable-debug-command", "yes"], |server| {
        let mut client = server.connect();
        client.write(&[b"DEBUG SLEEP 0.05\r\n".to_vec(), b"PING\r\n".repeat(99)].concat());
        (0..100).for_each(|_| _ = client.reply());
        let core = first_core(&mut client);
        let median = figure(&mut client, &format!("receive_to_send_usec_{core}"), "p50");
        assert!(median.unwrap() >= 49_000.0);
        assert_eq!(figure(&mut client, &format!("core_{core}"), "requests"), Some(102.0));
    });
}

#[test]
fn spinning_is_cpu_time_but_not_busy_time() {
    let server = Server::start(&["--net-cores", "1", "--busy-poll-us", "1000000"]);
    let mut client = server.connect();
    for core in ["core_worker", "core_net-0"] {
        let mut read = |name| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            figure(&mut client, core, name).unwrap()
        };
        eventually(|| read("cpu_seconds") > 0.1 + 2.0 * read("busy_seconds"));
    }
}

/// A server, and its metrics port.
fn with_metrics() -> (Server, u16) {
    let port = Cell::new(0);
    let server = Server::start_with(|command| {
        port.set(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port());
        command.args(["--metrics-port", &port.get().to_string()]);
    });
    (server, port.get())
}

fn send(port: u16, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

/// All that arrives before the connection is closed or reset.
fn response(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    _ = stream.read_to_end(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

const SCRAPE: &str = "GET /metrics?x=1 HTTP/1.1\r\nHost: here\r\n\r\n";

#[test]
fn the_metrics_page_shows_what_clients_did_and_not_itself() {
    let (server, port) = with_metrics();
    server.connect().check(&[("SET secret 1", "OK"), ("SET secret 2", "OK")]);
    let page = response(send(port, SCRAPE));
    for line in [
        "HTTP/1.1 200 OK",
        r#"redis_db_keys{db="db0"} 1"#,
        r#"redis_commands_total{cmd="set"} 2"#,
        "redis_commands_processed_total 2",
        r#"ringkv_command_duration_seconds_count{cmd="set"} 2"#,
        "ringkv_receive_to_send_seconds_bucket{",
        r#"ringkv_core_busy_seconds_total{core="worker"}"#,
    ] {
        assert!(page.lines().any(|own| own.starts_with(line)), "no {line} in {page}");
    }
    assert!(!page.contains("secret"));
}

#[test]
fn other_requests_are_refused() {
    let (_server, port) = with_metrics();
    for (request, status) in [
        ("GET / HTTP/1.0\n\n", "404"),
        ("POST /metrics HTTP/1.1\r\n\r\n", "405"),
        (&"x".repeat(9000), "431"),
    ] {
        assert!(response(send(port, request)).starts_with(&format!("HTTP/1.1 {status}")));
    }
    assert!(response(send(port, "HEAD /metrics HTTP/1.1\r\n\r\n")).ends_with("\r\n\r\n"));
}

#[test]
fn silent_clients_do_not_keep_a_scraper_out() {
    let (_server, port) = with_metrics();
    let mut silent: Vec<_> = (0..40).map(|_| send(port, "GET /met")).collect();
    assert!(response(send(port, SCRAPE)).starts_with("HTTP/1.1 200"));
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
}
