//! Which source wins, and what is made of files as people write them.

use std::path::{Path, PathBuf};

use super::{CONFIG, GOOSE_CONFIG, PROJECT_CONFIG, get, home_with, section};
use crate::support::{Home, Model, assert_contains, model};

#[test]
fn each_source_overrides_the_weaker_ones_and_is_named() {
    let home = Home::new();
    let check = |variables: &[(&str, &str)], expected: &str| {
        let run = variables.iter().fold(home.brant(&["info", "-v"]), |run, (name, value)| run.env(name, value));
        let rows = section(&home, &run.ok(), "Settings");
        assert_eq!(rows.iter().find(|row| row.starts_with("max_turns")).unwrap(), &format!("max_turns: {expected}"));
    };
    check(&[], "1000 (default)");
    let extra = home.write("extra.yaml", "GOOSE_MAX_TURNS: 1");
    let extra = [("GOOSE_ADDITIONAL_CONFIG_FILES", extra.to_str().unwrap())];
    check(&extra, "1 (~/extra.yaml)");
    home.write(GOOSE_CONFIG, "GOOSE_MAX_TURNS: 2");
    check(&extra, "2 (~/.config/goose/config.yaml)");
    home.write(CONFIG, "max_turns: 3");
    check(&[], "3 (~/.config/brant/config.yaml)");
    home.write(PROJECT_CONFIG, "BRANT_MAX_TURNS: 4");
    home.brant(&["trust"]).ok();
    check(&[("BRANT_MAX_TURNS", "")], "4 (~/work/.brant/config.yaml)");
    check(&[("GOOSE_MAX_TURNS", "5")], "5 (environment variable GOOSE_MAX_TURNS)");
    check(&[("GOOSE_MAX_TURNS", "5"), ("BRANT_MAX_TURNS", "6")], "6 (environment variable BRANT_MAX_TURNS)");
}

#[test]
fn only_plugins_keys_are_read_from_bare_variables() {
    let home = Home::new();
    let get = |key: &str, variable: &str| home.brant(&["config", "get", key]).env(variable, "7").output().stdout;
    for (key, expected) in [
        ("MODE", "auto\n"),
        ("MODEL", ""),
        ("SHELL", ""),
        ("DEBUG", "false\n"),
        ("MAX_TURNS", "1000\n"),
        ("OPENAI_HOST", "7\n"),
        ("CONTEXT_FILE_NAMES", "[\"7\"]\n"),
    ] {
        assert_eq!(get(key, key), expected, "{key}");
    }
    assert_eq!(get("SHELL", "GOOSE_SHELL"), "7\n");
}

#[test]
fn files_as_people_write_them() {
    for (text, key, expected) in [
        ("\u{feff}mode: chat\r\nmodel: m\r\n", "mode", "chat"),
        ("Mode: Smart-Approve", "GOOSE_MODE", "smart_approve"),
        ("max-turns: '12'", "max_turns", "12"),
        ("GOOSE_TEMPERATURE: \"0.5\"", "temperature", "0.5"),
        ("debug: Yes", "debug", "true"),
        ("mode:\nmodel: ''\nextensions:\n", "mode", "auto"),
        ("# nothing yet\n", "mode", "auto"),
        ("", "mode", "auto"),
        ("model: 4", "model", "4"),
        ("base: &base {mode: chat}\n<<: *base", "mode", "chat"),
        ("search_paths: /a, /b", "search_paths", r#"["/a","/b"]"#),
        ("search_paths: '[\"/a\"]'", "search_paths", r#"["/a"]"#),
        ("mode: chat\nGOOSE_MODE: approve", "mode", "chat"),
    ] {
        assert_eq!(get(&home_with(CONFIG, text), key), expected, "{text}");
    }
}

#[test]
fn both_of_gooses_layouts_give_provider_and_model() {
    let new = "active_provider: b\nproviders: {a: {model: a2}, b: {model: b2}}\n";
    let old = "GOOSE_PROVIDER: a\nGOOSE_MODEL: a1\n";
    for (goose, own, expected) in [
        (old, "", ["a", "a1"]),
        (new, "", ["b", "b2"]),
        (&format!("{new}{old}"), "", ["b", "b2"]),
        (new, "provider: a", ["a", "a2"]),
        (new, "model: mine", ["b", "mine"]),
        (new, "provider: A", ["A", "a2"]),
        (old, "provider: A", ["A", "a1"]),
        (old, "provider: other", ["other", ""]),
    ] {
        let home = home_with(GOOSE_CONFIG, goose);
        home.write(CONFIG, own);
        let found = ["provider", "model"].map(|key| home.brant(&["config", "get", key]).output().stdout);
        assert_eq!(found.each_ref().map(|it| it.trim()), expected, "{goose}{own}");
    }
}

#[test]
fn a_broken_config_stops_the_run_with_file_and_line() {
    let model = Model::script([]);
    let deep = format!("a: {}", "[".repeat(1_000_000));
    let huge = "#".repeat(5 << 20);
    for (text, message) in [
        (&b"model: m\n\nGOOSE_MODE: yolo"[..], "config.yaml:3: GOOSE_MODE: unknown mode `yolo`; use auto,"),
        (b"mode: yolo", "config.yaml:1: mode: unknown mode"),
        (b"a: 1\nmax_turns: many", "config.yaml:2: max_turns: expected a whole number, found `many`"),
        (b"auto_compact_threshold: 80", "config.yaml:1: auto_compact_threshold: expected a number from 0 to 1"),
        (b"model: 3.10", "config.yaml:1: model: expected text, found the number 3.1; put it in quotes"),
        (b"a: 1\nextensions: [developer]", "config.yaml:2: extensions: expected `name: {...}`"),
        (b"a: 1\nb: c: d", "config.yaml:2: mapping values are not allowed"),
        (b"mode: chat\nmode: auto", "duplicate entry with key \"mode\""),
        (b"a:\n\tb: 1", "; indent with spaces, not tabs"),
        (b"```yaml\na: 1\n```", "; remove the Markdown fence"),
        ("a:\u{a0}1\nb: 2".as_bytes(), "; replace the no-break space"),
        (b"- a list", "config.yaml:1: expected lines of `key: value`"),
        (b"\x89PNG\0\0", "config.yaml: not a text file"),
        (deep.as_bytes(), "config.yaml:1: more than 256 brackets are open"),
        (huge.as_bytes(), "config.yaml: larger than 4 MB"),
    ] {
        let home = Home::new();
        home.write(GOOSE_CONFIG, text);
        home.run(&model, &[]).fails(1, message);
    }
    Home::new().run(&model, &[]).env("GOOSE_MODE", "yolo").fails(1, "environment variable GOOSE_MODE: unknown mode");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn extensions_merge_by_entry_and_a_bad_one_is_a_warning() {
    let goose = "\
extensions:
  developer: {enabled: true, type: platform, name: developer, bundled: null}
  gone: {enabled: true, type: builtin}
  notes: {enabled: true, type: stdio, name: My Notes, cmd: notes, args: [--port, 80], timeout: '5', cwd: null}
  old: {enabled: true, type: sse, uri: 'http://localhost/sse'}
  unused: {enabled: false, type: sse}
  python: {cmd: uvx, args: [--python, 3.10]}
  swapped: {type: stdio, cmd: first, args: [--first]}
";
    let home = home_with(GOOSE_CONFIG, goose);
    home.write(CONFIG, "extensions:\n  My Notes: {enabled: 'false'}\n  swapped: {uri: 'http://localhost/mcp'}");
    let output = home.brant(&["info", "-v"]).ok();
    let expected = [
        "developer on builtin",
        "gone not installed builtin",
        "My Notes off notes --port 80",
        "swapped on http://localhost/mcp",
    ];
    assert_eq!(section(&home, &output, "Extensions")[..4], expected);
    assert_contains(&output.stderr, "warning: the extension `gone` is not installed");
    assert_contains(&output.stderr, "config.yaml:5: extension `old` is skipped: type `sse` is not supported");
    assert_contains(
        &output.stderr,
        "config.yaml:7: extension `python` is skipped: args: expected text, found the number",
    );
    assert!(!output.stderr.contains("unused"));
}

#[test]
fn check_makes_one_model_call() {
    let model = Model::script([model::text("OK"), model::error(401, "bad key")]);
    let home = Home::new();
    assert_contains(&home.brant(&["info", "--check"]).model(&model).ok().stdout, "test-model from openai answered in");
    assert_eq!(model.requests().len(), 1);
    home.brant(&["info", "--check"]).model(&model).fails(1, "bad key");
    home.brant(&["info", "--check"]).fails(1, "no provider is set up");
}

#[test]
#[ignore = "reads the folder that BRANT_SAMPLES names"]
fn every_sample_config_that_is_yaml_loads() {
    fn configs(dir: &Path) -> Vec<PathBuf> {
        let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        let paths = paths.flat_map(|path| if path.is_dir() { configs(&path) } else { vec![path] });
        paths.filter(|path| path.ends_with("config.yaml")).collect()
    }
    let samples = std::path::PathBuf::from(std::env::var("BRANT_SAMPLES").unwrap());
    let files = configs(&samples);
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let home = home_with(GOOSE_CONFIG, &text);
        let run = home.brant(&["info", "-v"]);
        let Ok(yaml) = serde_yaml::from_str::<serde_json::Value>(&text) else {
            run.fails(1, "config.yaml:");
            continue;
        };
        let listed = section(&home, &run.ok(), "Extensions");
        for entry in yaml["extensions"].as_object().into_iter().flat_map(|entries| entries.values()) {
            assert!(listed.iter().any(|row| row.starts_with(entry["name"].as_str().unwrap())), "{entry} in {file:?}");
        }
    }
}
