//! Certificates, proxies, redirects and connections.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use super::{RESPONSES, items, said};
use crate::support::model::{shell, text};
use crate::support::server::{Request, Response, Server, converse};
use crate::support::{Home, Model, Run, assert_contains};

/// Serves each connection on a thread of its own, for as long as the tests run.
fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> SocketAddr {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(stream));
        }
    });
    address
}

fn answer(request: Request) -> Response {
    if request.path.ends_with("/responses") { items(&[said("Done.")]) } else { text("Done.") }
}

/// An HTTPS model server whose authority is in `ca.pem`.
fn private_server(home: &Home) -> SocketAddr {
    https_server(home, "ca.pem", answer)
}

/// A server with an authority of its own, which is written to `ca_file`.
pub fn https_server(
    home: &Home,
    ca_file: &str,
    answer: impl Fn(Request) -> Response + Send + Sync + 'static,
) -> SocketAddr {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    home.write(ca_file, authority.pem());
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate.into()], key.into());
    let config = Arc::new(config.unwrap());
    listen(move |stream| converse(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream), &answer))
}

/// A proxy that tunnels to `target` alone, and the first line of each request that it got.
pub fn proxy(target: SocketAddr) -> (String, Arc<Mutex<Vec<String>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let address = listen(move |mut client| {
        let head: Vec<_> =
            BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        log.lock().unwrap().extend(head.into_iter().take(1));
        let mut server = TcpStream::connect(target)?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        std::thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut client, &mut server)?;
        server.shutdown(Shutdown::Both)
    });
    (format!("http://{address}"), seen)
}

fn run(home: &Home, address: &str, args: &[&str]) -> Run {
    home.run(&Model::script([]), args).env("OPENAI_HOST", address)
}

#[test]
fn a_private_authority_is_trusted_once_it_is_named() {
    let home = Home::new();
    let address = format!("https://{}", private_server(&home));
    for args in [&[], RESPONSES] {
        assert_eq!(run(&home, &address, args).env("SSL_CERT_FILE", home.path("ca.pem")).ok().stdout, "Done.\n");
    }
    let refused = run(&home, &address, &[]).fails(1, "name its PEM file in SSL_CERT_FILE");
    assert!(!refused.stderr.contains("tries"), "{}", refused.stderr);
    run(&home, &address, &[]).env("SSL_CERT_FILE", home.path("absent.pem")).fails(1, "absent.pem");
}

#[test]
fn plain_http_needs_no_certificates() {
    let (home, model) = (Home::new(), Model::script([text("Done.")]));
    let run = home.run(&model, &[]).env("SSL_CERT_FILE", home.path("absent")).env("SSL_CERT_DIR", home.path("absent"));
    assert_eq!(run.ok().stdout, "Done.\n");
    assert_eq!(model.last().headers["user-agent"], concat!("brant/", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let home = Home::new();
    let server = private_server(&home);
    for (args, exempt, used) in [(&[][..], "", true), (RESPONSES, "example.test", true), (&[], "127.0.0.1", false)] {
        let (url, seen) = proxy(server);
        let run = run(&home, &format!("https://{server}"), args).env("SSL_CERT_FILE", home.path("ca.pem"));
        assert_eq!(run.env("HTTPS_PROXY", url).env("NO_PROXY", exempt).ok().stdout, "Done.\n");
        assert_eq!(seen.lock().unwrap().first(), used.then(|| format!("CONNECT {server} HTTP/1.1")).as_ref());
    }
}

#[test]
fn a_redirect_takes_the_key_along_only_within_its_origin() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let elsewhere = Server::start(move |request| {
        log.lock().unwrap().push(format!("{} {:?}", request.method, request.headers.keys().collect::<Vec<_>>()));
        Response::json(200, json!({"data": []}))
    });
    let other = elsewhere.url();
    let server = Server::start(move |request| match request.path.as_str() {
        "/near/v1/chat/completions" => Response::new(307, "").header("location", "/new"),
        "/new" => text(&format!("{} {}", request.headers["x-key"], request.messages().is_empty())),
        _ => Response::new(307, "").header("location", &format!("{other}/far?token=hush")),
    });
    let home = Home::new();
    let run = |path| run(&home, &format!("{}/{path}", server.url()), &[]).env("OPENAI_CUSTOM_HEADERS", "x-key=k");
    assert_eq!(run("near").ok().stdout, "k false\n");
    run("far").fails(1, &format!("if you trust {}/far, use that", elsewhere.url()));
    // The status line asks for the list of models, and a GET does follow.
    let status = home.brant(&["run", "-t", "/status"]).model(&Model::script([]));
    status.env("OPENAI_HOST", server.url()).env("OPENAI_CUSTOM_HEADERS", "x-key=k").ok();
    let mut seen = seen.lock().unwrap().clone();
    seen.dedup();
    assert_eq!(seen, [r#"GET ["accept", "host", "user-agent"]"#]);
}

#[test]
fn a_dropped_connection_is_named_without_the_query() {
    let (home, address) = (Home::new(), listen(|_| Ok(())));
    let output = run(&home, &format!("http://me:hush@{address}/v1?key=hush"), &[]).fails(1, "after 6 tries");
    assert_contains(&output.stderr, &format!("lost the connection to http://{address}/v1/chat/completions: "));
    assert!(!output.stderr.contains("hush"), "{}", output.stderr);
}

#[test]
fn turns_share_a_connection() {
    let ports = Arc::new(Mutex::new(Vec::new()));
    let log = ports.clone();
    let address = listen(move |stream| {
        let port = stream.peer_addr()?.port();
        stream.set_nodelay(true)?;
        converse(stream, &|request| {
            log.lock().unwrap().push(port);
            if request.tool_results().len() < 10 { shell("true") } else { text("Done.") }
        })
    });
    run(&Home::new(), &address.to_string(), &[]).env("BRANT_CONTEXT_LIMIT", "100000").ok();
    let mut ports = ports.lock().unwrap().clone();
    ports.dedup();
    // On a loaded machine the end of a body may come too late now and then.
    assert!(ports.len() < 6, "{ports:?}");
}
