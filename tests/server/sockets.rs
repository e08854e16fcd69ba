//! Connections: where they come from, how many there can be, and what they leave behind.

use std::fs;
use std::net::{Ipv6Addr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ringkv::sys::limits::make_room_for_clients;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::harness::{
    Client, SETUPS, Server, bulk, each_setup, each_setup_with, eventually, noise,
};

fn connect_unix(path: &Path) -> Client {
    Client::new(UnixStream::connect(path).unwrap().into())
}

/// Opens `count` connections that have each been served once.
pub fn crowd(server: &Server, count: usize) -> Vec<Client> {
    // Other tests have crowds of their own meanwhile.
    let wanted = count + 6000;
    assert_eq!(make_room_for_clients(wanted, 0), wanted, "the open-file limit is too low");
    let mut clients = Vec::new();
    // A group fits in the listener's backlog.
    for group in (0..count).step_by(100) {
        clients.extend((group..count.min(group + 100)).map(|_| server.connect().reset_on_drop()));
        clients[group..].iter_mut().for_each(|client| client.write(b"ping\r\n"));
        clients[group..].iter_mut().for_each(|client| client.expect_bytes(b"+PONG\r\n"));
    }
    clients
}

#[test]
fn an_optional_ipv6_address_is_served_if_the_machine_has_it() {
    let has_ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
    each_setup_with(&["--bind", "127.0.0.1 -::1"], |server| {
        server.connect().check(&[("set k v", "OK")]);
        assert_eq!(server.log().contains("[::1]"), has_ipv6);
        if has_ipv6 {
            let stream = TcpStream::connect((Ipv6Addr::LOCALHOST, server.port)).unwrap();
            Client::new(stream.into()).check(&[("get k", r#""v""#)]);
        }
    });
}

#[test]
fn a_unix_socket_has_its_permissions_and_is_removed_on_exit() {
    let value = noise(1 << 20);
    each_setup_with(&["--unixsocket", "socket", "--unixsocketperm", "640"], |server| {
        let path = server.dir.path().join("socket");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
        let mut client = connect_unix(&path);
        client.store(b"k", &value);
        client.send("get k");
        client.expect_bytes(&bulk(&value));
        server.send_signal(Signal::TERM);
        assert_eq!(server.wait_for_exit(), Some(0));
        assert!(!path.exists());
    });
}

#[test]
fn the_unix_socket_of_a_killed_server_is_replaced_at_once() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("socket");
    for setup in SETUPS {
        let flags = [&setup[..], &["--port", "0", "--unixsocket", path.to_str().unwrap()]].concat();
        for _ in 0..3 {
            let server = Server::spawn(|command| _ = command.args(&flags));
            eventually(|| server.log().contains("Ready") || server.log().contains("cannot"));
            connect_unix(&path).check(&[("ping", "PONG")]);
            drop(server);
            assert!(path.exists());
        }
    }
}

#[test]
fn a_unix_socket_in_use_or_another_file_is_left_alone() {
    let dir = TempDir::new().unwrap();
    let (socket, file) = (dir.path().join("socket"), dir.path().join("file"));
    let _listener = UnixListener::bind(&socket).unwrap();
    fs::write(&file, "data").unwrap();
    for path in [&socket, &file] {
        let mut server = Server::spawn(|command| {
            command.args(["--port", "0", "--unixsocket"]).arg(path);
        });
        assert_eq!(server.wait_for_exit(), Some(1));
        assert!(server.log().contains(&format!("cannot listen on {}", path.display())));
    }
    assert!(UnixStream::connect(&socket).is_ok());
    assert_eq!(fs::read(&file).unwrap(), b"data");
}

/// How many descriptors each epoll or io_uring instance waits on.
fn watched_by_each_core(server: &Server) -> Vec<usize> {
    let is_watch = |line: &&str| line.starts_with("tfd:") || line.trim_start().starts_with("op=");
    let infos = server.proc_entries("fdinfo").into_iter().flat_map(fs::read_to_string);
    infos.map(|info| info.lines().filter(is_watch).count()).filter(|&count| count > 0).collect()
}

#[test]
fn connections_spread_evenly_and_refill_an_emptied_core() {
    for backend in ["uring", "epoll"] {
        let server = Server::start(&["--io-backend", backend, "--net-cores", "3"]);
        // Each core also watches its bell, and the first one the listener.
        let each_has = |connections: usize| {
            let mut counts = watched_by_each_core(&server);
            counts.sort_unstable();
            counts == [connections + 1, connections + 1, connections + 2]
        };
        let clients = crowd(&server, 60);
        eventually(|| each_has(20));

        let descriptors = server.proc_entries("fd").len();
        let _of_first_core: Vec<_> = clients.into_iter().step_by(3).collect();
        eventually(|| server.proc_entries("fd").len() == descriptors - 40);
        let _newcomers = crowd(&server, 43);
        eventually(|| each_has(21));
    }
}

#[test]
fn more_clients_may_be_active_at_once_than_the_kernel_has_buffers_and_queue_entries() {
    each_setup(|server| {
        let mut clients = crowd(server, 4200);
        server.while_stopped(|| {
            for (number, client) in clients.iter_mut().enumerate() {
                client.write(format!("echo {number}\r\n").as_bytes());
            }
        });
        for (number, client) in clients.iter_mut().enumerate() {
            client.expect_bytes(&bulk(number.to_string().as_bytes()));
        }
        let mut last = clients.pop().unwrap();
        server.while_stopped(|| drop(clients));
        eventually(|| last.statistic("connected_clients") == 1);
    });
}

#[test]
fn clients_that_reset_in_mid_request_disturb_nobody_and_leave_nothing_behind() {
    let requests: [&[u8]; 6] = [
        b"",
        &b"get big\r\n".repeat(50),
        &b"echo stranger\r\n".repeat(1100),
        b"*3\r\n$3\r\nset\r\n$1\r\nk\r\n$900000\r\nunfinished",
        b"subscribe news\r\n",
        b"watch big\r\nmulti\r\nset k v\r\n",
    ];
    each_setup(|server| {
        let mut observer = server.connect();
        observer.store(b"big", &noise(200_000));
        let descriptors = server.proc_entries("fd").len();
        let memory = observer.statistic("used_memory");
        thread::scope(|scope| {
            scope.spawn(|| {
                for request in requests.iter().cycle().take(300) {
                    server.connect().reset_on_drop().write(request);
                }
            });
            // New witnesses move into the slots that the others have just left.
            for number in 0..150 {
                let mut witness = server.connect().reset_on_drop();
                witness.check(&[(&format!("echo {number}"), &format!("\"{number}\""))]);
                witness.check(&[("get k", "nil")]);
            }
        });
        // Connections are accepted in order, so after this one none is left waiting.
        server.connect().check(&[("ping", "PONG")]);
        eventually(|| server.proc_entries("fd").len() == descriptors);
        eventually(|| observer.statistic("connected_clients") == 1);
        observer.check(&[("publish news hello", "0")]);
        // The pools of batches and reply buffers keep some.
        eventually(|| observer.statistic("used_memory") < memory + (16 << 20));
    });
}

#[test]
fn a_client_over_maxclients_is_told_so_until_another_leaves() {
    each_setup_with(&["--maxclients", "3"], |server| {
        let mut clients = crowd(server, 3);
        let mut refused = server.connect();
        refused.check(&[("set k v", "-ERR max number of clients reached")]);
        refused.expect_end();
        assert_eq!(clients[0].statistic("rejected_connections"), 1);
        clients[2].check(&[("quit", "OK")]);
        server.connect().check(&[("get k", "nil")]);
    });
}

#[test]
fn timeout_drops_idle_clients_but_not_subscribers_or_a_slow_transfer() {
    let value = noise(100_000);
    let request = Client::encode(&[b"set", &b"k"[..], &value]);
    let test = |server: Server| {
        let (mut subscriber, mut uploader) = (server.connect(), server.connect());
        subscriber.check(&[("subscribe news", r#"["subscribe", "news", 1]"#)]);
        let mut idle = server.connect();
        let mut sent = 0;
        thread::scope(|scope| {
            let dropped = scope.spawn(|| idle.expect_end());
            while !dropped.is_finished() {
                uploader.write(&request[sent..][..10]);
                sent += 10;
                thread::sleep(Duration::from_millis(20));
            }
        });
        uploader.write(&request[sent..]);
        assert_eq!(uploader.reply(), "OK");
        subscriber.check(&[("ping", r#"["pong", ""]"#)]);
    };
    // All at once, since each mostly waits.
    thread::scope(|scope| {
        for setup in SETUPS {
            scope.spawn(move || test(Server::start(&[&setup[..], &["--timeout", "3"]].concat())));
        }
    });
}

#[test]
fn running_out_of_descriptors_causes_no_spinning_and_one_warning() {
    for setup in SETUPS {
        let limited = ["sh", "-c", r#"ulimit -n 40 && exec "$@""#, "sh"];
        let server = Server::start_under(&limited, |command| _ = command.args(setup));
        let fitting = 8 - 2 * setup[3].parse::<usize>().unwrap();
        assert!(server.log().contains(&format!("maxclients is lowered to {fitting} ")));
        let mut served = server.connect();
        served.check(&[("ping", "PONG")]);

        // A refused client holds a descriptor for a second, so these keep the server short.
        let waiting: Vec<_> = (0..400).map(|_| server.connect().reset_on_drop()).collect();
        eventually(|| server.log().contains("Cannot accept connections"));
        let is_short = || server.proc_entries("fd").len() >= 40;
        eventually(|| is_short() && server.is_asleep() && is_short());
        served.check(&[("ping", "PONG")]);
        assert_eq!(server.log().matches("Cannot accept connections").count(), 1);

        drop(waiting);
        eventually(|| server.connect().run("ping") == "PONG");
    }
}

#[test]
fn an_idle_connection_takes_under_two_kilobytes() {
    const COUNT: usize = 500;
    let value = noise(2500);
    each_setup(|server| {
        let mut observer = server.connect();
        let mut clients = crowd(server, COUNT);
        // What a connection needed while it was busy must not stay with it.
        for group in clients.chunks_mut(10) {
            group.iter_mut().for_each(|client| client.write(&Client::encode(&[b"echo", &*value])));
            group.iter_mut().for_each(|client| client.expect_bytes(&bulk(&value)));
        }
        // Going by what their leaving frees keeps the shared pools out of the count.
        let descriptors = server.proc_entries("fd").len();
        let with_crowd = observer.statistic("used_memory");
        drop(clients);
        eventually(|| server.proc_entries("fd").len() == descriptors - COUNT);
        eventually(|| observer.statistic("connected_clients") == 1);
        let each = (with_crowd - observer.statistic("used_memory")) / COUNT;
        assert!((1..2048).contains(&each), "{each} bytes each");
    });
}

#[test]
fn a_stopped_and_continued_server_carries_on() {
    each_setup(|server| {
        let mut client = server.connect();
        for count in 1..=10 {
            let mut newcomer = None;
            server.while_stopped(|| {
                client.send(&format!("echo {count}"));
                newcomer.insert(server.connect()).send("ping");
            });
            assert_eq!(client.reply(), format!("\"{count}\""));
            assert_eq!(newcomer.unwrap().reply(), "PONG");
        }
    });
}

#[test]
fn a_client_is_served_beside_endless_uploads() {
    const MOST_EACH: usize = 2000;
    let upload = Client::encode(&[b"set", b"big", &*noise(1 << 20)]);
    each_setup(|server| {
        let (mut witness, done) = (server.connect(), AtomicBool::new(false));
        thread::scope(|scope| {
            let uploaders: Vec<_> = (0..3)
                .map(|_| {
                    let (mut client, upload, done) = (server.connect(), &upload, &done);
                    let turns = (0..MOST_EACH).take_while(|_| !done.load(Ordering::Relaxed));
                    scope.spawn(move || turns.inspect(|_| client.write(upload)).count())
                })
                .collect();
            eventually(|| witness.run("exists big") == "1");
            (0..20).for_each(|_| witness.check(&[("ping", "PONG")]));
            done.store(true, Ordering::Relaxed);
            uploaders.into_iter().for_each(|sent| assert!(sent.join().unwrap() < MOST_EACH));
        });
    });
}
