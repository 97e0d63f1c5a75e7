//! The manual's three guides, each followed in one shell, as a new user would.
//!
//! | A block's fence | What is done with the block |
//! |---|---|
//! | `sh` | It is run |
//! | `text` | It must be in what the block before it printed |
//! | A language and `FILE`, or `>> FILE` | It is written to that file, or added to its end |
//! | `console` | Nothing |

use std::path::PathBuf;

use serde_json::json;

use crate::support::plugins::{repository, target_dir};
use crate::support::{Home, Model, Run, assert_contains, model};

const END_OF_BLOCK: &str = "end-of-block";

/// `prepare` gives the shell what the guide takes for granted.
fn follow(page: &str, prepare: impl FnOnce(Run) -> Run) -> Home {
    let page = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    // Where dependencies are already built, which an optimised build could not use.
    let page = page.replace("cargo build --release", "cargo build").replace("target/release/", "target/debug/");
    let mut script = String::from("exec 2>&1\n");
    let mut expected = Vec::new();
    for block in page.split("\n```").skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap();
        match fence.split(' ').collect::<Vec<_>>()[..] {
            ["sh"] => {
                script += &format!("{body}\necho {END_OF_BLOCK}\n");
                expected.push("");
            }
            ["text"] => *expected.last_mut().unwrap() = body,
            [_, file] => script += &format!("cat > {file} <<'{END_OF_BLOCK}'\n{body}\n{END_OF_BLOCK}\n"),
            [_, ">>", file] => script += &format!("cat >> {file} <<'{END_OF_BLOCK}'\n{body}\n{END_OF_BLOCK}\n"),
            _ => assert_eq!(fence, "console"),
        }
    }

    let mut home = Home::new();
    let brant = std::mem::replace(&mut home.program, "sh".into());
    let printed = prepare(home.brant(&["-ec", &script]).first_in_path(brant.parent().unwrap())).ok().stdout;
    home.program = brant;
    let printed: Vec<_> = printed.split(END_OF_BLOCK).collect();
    assert_eq!(printed.len(), expected.len() + 1);
    assert!(expected.iter().filter(|text| !text.is_empty()).count() >= 2);
    for (printed, expected) in printed.into_iter().zip(expected) {
        assert_contains(printed, expected);
    }
    home
}

/// Calls the tool if the user's last message has `cue`, and repeats the result.
fn calling(cue: &'static str, tool: &'static str, arguments: serde_json::Value) -> Model {
    Model::new(move |_, request| {
        let last = request.messages().pop().unwrap();
        if last["role"] == "tool" {
            model::text(&request.tool_results().pop().unwrap())
        } else if last.to_string().contains(cue) {
            model::call(tool, arguments.clone())
        } else {
            model::text("Done.")
        }
    })
}

/// The folder that a tool of Rust's uses outside the tests, which the scratch home would hide.
fn usual_folder(variable: &str, in_home: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| std::env::home_dir().unwrap().join(in_home), PathBuf::from)
}

#[test]
fn getting_started() {
    let model = calling("hello.txt", "write", json!({"path": "hello.txt", "content": "hello world"}));
    let home = follow("getting-started.md", |shell| shell.env("OPENAI_HOST", model.url()).stdin("sk-typed-key\n"));
    assert_eq!(model.last().headers["authorization"], "Bearer sk-typed-key");
    assert_eq!(model.last().json()["model"], "gpt-4.1");
    assert_eq!(model.last().texts("user").len(), 2);
    assert_contains(&home.read(".config/brant/config.yaml"), "accept_edits");
}

#[test]
fn a_first_plugin() {
    let model = calling("stressed", "textkit__reverse", json!({"text": "stressed"}));
    let home = follow("first-plugin.md", |shell| {
        let shell = shell.env("CARGO_HOME", usual_folder("CARGO_HOME", ".cargo"));
        let shell = shell.env("RUSTUP_HOME", usual_folder("RUSTUP_HOME", ".rustup"));
        shell.env("CARGO_BUILD_BUILD_DIR", target_dir()).model(&model)
    });
    let installed = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    let plugin = installed.as_array().unwrap().iter().find(|plugin| plugin["name"] == "textkit").unwrap();
    assert_eq!((&plugin["source"], &plugin["trusted"]), (&json!("installed"), &json!(false)));
}

#[test]
fn a_first_brand() {
    let mut home = follow("first-brand.md", |shell| shell.env("ACME_DISABLE_KEYRING", "1").env("ACME_OFFLINE", "1"));
    for file in ["policy.json", "install.sh", "acme-1.0.0.tgz", "acme-2.0.0.tgz"] {
        assert!(home.path("work/site").join(file).exists(), "{file}");
    }
    assert_contains(&home.read("work/out/share/acme/brand.yaml"), "id.acme.example");

    // It offers no way back, as the live policy would refuse that.
    home.program = home.path("work/installed/bin/acme");
    let update = home.brant(&["update", "--from", "site"]).env("ACME_OFFLINE", "1").ok();
    assert_eq!(update.stdout, "Updated acme from 1.0.1 to 2.0.0.\n");
}
