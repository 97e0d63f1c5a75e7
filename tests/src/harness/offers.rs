//! Which tools a model is sent, and the nudge that a small one gets.

use super::*;

const CORE: [&str; 5] = ["shell", "read", "edit", "write", "search"];

fn offered(prepare: impl FnOnce(&Home, &Model) -> Run) -> Vec<String> {
    let model = doing([]);
    prepare(&Home::new(), &model).ok();
    model.last().tool_names()
}

#[test]
fn the_most_used_tools_come_first_and_the_seldom_used_load_on_demand() {
    let home = Home::new();
    home.write("work/a.py", "def greet(): pass\n");
    let use_it = json!({"name": "analyze", "arguments": {"path": "a.py"}});
    let model = doing([call("search_tools", json!({"query": "callers"})), call("call_tool", use_it)]);
    home.run(&model, &[]).ok();
    let more = ["tree", "job", "read_image", "delegate", "search_tools", "call_tool"];
    assert_eq!(model.last().tool_names(), [&CORE[..], &more].concat());
    let results = model.last().tool_results();
    assert_contains(&results[0], r#"{"name":"analyze""#);
    assert_contains(&results[1], "greet");
}

#[test]
fn the_profile_goes_by_the_models_size_unless_it_is_set() {
    let is_lean = |name: &str| offered(|home, model| home.run(model, &[]).env("BRANT_MODEL", name)) == CORE;
    for name in ["qwen3:8b", "Llama-3.2-3B-Instruct", "SmolLM2-360M", "qwen2.5-coder-1.5b.gguf"] {
        assert!(is_lean(name), "{name}");
    }
    for name in ["qwen3-30b-a3b", "gpt-oss:20b", "mixtral-8x7b", "claude-sonnet-4-5[1m]", "gpt-4.1"] {
        assert!(!is_lean(name), "{name}");
    }
    assert_eq!(offered(|home, model| home.run(model, &[]).env("BRANT_TOOL_PROFILE", "lean")), CORE);
    assert!(offered(|home, model| small(home, model).env("BRANT_TOOL_PROFILE", "full")).len() > CORE.len());
}

#[test]
fn a_small_model_still_gets_what_was_asked_for_and_what_it_comes_to_need() {
    let with = |home: &Home, model: &Model| home.run(model, &["--with-builtin", "summon"]).env("BRANT_MODEL", "a-3b");
    assert!(offered(with).contains(&"delegate".into()));
    let start = call("shell", json!({"command": "sleep 300", "timeout_secs": 0}));
    let model = doing([start, call("job", json!({"id": 1, "action": "stop"}))]);
    small(&Home::new(), &model).ok();
    assert_eq!(model.requests()[1].tool_names(), [&CORE[..], &["job"]].concat());
}

#[test]
fn a_small_model_is_sent_back_once_if_it_stops_too_soon() {
    let cases = [
        (vec![call("read", json!({})), text("I cannot.")], "Your last call failed"),
        (vec![shell("ls"), text("I have fixed the typo.")], "Nothing has been changed yet"),
    ];
    for (steps, expected) in cases {
        let model = Model::script(steps.iter().chain(steps.last()).cloned());
        small(&Home::new(), &model).ok();
        assert_contains(&last_told(&model), expected);
        assert_eq!(model.requests().len(), 3);
        // A large model is taken at its word.
        Home::new().run(&Model::script(steps), &[]).ok();
    }
}

#[test]
fn a_small_model_that_gets_on_is_sent_back_again() {
    let home = Home::new();
    home.write("work/a", "teh\n");
    let claim = || text("I have fixed the typo.");
    let model = Model::script([claim(), call("read", json!({"path": "a"})), claim(), claim()]);
    small(&home, &model).ok();
    assert_eq!(model.requests().len(), 4);
    assert_contains(&last_told(&model), "with a call of `edit`");
}

#[test]
fn a_small_model_is_sent_back_if_the_task_asks_for_a_change() {
    for (task, requests) in [("It has a typo. Please fix it.", 2), ("Explain the fix.", 1)] {
        let model = Model::new(|_, _| text("The second word is wrong."));
        Home::new().brant(&["run", "-t", task]).model(&model).env("BRANT_TOOL_PROFILE", "lean").ok();
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn a_small_model_that_repeats_a_call_is_soon_told() {
    let model = Model::script(std::iter::repeat_n(shell("echo same"), 4).chain([text("It prints one word.")]));
    small(&Home::new(), &model).ok();
    assert_contains(&last_told(&model), "you keep making the same calls");
}

#[test]
fn no_nudge_follows_honest_work_or_a_refusal() {
    let home = Home::new();
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: ['shell(rm *)']");
    for steps in [[shell("touch a"), text("I have created it.")], [shell("rm a"), text("I'll leave it.")]] {
        small(&home, &Model::script(steps)).ok();
    }
}

#[test]
fn a_small_model_cannot_write_a_scrap_over_a_file() {
    let home = Home::new();
    home.write("work/list", "eggs\nmilk\nrice\n");
    let write = |content| call("write", json!({"path": "list", "content": content}));
    let model = doing([write("tea\n"), write("eggs\nmilk\nrice\ntea\n")]);
    small(&home, &model).ok();
    assert_contains(&model.last().tool_results()[0], "would be lost. The file holds:\neggs\nmilk\nrice\nTo change");
    assert_eq!(home.read("work/list"), "eggs\nmilk\nrice\ntea\n");
}

#[test]
fn a_small_model_is_helped_past_its_usual_slips() {
    let home = Home::new();
    home.write("work/a.py", "def calc(): pass\ncalc()\n");
    let rename =
        json!({"name": "edit", "arguments": {"path": "a.py", "old_string": "def calc", "new_string": "def add"}});
    let model = doing([text(""), text(&format!("I'll rename it now:\n```json\n{rename}\n```"))]);
    small(&home, &model).ok();
    let edit = &model.last().json()["tools"][2]["function"]["parameters"];
    assert_eq!(edit["required"], json!(["path", "old_string", "new_string"]));
    assert_contains(&last_told(&model), "Use one of these: shell, read, edit, write, search.");
    assert_contains(&model.last().tool_results()[0], "`calc` is still used elsewhere in the file");
}

#[test]
fn a_small_model_reads_before_it_changes() {
    let home = Home::new();
    home.write("work/f", "a");
    let guess = ("edit", json!({"path": "f", "before": "a", "after": "b"}));
    let model = doing([calls(&[("read", json!({"path": "f"})), guess])]);
    small(&home, &model).ok();
    assert_eq!((model.last().tool_results().len(), home.read("work/f")), (1, "a".into()));
}
