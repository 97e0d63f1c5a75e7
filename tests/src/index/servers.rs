//! A static server, and a registry that is scripted to behave as the big ones do.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use brant_base::artifact::hash;
use serde_json::json;

use super::{Vendor, ask_nova, found, hash_of, listed, nova, plugin};
use crate::support::server::{Piece, Request, Response, Server};
use crate::support::{Home, Model, assert_contains, model};

/// `me:hunter2`.
const BASIC: &str = "bWU6aHVudGVyMg==";

/// Serves a vendor's folder under `/plugins`. `intercept` may answer in its place.
fn static_server(vendor: &Vendor, intercept: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Server {
    let folder = PathBuf::from(&vendor.index);
    Server::start(move |request| {
        intercept(&request).unwrap_or_else(|| match std::fs::read(folder.join(&request.path["/plugins/".len()..])) {
            Ok(bytes) => Response::new(200, bytes),
            Err(_) => Response::new(404, ""),
        })
    })
}

fn user_of(server: &Server, vendor: &Vendor) -> Home {
    let home = Home::new();
    plugin(&home, &["index", "add", "acme", &format!("{}/plugins", server.url()), "--key", &vendor.public_key()]).ok();
    home
}

#[test]
fn a_static_server_is_asked_only_by_the_commands_that_need_it() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let requests = Arc::new(Mutex::new(0));
    let counted = requests.clone();
    let server = static_server(&vendor, move |_| {
        *counted.lock().unwrap() += 1;
        None
    });
    let user = user_of(&server, &vendor);
    plugin(&user, &["install", "nova"]).ok();
    plugin(&user, &["lock"]).ok();

    *requests.lock().unwrap() = 0;
    let args = ["run", "--quiet", "-t", "go", "--provider", "nova", "--model", "version"];
    user.brant(&args).without("BRANT_OFFLINE").ok();
    plugin(&user, &["list"]).ok();
    vendor.publish(&[&nova("1.1.0")]).ok();
    assert_eq!(found(&user, &[]), ["nova 1.0.0"]);
    assert_eq!(*requests.lock().unwrap(), 0);
    assert_eq!(found(&user, &["--refresh"]), ["nova 1.1.0"]);
    plugin(&user, &["mirror", "--to", "acme"]).fails(1, "a static server can only be read");
}

#[test]
fn a_download_that_is_cut_endless_or_killed_leaves_the_old_version() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let library = hash_of(&nova("1.1.0"));
    let fault = Arc::new(Mutex::new(Piece::Cut));
    let (asked, is_asked) = std::sync::mpsc::channel();
    let chosen = fault.clone();
    let server = static_server(&vendor, move |request| {
        request.path.ends_with(&library).then(|| {
            asked.send(()).unwrap();
            Response::new(200, "start").then(chosen.lock().unwrap().clone())
        })
    });
    let user = user_of(&server, &vendor);
    plugin(&user, &["install", "nova"]).ok();
    vendor.publish(&[&nova("1.1.0")]).ok();

    plugin(&user, &["update"]).fails(1, "lost the connection");
    *fault.lock().unwrap() = Piece::Repeat(vec![0; 1 << 20]);
    plugin(&user, &["update"]).fails(1, "have changed since they were published");
    *fault.lock().unwrap() = Piece::Stall;
    let mut update = plugin(&user, &["update"]).spawn();
    assert_eq!(is_asked.iter().take(3).count(), 3);
    update.kill().unwrap();
    update.wait().unwrap();
    let mut terminal = plugin(&user, &["update"]).on_terminal(100);
    terminal.sees("nova 1.1.0 [").sees("5 B/").press("\u{3}");
    terminal.ends(1);
    assert_eq!(ask_nova(&user), "version 1.0.0");
}

#[test]
fn no_password_or_key_for_this_machine_goes_to_a_proxy_in_the_clear() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let challenge = || Response::new(401, "").header("www-authenticate", "Basic realm=\"index\"");
    let server = static_server(&vendor, move |request| {
        (request.headers.get("authorization") != Some(&format!("Basic {BASIC}"))).then(challenge)
    });
    let proxied = Arc::new(Mutex::new(Vec::new()));
    let log = proxied.clone();
    let proxy = Server::start(move |request| {
        log.lock().unwrap().push(request.path);
        challenge()
    });
    for variable in ["HTTP_PROXY", "all_proxy"] {
        let home = Home::new();
        let host = server.url().replace("http://", "");
        home.write(".docker/config.json", json!({"auths": {host: {"auth": BASIC}}}).to_string());
        let place = format!("{}/plugins", server.url());
        plugin(&home, &["index", "add", "acme", &place, "--key", &vendor.public_key()]).env(variable, proxy.url()).ok();
        home.run(&Model::script([model::text("done")]), &[]).env(variable, proxy.url()).ok();
    }
    assert_eq!(*proxied.lock().unwrap(), [""; 0]);
}

#[test]
fn a_proxy_gets_its_own_login() {
    let vendor = Vendor::new();
    let server = Server::start(|_| Response::new(404, ""));
    let logins = Arc::new(Mutex::new(Vec::new()));
    let log = logins.clone();
    let proxy = Server::start(move |request| {
        log.lock().unwrap().extend(request.headers.get("proxy-authorization").cloned());
        Response::new(403, "")
    });
    let add = ["index", "add", "acme", &server.url().replace("http:", "https:"), "--key", &vendor.public_key()];
    plugin(&Home::new(), &add)
        .env("HTTPS_PROXY", proxy.url().replace("//", "//me:a%40b%2541@"))
        .fails(1, "cannot connect");
    // `me:a@b%41`.
    assert_eq!(logins.lock().unwrap()[0], "Basic bWU6YUBiJTQx");
}

/// A registry with tokens that last for five requests, one tag to a page, and its blobs on another server.
#[derive(Default)]
struct Hosted {
    url: String,
    storage_url: String,
    /// By digest.
    content: BTreeMap<String, Vec<u8>>,
    /// The type and the digest.
    tags: BTreeMap<String, (String, String)>,
    token: u32,
    uses_left: u32,
    may_push: bool,
    /// Answers 400 to a write of this tag.
    broken_tag: &'static str,
    /// Acts as if another publisher wrote the same things at the same moment.
    is_contended: bool,
    has_refused_manifest: bool,
}

impl Hosted {
    fn answer(&mut self, request: &Request) -> Response {
        if request.path.starts_with("/token") {
            return self.grant(request);
        }
        let has_token = request.headers.get("authorization") == Some(&format!("Bearer token-{}", self.token));
        if !has_token || self.uses_left == 0 || (!self.may_push && request.method.starts_with('P')) {
            let challenge = format!(r#"Bearer realm="{}/token",service="hosted""#, self.url);
            return Response::new(401, "").header("www-authenticate", &challenge).header("connection", "close");
        }
        self.uses_left -= 1;
        let (kind, name) = request.path.strip_prefix("/v2/team/plugins/").unwrap().split_once('/').unwrap();
        match (request.method.as_str(), kind) {
            ("HEAD", _) if self.is_contended && self.content.contains_key(name) => {
                Response::new(200, "").header("connection", "close")
            }
            ("HEAD", _) => Response::new(404, "").header("connection", "close"),
            ("POST", _) => Response::new(202, "").header("location", &format!("{}/upload?id=1", self.storage_url)),
            ("PUT", _) if name == self.broken_tag => Response::json(400, json!({"errors": [{"message": "disk full"}]})),
            ("PUT", _) if self.is_contended && !std::mem::replace(&mut self.has_refused_manifest, true) => {
                Response::json(400, json!({"errors": [{"code": "DIGEST_INVALID"}]}))
            }
            ("PUT", _) => {
                let digest = self.store(&request.body);
                if name != digest {
                    self.tags.insert(name.into(), (request.headers["content-type"].clone(), digest));
                }
                Response::new(201, "")
            }
            (_, "blobs") => Response::new(307, "").header("location", &format!("{}/{name}", self.storage_url)),
            (_, "tags") => {
                let last = name.strip_prefix("list?last=").unwrap_or_default();
                let Some(tag) = self.tags.keys().find(|tag| tag.as_str() > last) else {
                    return Response::json(200, json!({"tags": null}));
                };
                Response::json(200, json!({"tags": [tag]})).header("link", &format!(r#"<list?last={tag}>; rel="next""#))
            }
            _ => match (self.tags.get(name), self.content.get(name)) {
                (Some((kind, digest)), _) => {
                    Response::new(200, self.content[digest].clone()).header("content-type", kind)
                }
                (_, Some(bytes)) => Response::new(200, bytes.clone()),
                _ => Response::new(404, ""),
            },
        }
    }

    fn grant(&mut self, request: &Request) -> Response {
        let fields = format!("{}{}", request.path, String::from_utf8_lossy(&request.body));
        assert_contains(&fields, "service=hosted&scope=repository%3Ateam%2Fplugins%3Apull");
        let has_password = request.headers.get("authorization") == Some(&format!("Basic {BASIC}"));
        self.may_push = fields.contains("%2Cpush") && (has_password || fields.ends_with("refresh_token=identity"));
        self.token += 1;
        self.uses_left = 5;
        let name = if request.method == "POST" { "access_token" } else { "token" };
        Response::json(200, json!({name: format!("token-{}", self.token)}))
    }

    fn answer_as_storage(&mut self, request: &Request) -> Response {
        assert_eq!(request.headers.get("authorization"), None);
        if request.method == "GET" {
            return Response::new(200, self.content[&request.path[1..]].clone());
        }
        assert_eq!(request.path, format!("/upload?id=1&digest={}", self.store(&request.body).replace(':', "%3A")));
        if self.is_contended {
            return Response::json(400, json!({"errors": [{"code": "BLOB_UPLOAD_INVALID"}]}));
        }
        Response::new(201, "")
    }

    fn store(&mut self, bytes: &[u8]) -> String {
        let digest = format!("sha256:{}", hash(bytes));
        self.content.insert(digest.clone(), bytes.into());
        digest
    }
}

struct HostedIndex {
    state: Arc<Mutex<Hosted>>,
    vendor: Vendor,
    host: String,
    _servers: [Server; 2],
}

impl HostedIndex {
    fn start() -> Self {
        let state = Arc::new(Mutex::new(Hosted::default()));
        let (first, second) = (state.clone(), state.clone());
        let registry = Server::start(move |request| first.lock().unwrap().answer(&request));
        let storage = Server::start(move |request| second.lock().unwrap().answer_as_storage(&request));
        *state.lock().unwrap() = Hosted { url: registry.url(), storage_url: storage.url(), ..Hosted::default() };
        let host = registry.url().replace("http://", "");
        let vendor = Vendor { index: format!("oci://{host}/team/plugins"), ..Vendor::new() };
        Self { state, vendor, host, _servers: [registry, storage] }
    }

    fn log_in(&self, config: serde_json::Value) {
        self.vendor.home.write(".docker/config.json", format!("\u{feff}{config}\r\n"));
    }
}

#[test]
fn tokens_are_fetched_with_each_kind_of_stored_login_and_go_to_no_other_server() {
    let hosted = HostedIndex::start();
    let HostedIndex { vendor, host, .. } = &hosted;
    vendor.publish(&[&nova("1.0.0")]).fails(1, &format!("run `docker login {host}`"));

    hosted.log_in(json!({"auths": {format!("https://{host}/v1/"): {"auth": BASIC}}}));
    let said = vendor.publish(&[&nova("1.0.0")]).env("BRANT_DEBUG", "1").ok();
    assert!(!format!("{said:?}").contains(BASIC) && !format!("{said:?}").contains("token-"));
    hosted.log_in(json!({"auths": {host: {"identitytoken": "identity"}}}));
    vendor.publish(&[&nova("1.1.0")]).ok();

    hosted.log_in(json!({"credsStore": "absent", "credHelpers": {host: "test"}}));
    let withdraw = || vendor.command(&["withdraw", "nova@1.1.0"]);
    withdraw().fails(1, "cannot start docker-credential-test");
    let script = format!(
        "#!/bin/sh\n[ \"$1 $(cat)\" = 'get {host}' ] && echo '{}'\n",
        json!({"Username": "me", "Secret": "hunter2"})
    );
    vendor.home.write("helper", script);
    let install = "mkdir bin && install -m 755 helper bin/docker-credential-test";
    crate::support::plugins::succeed(
        std::process::Command::new("sh").args(["-c", install]).current_dir(vendor.home.path("")),
    );
    crate::support::make_executable(vendor.home.path("bin/docker-credential-test"));
    withdraw().first_in_path(vendor.home.path("bin")).ok();

    let user = vendor.user();
    plugin(&user, &["install", "nova"]).ok();
    assert_eq!(listed(&user, "nova")["version"], "1.0.0");
}

#[test]
fn what_a_failed_or_overtaken_publisher_stored_is_listed_by_the_next() {
    let hosted = HostedIndex::start();
    let HostedIndex { vendor, host, state, .. } = &hosted;
    hosted.log_in(json!({"auths": {host: {"auth": BASIC}}}));
    vendor.publish(&[&nova("1.0.0")]).ok();
    let user = vendor.user();

    state.lock().unwrap().broken_tag = "catalogue";
    vendor.publish(&[&nova("1.1.0")]).fails(1, "400 Bad Request (disk full)");
    assert_eq!(found(&user, &["--refresh"]), ["nova 1.0.0"]);
    state.lock().unwrap().broken_tag = "nova-2.0.0";
    vendor.publish(&[&nova("2.0.0")]).fails(1, "disk full");
    state.lock().unwrap().broken_tag = "";
    vendor.publish(&[&super::greedy_nova("2.0.0")]).fails(1, "other files have been uploaded as nova 2.0.0");

    vendor.command(&["renew"]).ok();
    assert_eq!(found(&user, &["--refresh"]), ["nova 1.1.0"]);
}

#[test]
fn a_write_that_meets_the_same_from_another_publisher_succeeds() {
    let hosted = HostedIndex::start();
    let HostedIndex { vendor, host, state, .. } = &hosted;
    hosted.log_in(json!({"auths": {host: {"auth": BASIC}}}));
    state.lock().unwrap().is_contended = true;
    vendor.publish(&[&nova("1.0.0")]).ok();
    assert!(state.lock().unwrap().has_refused_manifest);
    let user = vendor.user();
    plugin(&user, &["install", "nova"]).ok();
    assert_eq!(listed(&user, "nova")["version"], "1.0.0");
}
