//! An isolated plugin gets what its manifest asks for, and nothing else. The same plugin, trusted, shows that each
//! refusal is the confinement's doing.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::calling;
use crate::support::plugins::{Unruly, unruly};
use crate::support::server::{Response, Server};
use crate::support::{Home, assert_contains};

const DENIED: &str = "refused: Permission denied";

fn needing(needs: Value) -> Home {
    let home = Home::new();
    home.install(&Unruly::named("unruly").with("needs", needs).build(), &[]);
    home
}

/// Each case is a tool, a path under the home folder, and the answer.
#[track_caller]
fn check_files(home: &Home, cases: &[(&str, &str, &str)]) {
    let calls: Vec<_> = cases.iter().map(|(tool, path, _)| (*tool, json!({"path": home.path(path)}))).collect();
    let results = home.results(&calls);
    let seen: Vec<_> = cases.iter().zip(&results).map(|(case, result)| (case.0, case.1, result.as_str())).collect();
    assert_eq!(seen, cases);
}

fn service(method: &str, params: Value) -> (&'static str, Value) {
    ("service", json!({"method": method, "params": params}))
}

#[test]
fn files_are_bound_to_the_manifest() {
    let home = needing(json!({"read": ["~/open"], "write": ["$WORKSPACE/out/"]}));
    for file in ["open/file", "closed/file", "work/file"] {
        home.write(file, "text");
    }
    symlink(home.path("closed/file"), home.path("open/link")).unwrap();
    check_files(
        &home,
        &[
            ("read_file", "open/file", "read: text"),
            ("write_file", "open/file", DENIED),
            ("read_file", "closed/file", DENIED),
            ("read_file", "open/link", DENIED),
            ("read_file", "open/../closed/file", DENIED),
            ("read_file", "work/file", DENIED),
            ("write_file", "work/new", DENIED),
            ("write_file", "work/out/new", "written"),
            ("write_file", ".local/share/brant/plugin-data/unruly/own", "written"),
            ("write_file", ".local/share/brant/plugin-data/other", DENIED),
        ],
    );
}

#[test]
fn no_grant_opens_the_hosts_own_folders() {
    let home = needing(json!({"write": ["~", "~/.config/brant/private"]}));
    for file in ["notes", ".config/other/file", ".config/brant/private", ".config/goose/private"] {
        home.write(file, "text");
    }
    symlink(home.path(".config/brant"), home.path("link")).unwrap();
    check_files(
        &home,
        &[
            ("read_file", "notes", "read: text"),
            ("write_file", ".config/other/file", "written"),
            ("read_file", ".config/brant/private", DENIED),
            ("read_file", ".config/goose/private", DENIED),
            ("read_file", "link/private", DENIED),
            ("write_file", ".local/share/brant/plugins/index.json", DENIED),
        ],
    );
}

#[test]
fn a_link_in_the_workspace_does_not_widen_a_grant() {
    let home = needing(json!({"read": ["$WORKSPACE/docs"]}));
    home.write("closed/file", "text");
    symlink(home.path("closed"), home.path("work/docs")).unwrap();
    check_files(&home, &[("read_file", "work/docs/file", DENIED)]);
}

#[test]
fn a_link_in_its_own_folder_does_not_widen_a_grant() {
    let own = ".local/share/brant/plugin-data/unruly";
    let home = needing(json!({"read": [format!("~/{own}/link")]}));
    home.write("closed/file", "text");
    home.write(&format!("{own}/file"), "");
    symlink(home.path("closed"), home.path(&format!("{own}/link"))).unwrap();
    check_files(&home, &[("read_file", "closed/file", DENIED)]);
}

#[test]
fn the_editor_reads_only_what_is_granted() {
    let home = needing(json!({"services": ["editor"], "read": ["~/open", "~/.config"]}));
    for file in ["open/file", "closed/file", ".config/brant/private"] {
        home.write(file, "text");
    }
    symlink(home.path("closed/file"), home.path("open/link")).unwrap();
    let paths = ["open/file", "closed/file", "open/link", "open/none/../../closed/file", ".config/brant/private"];
    let results = home.results(&paths.map(|path| service("editor/read", json!({"path": home.path(path)}))));
    let refused: Vec<_> = results.iter().map(|result| result.contains("does not ask for the file")).collect();
    assert_eq!(refused, [false, true, true, true, true], "{results:?}");
}

#[test]
fn it_names_only_its_own_tools_to_the_gate() {
    let home = needing(json!({"services": ["gate"]}));
    for (rule, verdict) in [("developer__shell", "allow"), ("unruly__shell", "deny")] {
        home.write(".config/brant/permission.yaml", format!("user: {{never_allow: [{rule}]}}"));
        let results = home.results(&[service("gate/check", json!({"action": {"tool": "shell"}}))]);
        assert_contains(&results[0], &format!("\"verdict\":\"{verdict}\""));
    }
}

#[test]
fn a_provider_does_not_share_the_state_of_an_extension_with_its_id() {
    let home = Home::new();
    home.install(&unruly(), &[]);
    let set = calling(&[service("state/set", json!({"value": "private"}))]);
    home.run(&set, &["--with-builtin", "unruly", "--name", "kept"]).ok();
    let answer = home.brant(&[
        "run",
        "--quiet",
        "-t",
        "go",
        "--resume",
        "--name",
        "kept",
        "--provider",
        "unruly",
        "--model",
        "state",
    ]);
    assert_eq!(answer.ok().stdout.trim(), "{\"result\":{\"value\":null}}");
}

#[test]
fn a_secret_is_no_setting_to_another_plugin_nor_to_one_that_replaces_its_own() {
    let home = Home::new();
    let secret = |name: &str| json!([{"name": name, "secret": true}]);
    home.install(&Unruly::named("other").with("settings", secret("OTHER_TOKEN")).build(), &[]);
    home.install(&Unruly::named("unruly").with("settings", secret("OLD_TOKEN")).build(), &[]);
    let names = ["OTHER_TOKEN", "OLD_TOKEN"];
    let replacement = Unruly::named("unruly").with("settings", json!(names.map(|name| json!({"name": name})))).build();
    let model = calling(&names.map(|name| service("setting/get", json!({"name": name}))));
    home.run_tools(&model).plugin(&replacement).env(names[0], "first-value").env(names[1], "second-value").ok();
    let refused: Vec<_> = model.last().tool_results().iter().map(|it| it.contains("does not ask for")).collect();
    assert_eq!(refused, [true, true]);
}

#[test]
fn sockets_and_the_environment_are_closed() {
    let home = Home::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _unix = UnixListener::bind(home.path("socket")).unwrap();
    let calls = [
        ("connect", json!({"port": tcp.local_addr().unwrap().port()})),
        ("connect", json!({"port": udp.local_addr().unwrap().port(), "protocol": "udp"})),
        ("connect_unix", json!({"path": home.path("socket")})),
        ("env", json!({"name": "OPENAI_API_KEY"})),
        ("env", json!({"name": "BRANT_MODEL"})),
    ];
    home.install(&unruly(), &[]);
    let refused = "refused: Operation not permitted";
    assert_eq!(home.results(&calls), [refused, refused, refused, "unset", "unset"]);
    home.install(&unruly(), &["--trust"]);
    assert_eq!(home.results(&calls[..3]), ["connected"; 3]);
}

#[test]
fn secrets_and_services_are_bound_to_the_manifest() {
    let home = needing(json!({"secrets": ["OWN_TOKEN"]}));
    let model = calling(&[
        ("secret", json!({"name": "OWN_TOKEN"})),
        ("secret", json!({"name": "OPENAI_API_KEY"})),
        service("setting/get", json!({"name": "OPENAI_API_KEY"})),
        service("process/spawn", json!({"program": "true"})),
    ]);
    home.run_tools(&model).env("OWN_TOKEN", "own-token-value").ok();
    let results = model.last().tool_results();
    assert!(results[0].starts_with("{\"result\":{\"value\":\""), "{}", results[0]);
    for (result, what) in results[1..].iter().zip(["secret `OPENAI_API_KEY`", "setting `OPENAI", "service `process`"]) {
        assert_contains(result, &format!("does not ask for the {what}"));
    }
}

#[test]
fn http_is_bound_to_the_hosts_of_the_manifest_through_redirects() {
    let (reached, seen) = std::sync::mpsc::channel();
    let other = Server::start(move |_| reached.send(()).map(|()| Response::new(200, "")).unwrap());
    let elsewhere = other.url();
    let own = Server::start(move |request| match request.path.as_str() {
        "/away" => Response::new(302, "").header("location", &elsewhere),
        _ => Response::new(200, ""),
    });
    let home = Home::new();
    let plugin = Unruly::named("unruly").with("needs", json!({"services": ["http"], "hosts": ["$OWN_URL"]}));
    home.install(&plugin.with("settings", json!([{"name": "OWN_URL"}])).build(), &[]);

    let urls = [own.url(), other.url(), format!("{}/away", own.url())];
    let model = calling(&urls.map(|url| service("http/open", json!({"url": url}))));
    home.run_tools(&model).env("OWN_URL", own.url()).ok();
    let results = model.last().tool_results();
    assert_contains(&results[0], "\"status\":200");
    results[1..].iter().for_each(|it| assert_contains(it, &format!("unruly may not reach {}/", other.url())));
    assert!(seen.try_recv().is_err());
}

#[test]
fn the_programs_that_it_starts_are_confined_like_it() {
    let home = needing(json!({"services": ["process"], "write": ["$WORKSPACE"]}));
    let closed = home.write("closed", "text");
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let script = format!(
        "try() {{ \"$@\" >/dev/null 2>&1 && echo yes || echo no; }}
         {{ try cp /dev/null new; try cat ~/closed; try chmod 777 ~/closed; try truncate -s 0 ~/closed
            try ln ~/closed hard; try kill {pid}; try cat /proc/{pid}/environ; echo \"$ADDED-$BRANT_MODEL\"; }} > report",
        pid = bystander.id()
    );
    let spawn = json!({"program": "sh", "args": ["-c", script], "env": {"ADDED": "added"}});
    home.results(&[service("process/spawn", spawn), service("process/wait", json!({"process": 1}))]);
    assert_eq!(home.read("work/report"), "yes\nno\nno\nno\nno\nno\nno\nadded-\n");
    assert_eq!(home.read("closed"), "text");
    assert_ne!(closed.metadata().unwrap().permissions().mode() & 0o777, 0o777);
    assert!(bystander.wait().unwrap().success());
}

#[test]
fn it_is_confined_before_its_library_is_opened_and_again_after_a_restart() {
    let home = Home::new();
    home.install(&Unruly::named("unruly").marker(home.path("loaded")).build(), &[]);
    let read = ("read_file", json!({"path": home.write("closed", "text")}));
    assert_eq!(home.results(&[("segfault", json!({})), read])[1], DENIED);
    assert!(!home.path("loaded").exists());
}

#[test]
fn the_builtin_provider_works_isolated() {
    let (home, model) = (Home::new(), calling(&[]));
    home.plugin(&["isolate", "openai"]).ok();
    assert_eq!(home.run(&model, &["--quiet"]).ok().stdout.trim(), "done");
    assert_eq!(model.last().headers["authorization"], "Bearer sk-test-key");
}
