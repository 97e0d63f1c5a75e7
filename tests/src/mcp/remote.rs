//! Servers at an address, and signing in to them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::fixture::answer;
use crate::support::server::{Request, Response, Server};
use crate::support::{Home, Model, Output, assert_contains, model, wait_until};

pub fn mcp(request: &Request) -> Response {
    match request.method.as_str() {
        "POST" if request.json()["id"].is_null() => Response::new(202, ""),
        "POST" => Response::json(200, answer(&request.json())),
        _ => Response::new(405, ""),
    }
}

pub fn method(request: &Request) -> String {
    serde_json::from_slice::<Value>(&request.body).unwrap_or_default()["method"].as_str().unwrap_or_default().into()
}

pub fn probing(calls: usize) -> Model {
    Model::script((0..calls).map(|_| model::call("far__probe", json!({}))).chain([model::text("done")]))
}

pub fn configure(home: &Home, server: &Server, mut fields: Value) {
    fields["uri"] = json!(format!("{}/mcp", server.url()));
    home.write(".config/brant/config.yaml", json!({"extensions": {"far": fields}}).to_string());
}

#[test]
fn a_forgotten_session_is_made_again() {
    // The live session's number, and how many calls have run.
    let state = Arc::new(Mutex::new((0, 0)));
    let shared = state.clone();
    let server = Server::start(move |request| {
        let (live, calls) = &mut *shared.lock().unwrap();
        match (method(&request).as_str(), request.headers.get("mcp-session-id")) {
            ("initialize", None) => mcp(&request).header("mcp-session-id", &live.to_string()),
            (_, None) => Response::new(400, "no session"),
            (_, Some(id)) if *id != live.to_string() => Response::new(404, ""),
            ("tools/call", _) => {
                (*live, *calls) = (*live + 1, *calls + 1);
                mcp(&request)
            }
            _ => mcp(&request),
        }
    });
    let (home, model) = (Home::new(), probing(2));
    configure(&home, &server, json!({}));
    home.run(&model, &[]).ok();
    assert_eq!((model.last().tool_results(), state.lock().unwrap().1), (vec!["{}".to_owned(); 2], 2));
}

#[test]
fn a_wrong_address_is_named_as_the_likely_cause() {
    let (home, server) = (Home::new(), Server::start(|_| Response::new(405, "<html>")));
    configure(&home, &server, json!({}));
    assert_contains(&home.run(&probing(0), &[]).ok().stderr, "the server answered HTTP 405; check its address");
}

#[test]
fn an_empty_cursor_ends_a_list_only_in_older_revisions() {
    for (is_recent, expected) in [(true, &["far__first", "far__second"][..]), (false, &["far__first"])] {
        let server = Server::start(move |request| {
            let page = |name, next: Option<&str>| json!({"tools": [{"name": name, "inputSchema": {"type": "object"}}], "nextCursor": next});
            let mut result = match method(&request).as_str() {
                "server/discover" if is_recent => {
                    json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
                }
                "tools/list" if request.json()["params"]["cursor"] == "" => page("second", None),
                "tools/list" => page("first", Some("")),
                _ => return mcp(&request),
            };
            (result["resultType"], result["ttlMs"], result["cacheScope"]) =
                (json!("complete"), json!(0), json!("private"));
            Response::json(200, json!({"jsonrpc": "2.0", "id": request.json()["id"], "result": result}))
        });
        let (home, model) = (Home::new(), probing(0));
        configure(&home, &server, json!({}));
        home.run(&model, &[]).ok();
        let mut names = model.last().tool_names();
        names.retain(|name| name.starts_with("far__"));
        assert_eq!(names, expected);
    }
}

#[test]
fn a_configured_header_is_sent_and_never_replaced_by_a_sign_in() {
    let server = Server::start(|request| match request.headers.get("authorization") {
        Some(header) if header == "Bearer good-token-$1" => mcp(&request),
        _ => Response::new(401, "").header("www-authenticate", "Bearer"),
    });
    let home = Home::new();
    configure(&home, &server, json!({"headers": {"Authorization": "Bearer ${TOKEN}-$1"}, "env_keys": ["TOKEN"]}));
    let model = probing(1);
    home.run(&model, &[]).env("TOKEN", "good-token").ok();
    assert_eq!(model.last().tool_results(), ["{}"]);
    let refused = home.run(&probing(0), &[]).env("TOKEN", "bad-token").ok().stderr;
    assert_contains(&refused, "extension `far`: the server refused the credentials: HTTP 401");

    configure(&home, &server, json!({"headers": {"Authorization": "${TOKEN}"}}));
    assert_contains(&home.run(&probing(0), &[]).ok().stderr, "`${TOKEN}` has no value; list it under `env_keys`");
}

#[cfg(unix)]
#[test]
fn a_server_is_reached_through_its_socket() {
    let (home, model) = (Home::new(), probing(1));
    let listener = std::os::unix::net::UnixListener::bind(home.path("work/s")).unwrap();
    let converse = |stream| std::thread::spawn(|| crate::support::server::converse(stream, &|request| mcp(&request)));
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(converse(stream))));
    configure(&home, &Server::start(|_| Response::new(500, "")), json!({"socket": "s"}));
    home.run(&model, &[]).ok();
    assert_eq!(model.last().tool_results(), ["{}"]);
}

/// A server that lists its tools to anyone and wants a token for a call, with its authorization server.
#[derive(Default)]
struct Guarded {
    registers: bool,
    refreshes: bool,
    /// The token that counts is `access-token-N`, and 0 is never given.
    issued: u32,
    log: Vec<String>,
}

impl Guarded {
    fn start(self) -> (Server, Arc<Mutex<Self>>) {
        let state = Arc::new(Mutex::new(self));
        let shared = state.clone();
        (Server::start(move |request| shared.lock().unwrap().answer(&request)), state)
    }

    fn answer(&mut self, request: &Request) -> Response {
        let (origin, body) = (format!("http://{}", request.headers["host"]), String::from_utf8_lossy(&request.body));
        let authorization = request.headers.get("authorization").cloned().unwrap_or_default();
        let document = match request.path.as_str() {
            "/mcp"
                if method(request) == "tools/call"
                    && authorization != format!("Bearer access-token-{}", self.issued) =>
            {
                return Response::new(401, "")
                    .header("www-authenticate", &format!("Bearer resource_metadata=\"{origin}/about\""));
            }
            "/mcp" => return mcp(request),
            "/about" => json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}),
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": self.registers.then(|| format!("{origin}/register")),
            }),
            "/register" => {
                self.log.push("register".into());
                json!({"client_id": "new", "client_secret": "secret", "redirect_uris": []})
            }
            "/token" => {
                self.log.push(format!("{} {authorization}", body.split('&').next().unwrap()));
                self.issued += 1;
                let (access, refresh) =
                    (format!("access-token-{}", self.issued), self.refreshes.then_some("refresh-token"));
                json!({"access_token": access, "token_type": "Bearer", "expires_in": 31_536_000, "refresh_token": refresh})
            }
            _ => return Response::new(404, ""),
        };
        Response::json(200, document)
    }
}

fn parameter(url: &str, name: &str) -> String {
    let value = url.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    value.unwrap().replace("%3A", ":").replace("%2F", "/")
}

/// Runs a session with one call, plays the browser with `answer`, and gives the address opened and the call's result.
fn sign_in(home: &Home, answer: &str, port: &str) -> (String, String) {
    let _ = std::fs::remove_file(home.path("work/opened"));
    let model = probing(1);
    let run = home.run(&model, &[]).browser("sh -c 'echo \"$0\" > part && mv part opened'");
    let child = run.env("BRANT_OAUTH_CALLBACK_PORT", port).spawn();
    wait_until("the browser opens", || home.path("work/opened").exists());
    let url = home.read("work/opened").trim().to_owned();
    let callback = parameter(&url, "redirect_uri");
    let visit = |query: &str| {
        let mut stream = TcpStream::connect(callback.split('/').nth(2).unwrap()).unwrap();
        write!(stream, "GET /oauth_callback?{query} HTTP/1.1\r\nhost: x\r\n\r\n").unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        status
    };
    assert_eq!(&visit("code=stray&state=other"), b"HTTP/1.1 404");
    assert_eq!(&visit(&format!("{answer}&state={}", parameter(&url, "state"))), b"HTTP/1.1 200");
    assert!(!Output::of(child).expect(0).stderr.contains("access-token"));
    (url, model.last().tool_results().concat())
}

fn call_unattended(home: &Home) -> String {
    let model = probing(1);
    home.run(&model, &[]).browser("false").ok();
    model.last().tool_results().concat()
}

// "new:secret" in base64.
const CODE: &str = "grant_type=authorization_code Basic bmV3OnNlY3JldA==";

#[cfg(unix)]
#[test]
fn a_late_401_signs_in_and_the_token_is_kept() {
    let (home, (server, state)) = (Home::new(), Guarded { registers: true, ..Guarded::default() }.start());
    configure(&home, &server, json!({}));
    assert_eq!(sign_in(&home, "code=c", "").1, "{}");
    assert_eq!(call_unattended(&home), "{}");
    assert_eq!(state.lock().unwrap().log, ["register", CODE]);

    state.lock().unwrap().issued += 1;
    assert_contains(&sign_in(&home, "error=access_denied", "").1, "cannot sign in: it was refused: access_denied");
}

#[cfg(unix)]
#[test]
fn a_revoked_token_is_refreshed_without_the_browser() {
    let (home, (server, state)) =
        (Home::new(), Guarded { registers: true, refreshes: true, ..Guarded::default() }.start());
    configure(&home, &server, json!({}));
    sign_in(&home, "code=c", "");
    state.lock().unwrap().issued += 1;
    assert_eq!([call_unattended(&home), call_unattended(&home)], ["{}", "{}"]);
    assert_eq!(state.lock().unwrap().log, ["register", CODE, "grant_type=refresh_token Basic bmV3OnNlY3JldA=="]);
}

#[cfg(unix)]
#[test]
fn a_client_can_be_registered_by_hand() {
    let (home, (server, state)) = (Home::new(), Guarded::default().start());
    configure(&home, &server, json!({}));
    assert_contains(&call_unattended(&home), "give the extension a `client_id`");

    configure(&home, &server, json!({"client_id": "new", "client_secret_key": "CLIENT", "scopes": ["read", "write"]}));
    home.write(".config/brant/secrets.yaml", "CLIENT: secret\n");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (url, result) = sign_in(&home, "code=c", &port.to_string());
    let callback = format!("http://127.0.0.1:{port}/oauth_callback");
    assert_eq!([parameter(&url, "scope"), parameter(&url, "redirect_uri"), result], ["read+write", &callback, "{}"]);
    assert_eq!(state.lock().unwrap().log, [CODE]);
}
