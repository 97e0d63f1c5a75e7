//! Packages and bills of materials. The tests that need a package manager are ignored; `.ci/run` runs them.
#![cfg(unix)]

mod bills;
mod brew;
mod deb;
mod npm;
mod publishing;
mod rpm;
#[cfg(unix)]
mod windows;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::distribution::{platform, small_release};
use crate::support::plugins::{self, Unruly, succeed};
use crate::support::{Home, Model, Run, assert_contains, model};

/// Text that each format would take for syntax.
const AWKWARD: &str = r##"
display_name: "Acme's \"Agent\", \\n #{exit}\nExec=rm"
update_url: "https://example.com/it's/#{exit}"
package:
  summary: "Does `work` %{name} #{exit} '\\\nEssential: yes"
  description: "First\n\n.dot\r\nPre-Depends: evil\n\ttab\0"
"##;

/// Installs `deb` with `dpkg -i` into the folder `root` of `home`, and gives that folder.
pub fn dpkg_install(home: &Home, deb: &Path) -> PathBuf {
    let root = home.path("root");
    if !root.exists() {
        // dpkg then checks the package's dependencies against what this machine has.
        let status = succeed(Command::new("dpkg-query").args(["--status", "libc6", "libgcc-s1"]));
        home.write("root/var/lib/dpkg/status", status);
    }
    succeed(dpkg(&root).arg("-i").arg(deb));
    root
}

fn dpkg(root: &Path) -> Command {
    let mut dpkg = Command::new("dpkg");
    dpkg.arg("--root").arg(root).arg("--log").arg(root.join("dpkg.log"));
    dpkg.args(["--force-not-root", "--force-bad-path", "--force-script-chrootless"]);
    dpkg
}

/// Builds a small brand from the real binary, and gives the package whose name ends in `ending`.
fn real_package(home: &Home, format: &str, ending: &str) -> PathBuf {
    home.write("work/acme/brand.yaml", "name: acme\nversion: 2.0.0\nplugins: [openai, developer]\n");
    home.brant(&["brand", "build", "acme", "--out", "out", "--package", format]).env("PATH", "").ok();
    let mut published = fs::read_dir(home.path("work/out/publish")).unwrap().map(|entry| entry.unwrap().path());
    published.find(|path| path.to_str().unwrap().ends_with(ending)).unwrap()
}

/// Builds the brand `acme`, with `yaml` after its name, into `work/site`. Its host is a script, so it takes no time.
fn build(home: &Home, yaml: &str, platform: &str, more: &[&str]) -> Run {
    if !home.path(&format!("work/{platform}")).exists() {
        small_release(home, platform, &format!("echo {platform} \"$@\"; exit 7"));
    }
    home.write("work/acme/brand.yaml", format!("name: acme\n{yaml}\n"));
    let start = ["brand", "build", "acme", "--out", "out", "--release", platform, "--publish", "site"];
    home.brant(&[&start, more].concat()).env("PATH", "")
}

/// Puts a plugin of this name in the brand, as `./NAME.so`.
fn add_plugin(home: &Home, name: &str) {
    home.write(&format!("work/acme/{name}.so"), fs::read(Unruly::named(name).build()).unwrap());
}

/// The installed command does a task with its own plugins, and leaves updating to the commands given.
#[track_caller]
fn assert_works(program: PathBuf, update: &str, roll_back: &str) {
    let mut user = Home::new();
    user.program = program;
    user.write("work/notes.txt", "Buy anvils");
    user.write(".config/acme/permission.yaml", "user: {always_allow: [read]}");
    let model = Model::script([model::call("read", json!({"path": "notes.txt"})), model::text("Done")]);
    let run = user.acme_command(&["run", "-q", "-t", "Look", "--provider", "openai", "--model", "test-model"]);
    assert_eq!(run.env("OPENAI_HOST", model.url()).env("OPENAI_API_KEY", "sk-test-key").ok().stdout.trim(), "Done");
    assert_contains(&model.last().tool_results().concat(), "Buy anvils");

    for args in [&["update"][..], &["update", "--check"], &["update", "--install", "mine"]] {
        user.acme_command(args).fails(1, update);
    }
    user.acme_command(&["update", "--rollback"]).fails(1, roll_back);
    assert!(!user.path("work/mine").exists());
}
