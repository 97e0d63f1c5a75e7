//! Downloads, from a hub that answers as Hugging Face does.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{DATA, gguf, greeter, run};
use crate::support::server::{Piece, Request, Response, Server};
use crate::support::{Home, assert_contains};

/// Changes the answer to one request for a file, given the whole file.
type Fault = fn(&[u8]) -> Response;

pub struct Hub {
    server: Server,
    /// The last part of each path, and the range asked for.
    requests: Arc<Mutex<Vec<String>>>,
    faults: Arc<Mutex<VecDeque<Fault>>>,
}

impl Hub {
    pub fn start(repository: &'static str, files: BTreeMap<String, Vec<u8>>) -> Self {
        let (requests, faults) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<Mutex<VecDeque<Fault>>>::default());
        let (log, pending) = (requests.clone(), faults.clone());
        let server = Server::start(move |Request { path, headers, .. }| {
            let (name, range) = (path.rsplit('/').next().unwrap(), headers.get("range"));
            log.lock().unwrap().push(range.map_or(name.into(), |range| format!("{name} {range}")));
            if path == format!("/api/models/{repository}?blobs=true") {
                let siblings: Vec<_> = files.iter().map(|(name, bytes)| entry(name, bytes)).collect();
                return Response::json(200, json!({"sha": "c0ffee", "siblings": siblings}));
            }
            let Some(file) = files.get(name).filter(|_| path == format!("/{repository}/resolve/c0ffee/{name}")) else {
                return Response::json(401, json!({"error": "Invalid username or password."}));
            };
            match (pending.lock().unwrap().pop_front(), range) {
                (Some(fault), _) => fault(file),
                (None, None) => Response::new(200, file.clone()),
                (None, Some(range)) => Response::new(206, &file[range[6..range.len() - 1].parse().unwrap()..]),
            }
        });
        Self { server, requests, faults }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Those since the last time.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn then(&self, fault: Fault) -> &Self {
        self.faults.lock().unwrap().push_back(fault);
        self
    }

    fn run(&self, home: &Home, model: &str) -> crate::support::Run {
        run(home, model, &[]).env("HF_ENDPOINT", self.url()).env("BRANT_RETRY_DELAY_MS", "1")
    }
}

fn entry(name: &str, bytes: &[u8]) -> Value {
    let sha256: String = hex::encode(Sha256::digest(bytes));
    json!({"rfilename": name, "size": bytes.len(), "lfs": {"sha256": sha256}})
}

fn hub() -> Hub {
    let files = [("m-Q4_K_M.gguf", gguf(&greeter())), ("m-Q8_0.gguf", b"other".into()), ("README.md", Vec::new())];
    Hub::start("a/b", files.map(|(name, bytes)| (name.into(), bytes)).into())
}

const LISTING: &str = "b?blobs=true";

#[test]
fn weights_are_fetched_and_quantised_once() {
    let mut files = greeter().files();
    files.extend(["README.md", "model/../../x.safetensors"].map(|name| (name.into(), Vec::new())));
    let (home, hub) = (Home::new(), Hub::start("a/b", files));
    assert_contains(&hub.run(&home, "a/b").ok().stderr, "downloading a/b, 1 MB, to ");
    let fetched =
        [LISTING, "config.json", "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"];
    assert_eq!(hub.requests(), fetched);
    assert!(!home.path(DATA).join("hub/a/b/Q4_K_M.partial").exists());
    assert_eq!(hub.run(&home, "a/b:q4_k_m").ok().stdout, "Hello\n");
    assert_eq!(hub.requests(), [""; 0]);
}

#[test]
fn a_download_that_ends_early_goes_on_where_it_was() {
    let (home, hub) = (Home::new(), hub());
    hub.then(|file| Response::new(200, &file[..1000]));
    assert_eq!(hub.run(&home, "a/b").ok().stdout, "Hello\n");
    assert_eq!(hub.requests(), [LISTING, "m-Q4_K_M.gguf", LISTING, "m-Q4_K_M.gguf bytes=1000-"]);

    hub.then(|file| Response::new(200, &file[..1000]).then(Piece::Cut)).then(|whole| Response::new(200, whole));
    assert_eq!(hub.run(&Home::new(), "a/b").ok().stdout, "Hello\n");
}

#[test]
fn a_download_shows_a_bar_and_outlasts_an_interruption() {
    let (home, hub) = (Home::new(), hub());
    hub.then(|file| Response::new(200, &file[..1000]).then(Piece::Stall));
    let mut pty = hub.run(&home, "a/b").on_terminal(100);
    let part = home.path(DATA).join("hub/a/b/Q4_K_M.partial/c0ffee/m-Q4_K_M.gguf");
    crate::support::wait_until("the first bytes", || part.metadata().is_ok_and(|file| file.len() == 1000));
    pty.sees("Downloading 1 MB ──────────────────── 0%").press("\x03");
    pty.ends(130);
    assert_eq!(hub.run(&home, "a/b").ok().stdout, "Hello\n");
    assert_eq!(hub.requests().last().unwrap(), "m-Q4_K_M.gguf bytes=1000-");
}

#[test]
fn a_damaged_download_is_not_kept() {
    let (home, hub) = (Home::new(), hub());
    hub.then(|file| Response::new(200, vec![0; file.len()]));
    hub.run(&home, "a/b").fails(1, "differs from the hub's size or checksum");
    assert_eq!(hub.run(&home, "a/b").ok().stdout, "Hello\n");
}

#[test]
fn what_cannot_be_used_is_not_downloaded() {
    let (home, hub) = (Home::new(), hub());
    hub.run(&home, "a/c").fails(1, "a/c: no such public model");
    let mirror = Server::start(|_| Response::new(404, ""));
    hub.run(&home, "a/c").env("HF_ENDPOINT", mirror.url()).fails(1, "the mirror in HF_ENDPOINT does not have it");
    hub.run(&home, "a/b:Q5_0").fails(1, "it has no Q5_0 file; its GGUF files are: m-Q4_K_M.gguf, m-Q8_0.gguf");
    let mut tiny = greeter();
    tiny.config["model_type"] = "gemma3".into();
    let hub = Hub::start("a/b", tiny.files());
    hub.run(&home, "a/b").fails(1, "`gemma3` is not supported");
    assert_eq!(hub.requests(), [LISTING, "config.json"]);
}
