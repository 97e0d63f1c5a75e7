//! The first run, `configure`, `doctor` and `completion`.

use serde_json::json;

use crate::support::model::{error, text};
use crate::support::{Home, Model, Pty, assert_contains};

const CONFIG: &str = ".config/brant/config.yaml";
const SECRETS: &str = ".config/brant/secrets.yaml";
const MAIN_MENU: &str = "What would you like to change?";

fn model() -> Model {
    Model::listing(json!([{"id": "small"}, {"id": "large"}]), |_, request| match request.json()["model"].as_str() {
        Some("small") => error(400, "small is retired"),
        _ => text("Hello"),
    })
}

/// Answers each question, by its title, with some keys. `j` moves down a menu.
#[track_caller]
fn answer(pty: &Pty, steps: &[(&str, &str)]) {
    for (title, keys) in steps {
        let answered = |screen: &str| screen.matches('◇').count();
        pty.until(title, |screen| screen.rsplit_once('◆').is_some_and(|(_, open)| open.contains(title)));
        let before = answered(&pty.screen());
        pty.press(keys).until("the answer being taken", |screen| answered(screen) > before);
    }
}

#[test]
fn the_first_run_offers_a_local_server_and_goes_on() {
    let (home, model) = (Home::new(), model());
    let pty = home.brant(&[]).env("OPENAI_HOST", model.url()).on_terminal(100);
    pty.sees(&format!("OpenAI: a server at {}", model.url()));
    answer(&pty, &[("already here", "\r"), ("Which model", "small\r"), ("What now", "\r"), ("Which model", "large\r")]);
    pty.sees("small is retired").at_prompt().press("hi\r").sees("Hello");
    assert_eq!(home.read(CONFIG), "provider: openai\nmodel: large\n");
}

#[test]
fn the_first_run_offers_a_key_and_can_be_left() {
    let (home, absent) = (Home::new(), crate::support::server::Server::start(|_| error(404, "no")));
    let mut pty =
        home.brant(&[]).env("OPENAI_API_KEY", "sk-test-key").env("OPENAI_HOST", absent.url()).on_terminal(100);
    pty.sees("OpenAI: OPENAI_API_KEY is set").press("\x1b");
    pty.ends(1);
    assert!(!home.path(CONFIG).exists());
    home.brant(&[]).fails(1, "Run `brant configure`");
}

#[test]
fn the_first_run_offers_gooses_setup_once() {
    let (home, model) = (Home::new(), model());
    let config = format!("GOOSE_PROVIDER: openai\nGOOSE_MODEL: large\nOPENAI_HOST: {}\n", model.url());
    home.write(".config/goose/config.yaml", &config);
    let pty = home.brant(&[]).on_terminal(100);
    pty.sees("goose's setup: large from openai").press("\r").at_prompt().press("hi\r").sees("Hello");
    assert!(!home.brant(&[]).on_terminal(100).at_prompt().screen().contains("goose"));
    assert_eq!(home.read(".config/goose/config.yaml"), config);
}

#[test]
fn configure_sets_up_a_provider() {
    let (home, model) = (Home::new(), model());
    let definition =
        json!({"name": "mine", "engine": "openai", "api_key_env": "MINE_KEY", "base_url": "${MINE_HOST}/v1"});
    home.write(".config/brant/custom_providers/mine.json", definition.to_string());
    home.write(CONFIG, "# Kept\nmax_turns: 7\n");
    let mut pty = home.brant(&["configure"]).on_terminal(100);
    let host = format!("{}\r", model.url());
    answer(
        &pty,
        &[(MAIN_MENU, "\r"), ("Which provider", "mine\r"), ("MINE_KEY", "sk-typed-key\r"), ("MINE_HOST", &host)],
    );
    answer(&pty, &[("Which model", "large\r"), (MAIN_MENU, "jjjjj\r")]);
    pty.ends(0);
    assert!(!pty.raw().contains("sk-typed-key"));
    assert_eq!(
        home.read(CONFIG),
        format!("# Kept\nmax_turns: 7\nMINE_HOST: {}\nprovider: mine\nmodel: large\n", model.url())
    );
    assert_eq!(home.brant(&["run", "-t", "hi"]).ok().stdout, "Hello\n");
    assert_eq!(model.last().headers["authorization"], "Bearer sk-typed-key");
}

#[test]
fn configure_changes_extensions_and_settings() {
    let home = Home::new();
    let pty = home.brant(&["configure"]).on_terminal(100);
    answer(
        &pty,
        &[
            (MAIN_MENU, "j\r"),
            ("What kind", "j\r"),
            ("A name", "a-notes\r"),
            ("The command", "notes --dir 'my notes'\r"),
        ],
    );
    answer(&pty, &[("A variable", "NOTES_KEY\r"), ("The value", "hush-one\r"), ("A variable", "\r")]);
    answer(
        &pty,
        &[
            (MAIN_MENU, "j\r"),
            ("What kind", "jj\r"),
            ("A name", "wiki\r"),
            ("Its address", "https://wiki.example/mcp\r"),
        ],
    );
    answer(&pty, &[("A header", "Authorization\r"), ("The value", "Bearer hush-two\r"), ("A header", "\r")]);
    answer(
        &pty,
        &[
            (MAIN_MENU, "jj\r"),
            ("Which are on", " \r"),
            (MAIN_MENU, "jjjj\r"),
            ("Which setting", "\r"),
            ("approval", "j\r"),
        ],
    );
    pty.sees("Set mode to approve");
    let expected = json!({"mode": "approve", "extensions": {
        "a-notes": {"enabled": false, "name": "a-notes", "type": "stdio", "cmd": "notes", "args": ["--dir", "my notes"],
            "env_keys": ["NOTES_KEY"]},
        "wiki": {"enabled": true, "name": "wiki", "type": "streamable_http", "uri": "https://wiki.example/mcp",
            "headers": {"Authorization": "${MCP_WIKI_AUTHORIZATION}"}, "env_keys": ["MCP_WIKI_AUTHORIZATION"]},
    }});
    let yaml = |file| brant_base::files::read_yaml::<serde_json::Value>(&home.path(file)).unwrap();
    assert_eq!(yaml(CONFIG), expected);
    assert_eq!(yaml(SECRETS), json!({"NOTES_KEY": "hush-one", "MCP_WIKI_AUTHORIZATION": "Bearer hush-two"}));
    answer(&pty, &[(MAIN_MENU, "jjj\r"), ("Remove which", "\r")]);
    pty.sees("Removed a-notes");
    assert_eq!(yaml(CONFIG)["extensions"], json!({"wiki": expected["extensions"]["wiki"]}));
    home.brant(&["configure"]).fails(1, "needs a terminal");
}

#[test]
fn doctor_says_what_is_wrong() {
    let (home, model) = (Home::new(), model());
    let doctor = || home.brant(&["doctor"]).model(&model);
    assert_contains(&doctor().ok().stdout, "✓ model     test-model from openai answered in ");
    assert_contains(&doctor().env("BRANT_MODEL", "small").output().expect(1).stdout, "small is retired");
    assert_contains(&home.brant(&["doctor"]).output().expect(1).stdout, "no provider is set up");
    home.write(CONFIG, "mode: sometimes\n");
    assert_contains(&doctor().output().expect(1).stdout, "config.yaml:1");
}

#[test]
fn completion_and_version() {
    let home = Home::new();
    for shell in ["bash", "elvish", "fish", "powershell", "nu", "zsh"] {
        let script = home.brant(&["completion", shell, "--bin-name", "agent9"]).ok().stdout;
        assert!(script.contains("agent9") && script.contains("max-turns") && !script.contains("brant"), "{shell}");
    }
    let script = home.brant(&["completion", "elvish"]).ok().stdout;
    assert!(script.contains("&'brant;help;session;export'") && !script.contains("&'brant;help;session;help"));
    home.brant(&["completion", "bash", "--bin-name", "a b"]).fails(2, "use only letters");
    assert_eq!(home.brant(&["--version"]).ok().stdout, concat!(env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn offline_the_first_run_tries_no_default_address() {
    let (home, model) = (Home::new(), model());
    let host = json!({"name": "MINE_HOST", "default": model.url()});
    let definition = json!({"name": "mine", "engine": "openai", "base_url": "${MINE_HOST}/v1", "requires_auth": false, "env_vars": [host]});
    home.write(".config/brant/custom_providers/mine.json", definition.to_string());
    assert!(!home.brant(&[]).on_terminal(100).sees("Which provider").screen().contains("a server at"));
    home.brant(&[]).env("MINE_HOST", model.url()).on_terminal(100).sees("mine: a server at");
}
