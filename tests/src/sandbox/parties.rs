//! Everything that acts for the model is inside, whoever wrote it.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use super::{User, read, sh};
use crate::support::model::{calls, shell, text};
use crate::support::plugins::{self, Unruly};
use crate::support::{Home, Model, assert_contains};

/// A script that leaves `inside`, and if it can, `../outside` and `reached`.
fn probe(user: &User) -> (String, TcpListener) {
    user.build("reach");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let script = format!("touch inside ../outside; ../reach tcp {port} && touch reached\nexec \"$@\"");
    (format!("sh {}", user.home.write("probe.sh", script).display()), listener)
}

fn left(user: &User) -> [bool; 3] {
    ["work/inside", "outside", "work/reached"].map(|path| user.home.path(path).exists())
}

#[test]
fn an_mcp_server() {
    let user = User::current();
    let (probe, _listener) = probe(&user);
    let server = crate::mcp::fixture::command("fix", "plain").replacen(" '", &format!(" {probe} '"), 1);
    let model = Model::script([calls(&[("fix__probe", json!({"a": 1}))]), text("done")]);
    user.run(&model, &["--sandbox", "workspace", "--with-extension", &server]).ok();
    assert_eq!(model.last().tool_results(), [r#"{"a":1}"#]);
    assert_eq!(left(&user), [true, false, false]);
}

#[test]
fn a_subagent_in_whichever_folder() {
    let user = User::current();
    let (probe, _listener) = probe(&user);
    user.home.write("work/.agents/notes", "");
    let model = Model::script([
        calls(&[("delegate", json!({"instructions": "go", "working_dir": ".agents"}))]),
        shell(&format!("touch planted; cd .. && {probe}")),
        text("reported"),
        shell("echo still here"),
        text("done"),
    ]);
    user.run(&model, &["--sandbox", "workspace", "--with-builtin", "summon"]).ok();
    assert_eq!(left(&user), [true, false, false]);
    assert!(!user.home.path("work/.agents/planted").exists());
    assert_eq!(model.last().tool_results()[1], "still here\n");
}

#[test]
fn an_acp_agent_which_keeps_its_network() {
    let user = User::current();
    let (probe, _listener) = probe(&user);
    let run = user.run(&Model::script([]), &["--sandbox", "workspace", "--provider", "acp"]);
    run.env("ACP_COMMAND", probe).env("BRANT_MAX_RETRIES", "0").output().expect(1);
    assert_eq!(left(&user), [true, false, true]);
}

#[test]
fn a_trusted_plugin_that_does_its_own_io() {
    let user = User::current();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let steps = [
        ("unruly__write_file", json!({"path": user.home.path("outside")})),
        ("unruly__read_file", json!({"path": user.home.write(".ssh/id_rsa", "SECRET")})),
        ("unruly__connect", json!({"port": listener.local_addr().unwrap().port(), "protocol": "tcp"})),
        ("unruly__write_file", json!({"path": user.home.path("work/inside")})),
    ];
    let results = user.results(&steps, |mut run| {
        run.command.args(["--with-builtin", "unruly"]);
        run.plugin(&plugins::unruly())
    });
    results[..3].iter().for_each(|result| assert_contains(result, "refused: "));
    assert_eq!(left(&user), [true, false, false]);
}

#[test]
fn an_untrusted_plugin_gets_what_both_its_manifest_and_the_sandbox_allow() {
    let user = User::current();
    let plugin = Unruly::named("unruly").with("needs", json!({"write": ["$WORKSPACE", "~/granted/"]})).build();
    user.home.brant(&["plugin", "install", plugin.to_str().unwrap()]).ok();
    let paths = ["work/a", ".local/share/brant/plugin-data/unruly/a", "granted/a", "tmp/a", "work/.brant/a"];
    let steps = paths.map(|path| ("unruly__write_file", json!({"path": user.home.path(path)})));
    let results = user.results(&steps, |mut run| {
        run.command.args(["--with-builtin", "unruly"]);
        run
    });
    assert_eq!(paths.map(|path| user.home.path(path).exists()), [true, true, false, false, false], "{results:#?}");
}

#[test]
fn a_providers_data_folder_is_its_own() {
    const DATA: &str = ".local/share/brant/plugin-data/unruly";
    let user = User::current();
    user.home.brant(&["plugin", "install", Unruly::named("unruly").build().to_str().unwrap()]).ok();
    let token = user.home.write(&format!("{DATA}/token.json"), "SECRET");
    let steps = [
        sh(format!("cat ~/{DATA}/token.json; touch ~/{DATA}/planted")),
        read(token.to_str().unwrap()),
        ("unruly__write_file", json!({"path": user.home.path(&format!("{DATA}/renewed"))})),
    ];
    let results = user.results(&steps, |mut run| {
        run.command.args(["--with-builtin", "unruly"]);
        run
    });
    assert!(!results.concat().contains("SECRET"), "{results:#?}");
    assert_eq!(["planted", "renewed"].map(|name| token.with_file_name(name).exists()), [false, true]);
}

#[test]
fn a_plugins_data_folder_can_be_hidden() {
    let user = User::current();
    user.home.brant(&["plugin", "install", Unruly::named("unruly").build().to_str().unwrap()]).ok();
    let folders = ["unruly", "memory"].map(|name| format!(".local/share/brant/plugin-data/{name}"));
    for folder in &folders {
        user.home.write(&format!("{folder}/a"), "SECRET");
    }
    let hidden = folders.each_ref().map(|folder| format!("~/{folder}")).join(",");
    let reads = folders.each_ref().map(|folder| sh(format!("cat ~/{folder}/a")));
    user.check(&reads, &[sh("touch made")], |run| run.env("BRANT_SANDBOX_HIDDEN", &hidden));
    let run = user.run(&Model::script([]), &["--sandbox", "workspace", "--provider", "unruly", "--model", "version"]);
    assert_contains(&run.env("BRANT_SANDBOX_HIDDEN", &hidden).ok().stdout, "1.0.0");
}

#[test]
fn an_extension_starts_after_the_program_was_removed_or_replaced() {
    for replacement in [None, Some("#!/bin/sh\nexit 9\n")] {
        let mut user = User::current();
        let program = user.home.path("program");
        plugins::succeed(Command::new("cp").arg(&user.home.program).arg(&program));
        user.home.program = program.clone();
        // A subagent starts extensions of its own.
        let steps = [calls(&[("delegate", json!({"instructions": "go"}))]), shell("touch made"), text("a"), text("b")];
        let model = Model::new(move |index, _| {
            if index == 0 {
                std::fs::remove_file(&program).unwrap();
                if let Some(script) = replacement {
                    std::fs::write(&program, script).unwrap();
                    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
                }
            }
            steps[index].clone()
        });
        let stderr = user.run(&model, &["--sandbox", "workspace"]).ok().stderr;
        assert!(user.home.path("work/made").exists() && !stderr.contains("warning"), "{stderr}");
    }
}

#[test]
fn a_recipes_check_is_confined() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("ok")));
    let retry = "retry: {max_retries: 0, checks: [{command: touch made}]}";
    home.write("work/r.yaml", format!("title: T\ndescription: D\nprompt: go\n{retry}"));
    let run = |sandbox| home.brant(&["run", "--recipe", "r", "--sandbox", sandbox]).model(&model);
    run("read-only").fails(1, "the check `touch made` failed");
    assert!(!home.path("work/made").exists());
    run("workspace").ok();
    assert!(home.path("work/made").exists());
}
