//! The `local` provider, with tiny generated models and a hub on loopback.

mod hub;
mod q4_0;
mod replies;
mod tiny;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::{Home, Model, assert_contains, model};
use hub::Hub;
use tiny::Tiny;

const DATA: &str = ".local/share/brant/plugin-data/local";

/// It asks to write `hello.txt`.
fn writer() -> Tiny {
    let arguments = br#"{"path": "hello.txt", "content": "hello\n"}"#;
    Tiny::scripted(&[&[b"<tool_call>"], &[br#"{"name": "write", "arguments": "#], &[arguments]])
}

fn greeter() -> Tiny {
    Tiny::scripted(&[&[b"Hello"]])
}

fn run(home: &Home, model: &str, more: &[&str]) -> crate::support::Run {
    let run = home.brant(&[&["run", "--provider", "local", "--model", model, "-t", "go"], more].concat());
    // Tests run side by side, and the engine's threads spin while they wait for each other.
    run.env("CANDLE_NUM_THREADS", "1")
}

fn converted(home: &Home) -> Vec<PathBuf> {
    let files = std::fs::read_dir(home.path(DATA).join("converted")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "gguf")).collect()
}

fn gguf(tiny: &Tiny) -> Vec<u8> {
    let home = Home::new();
    // The run is only to convert it, and may well be cut short.
    run(&home, &tiny.save(&home.path("model")), &["--mode", "chat"]).env("BRANT_MAX_TOKENS", "1").output();
    std::fs::read(&converted(&home)[0]).unwrap()
}

#[test]
fn the_first_run_offers_it_downloads_it_and_asks_before_it_writes() {
    let (home, file) = (Home::new(), "Qwen3-4B-Instruct-2507-Q4_K_M.gguf");
    let hub = Hub::start("unsloth/Qwen3-4B-Instruct-2507-GGUF", BTreeMap::from([(file.into(), gguf(&writer()))]));
    let pty = home.brant(&[]).env("HF_ENDPOINT", hub.url()).env("CANDLE_NUM_THREADS", "1").on_terminal(120);
    pty.sees("A local model: no key needed, a 2.5 GB download");
    assert_eq!(hub.requests(), [""; 0]);
    pty.press("\r").sees("Which model").press("\r").sees("it makes things up").at_prompt().sees("· approve");
    pty.press("go\r").sees("Always allow").sees(crate::terminal::LISTENING);
    assert!(!home.path("work/hello.txt").exists());
    pty.press("\r").sees("Done.");
    assert_eq!(home.read("work/hello.txt"), "hello\n");
    let config = "provider: local\nmodel: unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M\n";
    assert_eq!(home.read(".config/brant/config.yaml"), config);
}

#[test]
fn it_needs_approval_unless_the_user_sets_a_mode() {
    let home = Home::new();
    let model = writer().save(&home.path("model"));
    run(&home, &model, &[]).fails(1, "`write` needs approval");
    let other = Model::script([model::text("unused")]);
    let switched = home.brant(&["session"]).model(&other).env("CANDLE_NUM_THREADS", "1");
    switched.stdin(format!("/model --provider local {model}\ngo\n")).fails(1, "`write` needs approval");
    assert!(!home.path("work/hello.txt").exists());
    home.write(".config/brant/config.yaml", "mode: auto\n");
    assert_eq!(run(&home, &model, &[]).ok().stdout, "Done.\n");
    assert_eq!(home.read("work/hello.txt"), "hello\n");
}

#[test]
fn a_call_that_is_cut_is_not_run_and_the_turn_goes_on() {
    let home = Home::new();
    let start = br#"{"name": "write", "arguments": {"path": "a", "content": "lo"#;
    let tiny = Tiny::scripted(&[&[b"<tool_call>"], &[start], &[br#"ng"}"#]]);
    let model = tiny.save(&home.path("model"));
    let cut =
        run(&home, &model, &["--mode", "auto", "--output-format", "json"]).env("BRANT_MAX_TOKENS", "2").ok().json();
    assert_contains(&cut["messages"].to_string(), "toolResponse");
    assert_eq!(cut["messages"].as_array().unwrap().last().unwrap()["content"][0]["text"], "Done.");
    assert!(!home.path("work/a").exists());
}

#[test]
fn of_the_default_extensions_only_developer_starts_unless_the_user_names_more() {
    let home = Home::new();
    home.write(".agents/skills/a/SKILL.md", "---\nname: a\ndescription: A skill\n---\nDo it.\n");
    let names: [&[u8]; 2] = [br#"{"name": "load_skill""#, br#"{"name": "tree""#];
    let model = Tiny::scripted(&[&[b"<tool_call>"], &names, &[br#", "arguments": {}"#]]).save(&home.path("model"));
    run(&home, &model, &[]).fails(1, "`tree` needs approval");
    home.write(".config/brant/config.yaml", "extensions:\n  skills: {enabled: true}\n");
    assert_contains(&run(&home, &model, &["--mode", "auto"]).ok().stderr, "● load_skill");
}

#[test]
fn a_file_or_a_folder_works_offline() {
    let home = Home::new();
    greeter().save(&home.path("work/my/model"));
    home.write("one/Tiny.GGUF", gguf(&greeter()));
    for name in ["my/model", "./my/model/", "~/one", "../one/Tiny.GGUF"] {
        assert_eq!(run(&home, name, &[]).ok().stdout, "Hello\n", "{name}");
    }
    assert_eq!(converted(&home).len(), 1);
    Tiny::scripted(&[&[b"Changed"]]).save(&home.path("work/my/model"));
    assert_eq!(run(&home, "my/model", &[]).ok().stdout, "Changed\n");
}

#[test]
fn a_model_that_cannot_run_is_refused_with_the_reason() {
    let (home, whole) = (Home::new(), gguf(&greeter()));
    home.write("work/cut.gguf", &whole[..whole.len() - 1000]);
    home.write("work/page.gguf", "<html>");
    home.write("work/two/a.gguf", "");
    home.write("work/two/b.gguf", "");
    for (name, key, value) in [("gemma", "model_type", "gemma3".into()), ("wide", "intermediate_size", 128.into())] {
        let mut tiny = greeter();
        tiny.config[key] = value;
        tiny.save(&home.path("work").join(name));
    }
    let mut unusual = Tiny::random("smollm3");
    unusual.config["no_rope_layers"] = serde_json::json!([1, 0, 1, 0]);
    unusual.save(&home.path("work/unusual"));
    for (name, reason) in [
        ("unusual", "this choice of `no_rope_layers` is not supported"),
        ("cut.gguf", "the file is cut short"),
        ("page.gguf", "page.gguf: not a whole GGUF file"),
        ("two", "several GGUF files"),
        ("../tmp", "neither a GGUF file nor safetensors"),
        ("gemma", "the architecture `gemma3` is not supported"),
        ("wide", "no tensor `blk.0.ffn_gate.weight` of shape [128, 64]"),
        ("models/absent.gguf", "there is no file or folder"),
        ("../absent", "there is no file or folder"),
        ("owner/name", "`offline` is set"),
    ] {
        run(&home, name, &[]).fails(1, reason);
    }
}

#[test]
fn as_a_fallback_or_a_subagent_it_still_needs_approval() {
    let home = Home::new();
    let small = writer().save(&home.path("model"));
    let down = Model::new(|_, _| model::error(503, "down"));
    let falling_back = home.run(&down, &[]).env("BRANT_FALLBACK_MODELS", format!("[local/{small}]"));
    falling_back.env("BRANT_MAX_RETRIES", "0").env("CANDLE_NUM_THREADS", "1").fails(1, "`write` needs approval");

    let task = serde_json::json!({"instructions": "go", "extensions": ["developer"]});
    let parent = Model::script([model::call("delegate", task), model::text("Done")]);
    let delegating = home.run(&parent, &[]).env("BRANT_SUBAGENT_PROVIDER", "local").env("BRANT_SUBAGENT_MODEL", &small);
    delegating.env("CANDLE_NUM_THREADS", "1").fails(1, "`write` needs approval");
    assert!(!home.path("work/hello.txt").exists());
}

#[test]
fn a_command_of_goose_that_is_lacking_says_what_to_do() {
    Home::new()
        .brant(&["local-models", "search", "qwen"])
        .fails(2, "`brant run --provider local --model NAME` fetches");
}
