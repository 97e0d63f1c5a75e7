//! Opening the network to listed hosts. Every server here is the test's own, on a loopback address.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::json;

use super::{User, sh};
use crate::support::model::text;
use crate::support::server::{Response, Server, converse};
use crate::support::{Model, assert_contains};

/// Answers each request with its method, path and body. Gives its host and port.
pub(super) fn echo_at(host: &str) -> String {
    let listener = TcpListener::bind((host, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let _ = converse(stream, &|it| {
                let body = String::from_utf8_lossy(&it.body);
                Response::new(200, format!("{} {} {body}", it.method, it.path)).header("connection", "close")
            });
        }
    });
    address
}

#[test]
fn listed_hosts_are_reached_and_no_others() {
    for user in User::each() {
        user.build("reach");
        let listed = echo_at("127.0.0.2");
        let local = echo_at("127.0.0.1").replace("127.0.0.1", "localhost");
        let other = TcpListener::bind("127.0.0.2:0").unwrap();
        let unlisted = other.local_addr().unwrap();
        let steps = [
            sh(format!("curl -sS -d sent http://{listed}/plain?a=1")),
            sh(format!("curl -sS --proxytunnel http://{listed}/tunnel")),
            sh(format!("curl -sS http://{local}/local")),
            sh(format!("curl -fsS http://{unlisted}")),
            sh(format!("curl -sS --proxytunnel http://{unlisted}")),
            sh(format!("curl -sS --noproxy '*' http://{unlisted}")),
            ("read_image", json!({"source": format!("http://{unlisted}/a.png")})),
            ("read_image", json!({"source": format!("http://{listed}/a.png")})),
        ];
        // A wildcard stands for no address of this machine.
        let results = user.results(&steps, |run| run.env("BRANT_SANDBOX_HOSTS", format!("{listed},{local},*")));
        assert_eq!(results[..3], ["POST /plain?a=1 sent", "GET /tunnel ", "GET /local "]);
        for refused in &results[3..5] {
            assert_contains(refused, &format!("[Sandbox: {unlisted} is not among the hosts that tools may reach"));
        }
        assert_contains(&results[5], &format!("but for servers that tools start and for {listed}, {local}, *."));
        assert_contains(&results[6], "the sandbox allows no network but the listed hosts");
        assert!(!results[7].contains("sandbox"), "{}", results[7]);
        other.set_nonblocking(true).unwrap();
        assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

#[test]
fn the_users_own_proxy_carries_what_is_listed_and_keeps_its_login() {
    let (sender, seen) = mpsc::channel();
    let plain = Server::start(move |request| {
        sender.send(format!("{} {}", request.path, request.headers["proxy-authorization"])).unwrap();
        Response::new(200, "proxied").header("connection", "close")
    });
    let tunnels = TcpListener::bind("127.0.0.1:0").unwrap();
    let tunnels_url = format!("http://{}", tunnels.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = tunnels.accept().unwrap();
        let head: Vec<_> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        converse(stream, &|_| Response::new(200, head[0].as_str()))
    });
    let steps = [
        sh("curl -sS http://a.listed.test/path"),
        sh("curl -sS --proxytunnel http://b.listed.test:81"),
        sh("curl -sS http://listed.test.other.test"),
        sh("env | grep -c password"),
    ];
    let results = User::current().results(&steps, |run| {
        let run = run.env("HTTP_PROXY", plain.url().replace("//", "//me:password@")).env("HTTPS_PROXY", tunnels_url);
        run.env("BRANT_SANDBOX_HOSTS", "*.listed.test")
    });
    assert_eq!(results[..2], ["proxied", "CONNECT b.listed.test:81 HTTP/1.1"]);
    assert_contains(&results[2], "the sandbox does not list listed.test.other.test:80");
    assert!(results[3].starts_with("0\n"), "{}", results[3]);
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), ["http://a.listed.test/path Basic bWU6cGFzc3dvcmQ="]);
}

#[test]
fn a_policy_that_requires_the_sandbox_locks_the_list() {
    let user = User::current();
    let server = echo_at("127.0.0.1");
    let policy = user.home.write("policy.yaml", "sandbox: workspace");
    let fetch = [sh(format!("curl -sS http://{server}"))];
    user.check(&fetch, &[], |run| run.env("BRANT_POLICY_FILE", policy).env("BRANT_SANDBOX_HOSTS", &server));
    user.check(&[], &fetch, |run| run.env("BRANT_SANDBOX_HOSTS", &server));
}

#[test]
fn a_mistake_in_the_list_stops_the_run() {
    let user = User::current();
    for (entry, advice) in [("https://pypi.org", "is no host; write it as"), ("localhost", "needs a port")] {
        let run = user.run(&Model::script([text("done")]), &["--sandbox", "workspace"]);
        run.env("BRANT_SANDBOX_HOSTS", entry).fails(1, &format!("`{entry}` {advice}"));
    }
}
