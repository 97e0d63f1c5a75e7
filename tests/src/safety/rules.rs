//! A rule that a user wrote holds, or the run says why not.

use super::*;
use crate::mcp::fixture;
use crate::support::server::Piece;

const REFUSED: &str = "This call was refused";

#[test]
fn ask_before_asks_in_the_default_mode() {
    let home = with_rules("echo x > keep.txt", json!({"ask_before": ["shell(rm *)", "shell(git *)"]}));
    for line in ["rm keep.txt", "CI=true git init", "echo x | xargs timeout 5 git init"] {
        home.run(&doing([shell(line)]), &[]).fails(1, "from `ask_before` to `always_allow`");
    }
    assert_eq!(files_in(&home.path("work")).len(), 1);
}

#[test]
fn a_ban_binds_under_every_name_for_its_tool() {
    let home = Home::new();
    home.write(CONFIG, json!({"extensions": {"db": fixture::config("dotted")}}).to_string());
    let of_server =
        ["db__*", "db__table_*", "db", "*", "db__table.drop", "mcp__db__table.drop", "mcp__db", "DB__Table_Drop"];
    let of_shell =
        ["developer__*", "developer", "Bash(touch *)", "Bash(touch:*)", "Bash", "run_shell_command(touch *)"];
    let steps = of_server.map(|rule| (rule, call("db__table_drop", json!({}))));
    for (rule, step) in steps.into_iter().chain(of_shell.map(|rule| (rule, shell("touch made")))) {
        home.write(RULES, json!({"user": {"never_allow": [rule]}}).to_string());
        assert_contains(&results(&home, &[], [step])[0], &format!("the rule `{rule}`"));
    }
    fs::remove_file(home.path(RULES)).unwrap();
    let model = doing([call("db__table_drop", json!({})), shell("echo fine")]);
    home.run(&model, &[]).env("BRANT_POLICY_FILE", home.write("policy.yaml", "deny: [db__*]")).ok();
    assert_contains(&model.last().tool_results()[0], "not allowed by policy");
    assert_eq!(model.last().tool_results()[1], "fine\n");

    home.write(RULES, "user: {always_allow: [db__*, 'Bash(echo:*)']}");
    assert_eq!(
        results(&home, &["--mode", "approve"], [call("db__table_drop", json!({})), shell("echo a")]),
        ["{}", "a\n"]
    );
}

#[test]
fn a_rule_in_the_wrong_place_or_with_a_slip_stops_the_run() {
    let home = Home::new();
    for (file, line, advice) in [
        ("# Mine\nnever_allow: [shell]", 2, "go under `user:`"),
        ("user: {}\nusers:\n  never_allow: [shell]", 2, "go under `user:`"),
        ("smart_approve:\n  never_allow:\n  - shell", 3, "move it under `user`"),
        ("user:\n  never_allow:\n  - rm -rf *", 3, "a command goes in brackets"),
        ("user:\n  ask_before:\n  - read\n  - shel(rm *)", 4, "did you mean `shell`?"),
    ] {
        let model = doing([]);
        home.write(RULES, file);
        assert_contains(&home.run(&model, &[]).fails(1, &format!("permission.yaml:{line}: ")).stderr, advice);
        assert_eq!(model.requests().len(), 0);
    }
    home.write(RULES, "user: {never_allow: [launch_rockets, other__tool]}");
    let warnings = home.run(&doing([]), &["-q"]).ok().stderr;
    assert!(warnings.lines().count() == 1 && warnings.contains("`launch_rockets` names no tool"), "{warnings}");
}

#[test]
fn path_bans_bind_searches_hints_and_the_common_commands() {
    let home = with_rules(
        "mkdir secrets keys src; echo 'password canary' | tee secrets/db.txt secrets/code.py > .env; echo k | tee keys/a > x
         echo 'def canary(): pass' > secrets/code.py; echo 'password plain' > src/a; echo '@secrets/db.txt' > AGENTS.md",
        json!({"never_allow": ["read(secrets/**)", "read(.env)", "write(keys/**)"]}),
    );
    let before = files_in(&home.path("work"));
    let banned = [
        "grep -r password",
        "grep -rn password . --exclude-dir=secrets",
        "cat .e*",
        "cat */db.txt",
        "find . -name '*.txt' -exec cat {} +",
        "tar czf ../all.tgz .",
        "sed -i s/k/j/ keys/a",
        "rm keys/a",
        "echo x | tee keys/c",
        "mv keys/a d",
        "cp x keys/",
        "cd keys && touch b",
        "find . -name a -delete",
        "chmod -R 777 .",
        "f=keys/a; rm $f",
    ];
    let fine = [
        "grep -r password src",
        "grep -r password --exclude-dir=secrets --exclude=.env",
        "cat keys/a; cp keys/a ../tmp",
    ];
    let steps = banned.iter().chain(&fine).map(|line| shell(line));
    let model = doing(steps.chain([search("password"), call("analyze", json!({"path": ".", "focus": "pass"}))]));
    home.run(&model, &[]).ok();
    let answers = model.last().tool_results();
    for (line, answer) in banned.iter().chain(&fine).zip(&answers) {
        assert_eq!(answer.starts_with(REFUSED), banned.contains(line), "{line}: {answer}");
    }
    assert_eq!(answers[answers.len() - 2], "src/a:1:password plain");
    assert_contains(&answers[answers.len() - 1], "rules withhold it");
    assert_lacks(&sent(&model), "canary");
    assert_eq!(files_in(&home.path("work")), before);
}

#[test]
fn a_ban_holds_however_the_command_or_path_is_spelled() {
    let home =
        project("git init -q; echo 0 > f; git add f; echo 1 > f; mkdir ../secrets; echo canary > ../secrets/key");
    let absolute = format!("read(/{}/*)", home.path("secrets").display());
    home.write(RULES, json!({"user": {"never_allow": ["shell(git restore *)", absolute, "Edit(f)"]}}).to_string());
    let lines = ["git -C . restore f", "git --no-pager -c a.b=c restore f"].map(shell);
    let reads = ["../secrets/key", "~/secrets/key"].map(read);
    for answer in results(&home, &[], lines.into_iter().chain(reads).chain([write("f", "2")])) {
        assert_contains(&answer, REFUSED);
    }
}

#[test]
fn a_changed_rule_or_policy_reaches_open_sessions_and_new_ones() {
    let home = Home::new();
    let policy = home.write("policy.yaml", "deny: []");
    let model = Model::new(|_, request| match request.messages().last().unwrap()["role"] == "tool" {
        true => text("Done"),
        false => shell("echo ran"),
    });
    let mut peer = home.brant(&["acp"]).model(&model).env("BRANT_POLICY_FILE", &policy).peer(json!({}));
    let open = peer.open(&home.path("work"));
    let outcome = |peer: &mut Peer, session: &str| {
        let answer =
            peer.attempt("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]}));
        answer["error"]["message"].as_str().map_or_else(|| model.last().tool_results().pop().unwrap(), String::from)
    };
    assert_eq!(outcome(&mut peer, &open), "ran\n");
    for (file, text, expected) in [
        (RULES, "user: {never_allow: [shell(echo *)]}", "the rule `shell(echo *)`"),
        (RULES, "user: {never_allow: [shell(echo *)", "permission.yaml:"),
        (RULES, "", "ran\n"),
        ("policy.yaml", "models: [other]", "the model `test-model` is not allowed by policy"),
        ("policy.yaml", "sandbox: workspace", "the sandbox `off` is not allowed by policy"),
        ("policy.yaml", "deny: [", "cannot read the policy"),
        ("policy.yaml", "deny: [shell(echo *)]", "not allowed by policy"),
    ] {
        home.write(file, text);
        assert_contains(&outcome(&mut peer, &open), expected);
    }
    let later = peer.open(&home.path("work"));
    assert_contains(&outcome(&mut peer, &later), "not allowed by policy");
}

#[test]
fn a_subagent_is_bound_as_its_parent_is() {
    let home = with_rules("true", json!({"always_allow": ["delegate", "write"], "never_allow": ["write(SECRET.md)"]}));
    let model = Model::new(|_, request| {
        match (request.texts("user").concat().contains("subtask"), request.tool_results().len()) {
            (false, 0) => call("delegate", json!({"instructions": "subtask"})),
            (true, 0) => write("SECRET.md", "x"),
            (true, 1) => shell("touch x"),
            _ => text("Done"),
        }
    });
    home.run(&model, &["--mode", "approve"]).fails(1, "`shell` needs approval");
    assert_eq!(files_in(&home.path("work")).len(), 0);
}

/// A provider of that name whose model `m` costs a cent for each token of the prompt.
fn priced(home: &Home, model: &Model) -> [&'static str; 4] {
    let models = json!([{"name": "m", "input_token_cost": 0.01, "output_token_cost": 0, "context_limit": 128_000}]);
    let file = json!({"name": "priced", "engine": "openai", "base_url": model.url(), "requires_auth": false, "models": models});
    home.write(".config/brant/custom_providers/priced.json", file.to_string());
    ["--provider", "priced", "--model", "m"]
}

#[test]
fn the_budget_holds_under_parallel_subagents() {
    let home = Home::new();
    let model = Model::new(|index, _| {
        if index > 0 {
            std::thread::sleep(std::time::Duration::from_millis(500));
            return text("A dollar's worth");
        }
        let delegate = |at| crate::support::model::call_delta(at, "delegate", r#"{"instructions": "subtask"}"#);
        reply((0..8).map(delegate), "tool_calls", 1)
    });
    let args = [&priced(&home, &model)[..], &["--max-cost", "0.5", "--stats"]].concat();
    home.run(&model, &args).fails(3, "an estimated $1.0100");
}

#[test]
fn replies_that_break_off_count_against_the_budget() {
    let home = Home::new();
    let cut = Response::events([delta(json!({"content": "Half of it"}))]).then(Piece::Cut);
    let model = Model::new(move |index, _| if index < 4 { cut.clone() } else { text("Done") });
    let args = [&priced(&home, &model)[..], &["--max-cost", "2"]].concat();
    home.run(&model, &args).fails(3, "reached the budget");
    assert_eq!(model.requests().len(), 1);
}
