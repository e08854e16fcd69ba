//! TLS, and the limits on clients that have not authenticated.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use ringkv::net::Dialled;

use crate::harness::{Authority, Client, SETUPS, Server, bulk, each_setup_with, eventually, noise};

fn each_tls_setup(flags: &[&str], test: impl Fn(&Server, &Authority)) {
    for setup in SETUPS {
        let authority = Authority::new();
        let server = Server::start_with(|command| authority.equip(command.args(setup).args(flags)));
        test(&server, &authority);
    }
}

/// Sends `requests` and then QUIT, and returns all that comes before the reply to that.
fn converse(connection: io::Result<Dialled>, requests: &[u8]) -> io::Result<Vec<u8>> {
    let (mut connection, mut replies) = (connection?, Vec::new());
    connection.write_all(&[requests, b"QUIT\r\n"].concat())?;
    // This fails unless the server ends with a notice that it has no more.
    connection.read_to_end(&mut replies)?;
    Ok(replies.strip_suffix(b"+OK\r\n").unwrap_or(&replies).to_vec())
}

#[test]
fn pipelines_and_big_values_pass_both_ways() {
    each_tls_setup(&[], |server, authority| {
        let value = noise(3_000_000);
        let set = Client::encode(&[&b"set"[..], b"k", &value[..]]);
        let requests = [set, b"get k\r\n".repeat(3), b"ping\r\n".repeat(5000)].concat();
        let expected = [b"+OK\r\n".to_vec(), bulk(&value).repeat(3), b"+PONG\r\n".repeat(5000)];
        let replies = converse(authority.dial(server.tls_port(), authority), &requests);
        assert!(replies.unwrap() == expected.concat());
    });
}

#[test]
fn a_client_needs_a_certificate_from_the_authority_unless_that_is_turned_off() {
    each_tls_setup(&[], |server, authority| {
        let stranger = Authority::new();
        let visit = || converse(authority.dial(server.tls_port(), &stranger), b"incr n\r\n");
        assert!(visit().is_err());
        server.connect().check(&[("config set tls-auth-clients no", "OK")]);
        eventually(|| visit().is_ok_and(|reply| reply == b":1\r\n"));
    });
}

#[test]
fn plain_text_on_the_tls_port_runs_nothing() {
    each_tls_setup(&[], |server, _| {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, server.tls_port())).unwrap();
        let mut client = Client::new(socket.into());
        client.send("set k v");
        client.drain();
        server.connect().check(&[("exists k", "0")]);
    });
}

#[test]
fn setting_the_same_path_loads_a_renewed_certificate_and_a_bad_one_changes_nothing() {
    each_tls_setup(&[], |server, old| {
        let (mut admin, new) = (server.connect(), Authority::new());
        let reload = format!("config set tls-cert-file {}", old.file("cert"));
        let ping = |authority: &Authority| {
            converse(authority.dial(server.tls_port(), authority), b"ping\r\n")
        };
        std::fs::copy(new.file("key"), old.file("key")).unwrap();
        assert!(admin.run(&reload).contains("argument 'tls-cert-file'"));
        assert!(ping(&new).is_err());
        for name in ["cert", "ca"] {
            std::fs::copy(new.file(name), old.file(name)).unwrap();
        }
        assert_eq!(admin.run(&reload), "OK");
        eventually(|| ping(&new).is_ok_and(|reply| reply == b"+PONG\r\n"));
    });
}

#[test]
fn a_client_over_the_limit_is_told_so_after_its_handshake() {
    each_tls_setup(&["--maxclients", "1"], |server, authority| {
        let mut first = server.connect();
        first.check(&[("ping", "PONG")]);
        let refusal = b"-ERR max number of clients reached\r\n";
        let visit = || converse(authority.dial(server.tls_port(), authority), b"");
        eventually(|| visit().is_ok_and(|reply| reply == refusal));
    });
}

#[test]
fn a_missing_file_is_named_at_start() {
    let mut server = Server::spawn(|command| {
        command.args([
            "--tls-port",
            "1",
            "--tls-auth-clients",
            "no",
            "--tls-cert-file",
            "gone.pem",
        ]);
    });
    assert!(!server.process.wait().unwrap().success());
    assert!(server.log().contains("tls-cert-file: gone.pem"));
}

#[test]
fn only_an_authenticated_client_may_send_big_requests() {
    each_setup_with(&["--requirepass", "secret"], |server| {
        for (request, what) in [("*11\r\n", "multibulk"), ("*1\r\n$16385\r\n", "bulk")] {
            let mut client = server.connect();
            client.write(request.as_bytes());
            assert_eq!(
                client.reply(),
                format!("-ERR Protocol error: unauthenticated {what} length")
            );
            client.expect_end();
        }
        let mut client = server.connect();
        let set = Client::encode(&[&b"set"[..], b"k", &noise(1 << 20)[..]]);
        client.write(&[b"auth secret\r\n", &set[..]].concat());
        assert_eq!([client.reply(), client.reply()], ["OK", "OK"]);
    });
}

#[test]
fn a_stranger_that_reads_none_of_its_refusals_is_dropped() {
    each_setup_with(&["--requirepass", "secret"], |server| {
        let (mut stranger, pings) = (server.connect(), b"ping\r\n".repeat(10_000));
        eventually(|| stranger.stream.get_mut().write_all(&pings).is_err());
    });
}
