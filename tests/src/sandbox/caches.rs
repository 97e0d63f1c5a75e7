//! Package managers work inside, and keep what they fetch apart from the user's own caches.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{User, sh};
use crate::support::Model;
use crate::support::plugins::{repository, succeed};
use crate::support::server::{Response, Server};

#[test]
fn each_workspace_keeps_its_own_caches_for_a_month() {
    let user = User::current();
    let count = [sh("mkdir -p $PIP_CACHE_DIR; echo >> $PIP_CACHE_DIR/runs; wc -l < $PIP_CACHE_DIR/runs")];
    user.outside("mkdir ../other");
    let runs = ["work", "work", "other"].map(|folder| user.results(&count, |run| run.dir(user.home.path(folder))));
    assert_eq!(runs.concat(), ["1\n", "2\n", "1\n"]);

    let all = "~/.local/state/brant/sandbox-caches";
    user.outside(&format!("touch -d '31 days ago' {all}/*/last-used; chmod a-w {all}/*/others/pip"));
    let model = Model::new({
        let folder = user.home.path(&all[2..]);
        move |_, _| {
            crate::support::wait_until("the other is removed", || folder.read_dir().unwrap().count() == 1);
            crate::support::model::text("done")
        }
    });
    user.run(&model, &["--sandbox", "workspace"]).ok();
    assert_eq!(user.outside(&format!("wc -l < $(echo {all}/*/others/pip/runs)")), "2\n");
}

#[test]
fn a_running_session_can_fill_its_caches_again_once_they_are_cleared() {
    let user = User::current();
    let count = "mkdir -p $PIP_CACHE_DIR; echo >> $PIP_CACHE_DIR/runs; wc -l < $PIP_CACHE_DIR/runs";
    let script = format!("{count}; touch filled; until [ -e cleared ]; do sleep 0.02; done; {count}");
    let results = std::thread::scope(|threads| {
        threads.spawn(|| {
            crate::support::wait_until("the cache is filled", || user.home.path("work/filled").exists());
            let cleared = user.home.brant(&["storage", "clear", "sandbox-caches", "--yes"]).output();
            user.home.write("work/cleared", "");
            cleared.expect(0);
        });
        user.results(&[sh(&script)], |run| run)
    });
    assert_eq!(results, ["1\n1\n"]);
}

#[test]
fn programs_with_other_rights_have_other_caches() {
    let user = User::current();
    let count = "mkdir -p $PIP_CACHE_DIR; echo >> $PIP_CACHE_DIR/runs; wc -l < $PIP_CACHE_DIR/runs";
    let sessions = [("read-only", "false"), ("workspace", "false"), ("read-only", "true"), ("workspace", "false")];
    let runs = sessions.map(|(level, network)| {
        user.results(&[sh(count)], |run| run.env("BRANT_SANDBOX", level).env("BRANT_SANDBOX_NETWORK", network))
    });
    assert_eq!(runs.concat(), ["1\n", "1\n", "1\n", "2\n"]);

    let agent = user.home.write("agent.sh", format!("({count}) > counted; echo $PIP_CACHE_DIR > agents-cache"));
    let run = user.run(&Model::script([]), &["--sandbox", "workspace", "--provider", "acp"]);
    run.env("ACP_COMMAND", format!("sh {}", agent.display())).env("BRANT_MAX_RETRIES", "0").output().expect(1);
    assert_eq!(user.home.read("work/counted"), "1\n");
    user.check(&[super::write(&format!("{}/runs", user.home.read("work/agents-cache").trim()))], &[], |run| run);
}

#[test]
fn cargo_and_go_keep_the_users_downloads_unless_a_registry_of_theirs_is_listed() {
    let user = User::current();
    let mirror = "[source.ours]\nregistry = 'sparse+https://mirror.test/'\n# registry = 'https://old.test'";
    user.home.write(".cargo/config.toml", mirror);
    user.home.write("work/.cargo/config.toml", "[registries]\nours = { index = \"sparse+http://localhost:8081/\" }");
    user.home.write(".config/go/env", "GOPROXY=https://first.test,second.test|direct");
    let cases = [
        ("pypi.org,localhost:5432,old.test", "moved:\n"),
        ("index.crates.io", "moved: cargo\n"),
        ("mirror.test:443", "moved: cargo\n"),
        ("localhost:8081", "moved: cargo\n"),
        ("crates.test", "moved: cargo\n"),
        ("proxy.golang.org", "moved: go\n"),
        ("second.test", "moved: go\n"),
        ("modules.test", "moved: go\n"),
        ("*", "moved: cargo go\n"),
    ];
    for (hosts, expected) in cases {
        let results = user.results(&[sh("echo moved: ${CARGO_HOME:+cargo} ${GOMODCACHE:+go}")], |run| {
            let run = run.env("CARGO_REGISTRIES_OTHER_INDEX", "sparse+https://crates.test/");
            run.env("GOPROXY", "https://modules.test").env("BRANT_SANDBOX_HOSTS", hosts)
        });
        assert_eq!(results, [expected], "with {hosts}");
    }
}

/// Runs `script` against a registry that has the package `greeting`, and expects that package's word.
/// The registry is known by name only to the proxy that stands for the user's own.
#[track_caller]
fn check(script: &str) {
    let user = User::current();
    let site = user.home.path("site");
    succeed(Command::new("python3").arg(repository().join("tests/src/sandbox/registry.py")).arg(&site));
    let proxy = Server::start(move |request| {
        let path = site.join(request.path.strip_prefix("http://registry.test/").unwrap());
        let (file, kind) =
            if path.is_dir() { (path.join("index.html"), "text/html") } else { (path, "application/json") };
        let response = std::fs::read(file).map_or(Response::new(404, ""), |bytes| Response::new(200, bytes));
        response.header("content-type", kind).header("connection", "close")
    });
    user.home.write(".npmrc", "//registry.test/:_authToken=SECRET");
    let mirror =
        "[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\nregistry = 'sparse+http://registry.test/cargo/'";
    user.home.write("elsewhere/config.toml", mirror);
    let outside = "cd ..; find . -path ./work -prune -o -path ./tmp -prune -o -path ./.local -prune -o -print | sort";
    let before = user.outside(outside);

    let sysroot = succeed(Command::new("rustc").args(["--print", "sysroot"]));
    let path = format!("{}:{}", Path::new(sysroot.trim()).join("bin").display(), std::env::var("PATH").unwrap());
    let step = ("shell", json!({"command": format!("set -e; {script}"), "timeout_secs": 600}));
    let result = user.results(&[step], |run| {
        let run = run.env("HTTP_PROXY", proxy.url()).env("BRANT_SANDBOX_HOSTS", "registry.test");
        run.env("GOPROXY", "http://registry.test/go").env("CARGO_HOME", user.home.path("elsewhere")).env("PATH", path)
    });
    assert!(result[0].lines().any(|line| line == "greetings") && !result[0].contains("[Sandbox: "), "{}", result[0]);
    assert_eq!(user.outside(outside), before);
}

#[test]
#[ignore = "needs npm"]
fn real_npm() {
    check(
        "echo {} > package.json; npm install --no-audit --no-update-notifier --registry http://registry.test/npm greeting
         node -p 'require(\"greeting\")'",
    );
}

#[test]
#[ignore = "needs python3 with venv"]
fn real_pip() {
    check(
        "python3 -m venv env; env/bin/pip install --trusted-host registry.test -i http://registry.test/pypi greeting
         env/bin/python -m greeting",
    );
}

#[test]
#[ignore = "needs uv"]
fn real_uv() {
    check(
        "export UV_DEFAULT_INDEX=http://registry.test/pypi UV_PYTHON_DOWNLOADS=never
         uv init --bare; uv add greeting; uvx greeting > /dev/null; uv run python -m greeting",
    );
}

#[test]
#[ignore = "needs cargo"]
fn real_cargo() {
    check(
        "cargo init --vcs none --name app; echo 'greeting = \"1\"' >> Cargo.toml
         echo 'fn main() { println!(\"{}\", greeting::WORD) }' > src/main.rs; cargo run",
    );
}

#[test]
#[ignore = "needs go"]
fn real_go() {
    check(
        "export GOSUMDB=off CGO_ENABLED=0
         echo 'package main; import \"example.test/greeting\"; func main() { println(greeting.Word) }' > main.go
         go mod init app; go mod tidy; go run .",
    );
}
