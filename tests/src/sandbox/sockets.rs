//! What can be reached.

use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use serde_json::json;

use super::{User, is_supervised, sh};
use crate::support::assert_contains;

#[test]
fn no_socket_outside_is_reached() {
    for user in User::each() {
        user.build("reach");
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let name = user.home.path("abstract").display().to_string();
        let paths = ["socket", "tmp/socket", "work/socket"].map(|path| user.home.path(path));
        let mut unix: Vec<_> = paths.iter().map(|path| UnixListener::bind(path).unwrap()).collect();
        unix.push(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap());
        user.outside("ln -s ../socket link");
        let port = tcp.local_addr().unwrap().port();
        let ip = [format!("tcp {port}"), format!("udp {}", udp.local_addr().unwrap().port())];
        let local = ["unix ~/socket", "unix ~/tmp/socket", "unix socket", "unix link", &format!("abstract {name}")];
        let (ip, local) = (ip.map(|to| sh(format!("~/reach {to}"))), local.map(|to| sh(format!("~/reach {to}"))));

        // A server that a tool starts is within reach: on any port, if the sandbox has a loopback of its own.
        let free = if is_supervised() { 0 } else { port };
        user.check(&[&ip[..], &local].concat(), &[sh(format!("~/reach tcp {free} serve"))], |run| run);
        let picture = ("read_image", json!({"source": format!("http://127.0.0.1:{port}/a.png")}));
        assert_contains(&user.results(&[picture], |run| run)[0], "the sandbox allows no network");
        tcp.set_nonblocking(true).unwrap();
        udp.set_nonblocking(true).unwrap();
        assert_eq!(tcp.accept().unwrap_err().kind(), WouldBlock);
        assert_eq!(udp.recv(&mut [0; 4]).unwrap_err().kind(), WouldBlock);

        user.check(&local, &ip, |run| run.env("BRANT_SANDBOX_NETWORK", "true"));
        assert!(tcp.accept().is_ok() && udp.recv(&mut [0; 4]).is_ok());
        for listener in &unix {
            listener.set_nonblocking(true).unwrap();
            assert_eq!(listener.accept().unwrap_err().kind(), WouldBlock);
        }
        user.check(&[], &local, |run| run.env("BRANT_SANDBOX", "off"));
    }
}

#[test]
fn commands_see_each_other_and_nothing_outlives_the_session() {
    for user in User::each() {
        let steps = [
            sh("sleep 600 > /dev/null 2>&1 & echo $! > pid"),
            sh("kill $(cat pid) && echo ended"),
            sh("setsid flock held sleep 600 > /dev/null 2>&1 & until ! flock -n held true; do sleep 0.01; done"),
            sh("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2> /dev/null | grep -ac 'sk-test-ke[y]'"),
        ];
        let results = user.results(&steps, |run| run);
        assert!(results[1] == "ended\n" && results[3].starts_with("0\n"), "{results:#?}");
        user.outside("flock -n held true");
    }
}
