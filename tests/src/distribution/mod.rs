//! `brand`, the install script and `update`. A build copies the whole binary, so the tests share one of `acme`.

mod building;
mod naming;
mod updating;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, Weak};

use serde_json::{Value, json};

use crate::support::plugins::{self, repository, succeed};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, Run, model};

const ARCHIVE_ENDING: &str = if cfg!(windows) { ".zip" } else { ".tar.gz" };

pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// The files of `branding/acme` with a provider plugin of its own and its addresses on loopback, built with no toolchain on the PATH, and then moved.
struct Acme {
    /// Holds `work/acme` (the brand), `work/release.key` and `moved` (the distribution).
    home: Home,
    gateway: Model,
    /// Serves `moved/publish`.
    downloads: Server,
}

impl Acme {
    fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Acme>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap();
        let acme = shared.upgrade().unwrap_or_else(|| Arc::new(Self::build()));
        *shared = Arc::downgrade(&acme);
        acme
    }

    fn build() -> Self {
        let home = Home::new();
        let gateway = Model::new(|_, request| match request.texts("user").concat().contains("Look") {
            true if request.tool_results().is_empty() => model::call("read", json!({"path": "notes.txt"})),
            _ => model::text("Done"),
        });
        let published = home.path("moved/publish");
        let downloads = Server::start(move |request| serve(&published, &request.path));
        succeed(Command::new("cp").arg("-R").arg(repository().join("branding/acme")).arg(home.path("work")));
        home.write(
            &format!("work/acme/plugins/{}", plugins::library_name("gateway")),
            read(plugins::example("gateway")),
        );
        let yaml = include_str!("brand.yaml").replace("https://gateway.acme.example", &gateway.url());
        home.write("work/acme/brand.yaml", yaml.replace("https://agents.acme.example/releases", &downloads.url()));

        home.brant(&["plugin", "keygen", "release.key"]).ok();
        home.brant(&["brand", "build", "acme", "--out", "out", "--key", "release.key"]).env("PATH", "").ok();
        fs::rename(home.path("work/out"), home.path("moved")).unwrap();
        Self { home, gateway, downloads }
    }

    /// A new user of the distribution.
    fn user(&self) -> Home {
        let mut user = Home::new();
        user.program = self.home.path("moved/bin/acme").with_extension(std::env::consts::EXE_EXTENSION);
        user.write(".config/acme/permission.yaml", "user: {always_allow: [read]}");
        user
    }

    fn archive(&self) -> PathBuf {
        self.home.path(&format!("moved/publish/acme-2.0.0-{}{ARCHIVE_ENDING}", platform()))
    }
}

/// The home's program, under acme's variables.
fn acme(user: &Home, args: &[&str]) -> Run {
    user.brant(args).env("ACME_DISABLE_KEYRING", "1").env("ACME_OFFLINE", "1").env("GATEWAY_TOKEN", "token-of-a-user")
}

fn serve(dir: &Path, path: &str) -> Response {
    fs::read(dir.join(&path[1..])).map_or_else(|_| Response::new(404, ""), |bytes| Response::new(200, bytes))
}

#[track_caller]
fn read(path: impl AsRef<Path>) -> Vec<u8> {
    fs::read(path).unwrap()
}

#[track_caller]
fn inventory(root: &Path, name: &str) -> Value {
    serde_json::from_slice(&read(root.join("share").join(name).join("inventory.json"))).unwrap()
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Makes `work/PLATFORM`, a release with no plugins whose host is a script: it builds in no time.
pub fn small_release(home: &Home, platform: &str, script: &str) {
    let host = if platform.starts_with("windows") { "bin/stock.exe" } else { "bin/stock" };
    let inventory = json!({
        "format": 1, "name": "stock", "version": "1.0.0", "platform": platform,
        "host_version": env!("CARGO_PKG_VERSION"), "update_keys": [], "plugins": [], "third_party": [],
        "files": {host: "", "share/stock/LICENSE": ""},
    });
    home.write(&format!("work/{platform}/{host}"), format!("#!/bin/sh\n{script}\n"));
    home.write(&format!("work/{platform}/share/stock/LICENSE"), "A licence");
    home.write(&format!("work/{platform}/share/stock/inventory.json"), inventory.to_string());
}
