//! What the model is sent: hints, the stable prefix, and no secrets.

use serde_json::json;

use crate::support::model::{call, call_delta, calls, error, reply, shell, text};
use crate::support::{Home, Model, assert_contains, plugins, symlink};

/// The words in capitals, which is how these tests mark their hints.
fn marks(text: &str) -> Vec<&str> {
    text.split_whitespace()
        .filter(|word| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase()))
        .collect()
}

#[test]
fn each_request_extends_the_one_before_also_after_a_resume() {
    let (home, model) = (Home::new(), Model::script([shell("echo a"), shell("echo b"), text("one"), text("two")]));
    home.run(&model, &[]).ok();
    home.run(&model, &["--resume"]).ok();
    for pair in model.requests().windows(2) {
        assert_eq!(pair[0].json()["tools"], pair[1].json()["tools"]);
        assert!(pair[1].messages().starts_with(&pair[0].messages()));
    }
}

#[test]
fn hints_come_from_the_user_and_from_the_git_root_down() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("ok")));
    for (path, contents) in [
        (".config/goose/.goosehints", "GOOSE"),
        (".config/brant/AGENTS.md", "OWN"),
        (".agents/AGENTS.md", "SHARED"),
        ("AGENTS.md", "ABOVE"),
        ("outside.md", "OUTSIDE"),
        ("work/.git/config", "GIT"),
        ("work/.gitignore", ".env\n"),
        ("work/.env", "IGNORED"),
        ("work/.goosehints", "\u{feff}ROOT\r\nSee @docs/style.md, @.env, @../outside.md and @.git/config.\r\n"),
        ("work/docs/style.md", "STYLE @../.goosehints"),
        ("work/app/AGENTS.md", "APP"),
        ("work/app/CLAUDE.md", "CLAUDE"),
    ] {
        home.write(path, contents);
    }
    let run = || home.run(&model, &["--system", "FLAG", "--no-profile"]).dir(home.path("work/app"));
    run().ok();
    assert_eq!(marks(&model.last().system()), ["GOOSE", "OWN", "SHARED", "ROOT", "STYLE", "APP", "FLAG"]);
    run().env("CONTEXT_FILE_NAMES", r#"["CLAUDE.md"]"#).ok();
    assert_eq!(marks(&model.last().system()), ["CLAUDE", "FLAG"]);
}

#[test]
fn a_hint_file_that_links_out_of_the_project_is_not_read() {
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    symlink(home.write("private.txt", "PRIVATE"), home.path("work/AGENTS.md"));
    assert_contains(&home.run(&model, &["--no-profile"]).ok().stderr, "links to a file outside the project");
    assert_eq!(marks(&model.last().system()), [""; 0]);
}

#[test]
fn a_subfolders_hints_join_once_when_a_tool_touches_it() {
    let read = || call("read", json!({"path": "lib/a.txt"}));
    let (home, model) = (Home::new(), Model::script([read(), read(), text("ok")]));
    home.write("work/lib/a.txt", "a");
    home.write("work/lib/AGENTS.md", "LIB");
    home.run(&model, &[]).ok();
    assert_eq!(marks(&model.requests()[0].texts("user").join(" ")), [""; 0]);
    assert_eq!(marks(&model.last().texts("user").join(" ")), ["LIB"]);
    assert_eq!(model.requests()[0].system(), model.last().system());
}

#[test]
fn the_system_prompt_can_be_replaced_and_a_note_added_to_each_turn() {
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    let path = home.write("prompt.md", "I am {{ name }} with {% for it in extensions %}{{ it.name }}{% endfor %}.");
    let run = || {
        home.run(&model, &["--no-profile", "--with-builtin", "developer"]).env("GOOSE_SYSTEM_PROMPT_FILE_PATH", &path)
    };
    run().env("GOOSE_MOIM_MESSAGE_TEXT", "NOTE").ok();
    assert!(model.last().system().starts_with("I am brant with developer.\n"));
    assert_eq!(marks(&model.last().texts("user")[0]), ["NOTE"]);
    home.write("prompt.md", "fine\n{% broken");
    run().fails(1, "prompt.md");
}

#[test]
fn a_key_in_a_tools_output_reaches_neither_the_model_nor_the_log() {
    let (home, model) = (Home::new(), Model::script([shell("cat notes; echo \"[$OPENAI_API_KEY]\""), text("ok")]));
    home.write("work/notes", "key: sk-test-key gsk-unused-key\n");
    let output = home.run(&model, &["--output-format", "json"]).env("GROQ_API_KEY", "gsk-unused-key").ok();
    assert_eq!(model.last().tool_results()[0].trim_end(), "key: [redacted:OPENAI_API_KEY] [redacted:GROQ_API_KEY]\n[]");
    assert!(!output.stdout.contains("sk-test-key"));
}

#[test]
fn a_call_that_is_wrong_gets_an_answer_that_says_how() {
    let broken = reply([call_delta(0, "shell", r#"{"command": "echo hi", oops"#)], "tool_calls", 100);
    let near = [
        ("teleport", json!({})),
        ("shell", json!({})),
        ("developer__shell", json!({"command": "echo prefixed", "timeout_secs": "60"})),
    ];
    let (home, model) = (Home::new(), Model::script([broken, calls(&near), text("ok")]));
    home.run(&model, &[]).ok();
    let expected = ["not a JSON object", "There is no tool `teleport`", "`command` is missing", "prefixed"];
    model.last().tool_results().iter().zip(expected).for_each(|(result, part)| assert_contains(result, part));
    assert_eq!(model.last().messages()[2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn calls_with_no_id_or_the_same_id_stay_paired() {
    let call = |id: &str, word: &str| {
        let function = json!({"name": "shell", "arguments": json!({"command": format!("printf {word}")}).to_string()});
        reply([json!({"tool_calls": [{"index": 0, "id": id, "function": function}]})], "tool_calls", 100)
    };
    let (home, model) =
        (Home::new(), Model::script([call("", "a"), call("call_0", "b"), call("call_0", "c"), text("ok")]));
    home.run(&model, &[]).ok();
    let ids: std::collections::HashSet<_> =
        model.last().messages().iter().filter_map(|it| Some(it.get("tool_call_id")?.to_string())).collect();
    assert_eq!((ids.len(), model.last().tool_results()), (3, vec!["a".into(), "b".into(), "c".into()]));
}

#[test]
fn calls_that_change_things_run_in_the_order_given() {
    let steps = [
        ("shell", json!({"command": "sleep 0.2; echo one > a"})),
        ("edit", json!({"path": "a", "before": "one", "after": "two"})),
        ("read", json!({"path": "a"})),
        ("search", json!({"pattern": "two"})),
    ];
    let (home, model) = (Home::new(), Model::script([calls(&steps), text("ok")]));
    home.run(&model, &[]).ok();
    model.last().tool_results()[2..].iter().for_each(|result| assert_contains(result, "two"));
}

#[test]
fn only_the_available_tools_are_offered_or_run() {
    let (home, model) = (Home::new(), Model::script([shell("touch ran"), text("ok")]));
    let config = "extensions:\n  developer: {type: builtin, enabled: true, available_tools: [read, write, edit]}\n";
    home.write(".config/brant/config.yaml", config);
    home.run(&model, &[]).ok();
    let offered = model.last().tool_names();
    assert!(
        ["read", "write", "edit"].iter().all(|name| offered.contains(&name.to_string()))
            && !offered.contains(&"shell".into())
    );
    assert!(!home.path("work/ran").exists());
}

#[test]
fn a_plugin_gets_only_the_services_and_secrets_in_its_manifest() {
    let asks = [
        ("unruly__secret", json!({"name": "OPENAI_API_KEY"})),
        ("unruly__service", json!({"method": "setting/get", "params": {"name": "OPENAI_API_KEY"}})),
        ("unruly__service", json!({"method": "process/spawn", "params": {"program": "true"}})),
    ];
    let (home, model) = (Home::new(), Model::script([calls(&asks), text("ok")]));
    let plugin = plugins::Unruly::named("unruly").with("settings", json!([{"name": "OPENAI_API_KEY"}])).build();
    home.run(&model, &["--with-builtin", "unruly"]).plugin(&plugin).ok();
    let expected = ["the secret `OPENAI_API_KEY`", "the setting `OPENAI_API_KEY`", "the service `process`"];
    model.last().tool_results().iter().zip(expected).for_each(|(result, part)| assert_contains(result, part));
}

#[test]
fn no_plugin_can_take_the_state_that_names_a_sessions_servers() {
    let (home, model) = (Home::new(), Model::script([]));
    let extensions = json!([{"id": "enabled_extensions"}]);
    let plugin = plugins::Unruly::named("unruly").with("extensions", extensions).build();
    home.run(&model, &["--provider", "unruly"]).plugin(&plugin).fails(1, "is reserved");
}

#[test]
fn the_prompts_files_may_be_named_from_the_home_folder() {
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    home.write("prompt.md", "PROMPT");
    home.write("note.md", "NOTE");
    home.write(
        ".config/goose/config.yaml",
        "GOOSE_SYSTEM_PROMPT_FILE_PATH: ~/prompt.md\nGOOSE_MOIM_MESSAGE_FILE: ~/note.md",
    );
    home.run(&model, &["--no-profile"]).ok();
    assert_eq!((marks(&model.last().system()), marks(&model.last().texts("user")[0])), (vec!["PROMPT"], vec!["NOTE"]));
}

#[test]
fn roles_alternate_after_a_request_that_failed() {
    let (home, model) = (Home::new(), Model::script([error(401, "bad key"), text("ok")]));
    home.run(&model, &[]).fails(1, "bad key");
    home.run(&model, &["--resume"]).ok();
    let roles: Vec<_> = model.last().messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
}
