//! What is recorded, and what is not.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Collector, SPOOL, audited, columns, recorded};
use crate::support::model::{call, error, shell, text};
use crate::support::server::Server;
use crate::support::{Home, Model, assert_contains};

const TOKEN: &str = concat!("ghp_", "Zx81kQp0Lm3Vb7Nc2Rt5Yw9Hd4Fg6Js8Ua1E");

#[test]
fn a_record_says_who_ran_what_by_which_rule_and_at_what_cost() {
    let (home, collector) = (Home::new(), Collector::start());
    home.write(".local/state/brant/identity.json", r#"{"subject": "u-7", "name": "ada@acme.test", "groups": []}"#);
    home.write(".config/brant/permission.yaml", "user: {never_allow: ['shell(rm *)'], ask_before: ['shell(ls *)']}");
    let model = Model::script([
        error(503, "busy"),
        call("write", json!({"path": "a.txt", "content": "private"})),
        shell("rm a.txt"),
        call("absent", json!({})),
        shell("ls -l"),
    ]);
    let priced = json!({"engine": "openai", "base_url": model.url(), "requires_auth": false,
        "models": [{"name": "m", "input_token_cost": 0.01, "output_token_cost": 0.1}]});
    home.write(".config/brant/custom_providers/acme.json", priced.to_string());
    let run = home.run(&model, &["--provider", "acme", "--model", "m"]).env("USER", "someone-else");
    audited(&home, &collector, "", run).fails(1, "needs approval");

    let records = collector.records();
    let calls = columns(&records, "tool_call", &["gen_ai.tool.name", "audit.command", "audit.verdict", "audit.judge"]);
    let expected = [
        "write | - | allow | mode",
        "shell | rm a.txt | deny | rule",
        "absent | - | deny | host",
        "shell | ls -l | deny | rule",
    ];
    assert_eq!(calls, expected);
    let details = columns(&records, "tool_call", &["audit.writes", "audit.rule"]);
    assert_contains(&details[0], "/work/a.txt\"] | auto");
    assert_contains(&details[1], "the rule `shell(rm *)` in ");
    assert_eq!(columns(&records, "approval", &["audit.command", "audit.verdict"]), ["ls -l | nobody"]);
    assert_eq!(columns(&records, "tool_result", &["gen_ai.tool.name", "error.type"]), ["write | -"]);
    assert_eq!(columns(&records, "model_request", &["gen_ai.provider.name", "gen_ai.request.model"]), ["acme | m"; 5]);
    let replies = columns(&records, "model_reply", &["error.type", "gen_ai.usage.input_tokens", "audit.cost_usd"]);
    assert_eq!(replies[..2], ["transient | - | -", "- | 100 | 2.0"]);

    let plugins = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    let loads = columns(&records, "plugin_load", &["audit.plugin.name", "audit.plugin.sha256"]);
    for (name, event) in [("audit", "plugin_load"), ("openai", "model_request"), ("developer", "tool_call")] {
        let listed = plugins.as_array().unwrap().iter().find(|plugin| plugin["name"] == name).unwrap();
        let hash = hex::encode(Sha256::digest(std::fs::read(listed["path"].as_str().unwrap()).unwrap()));
        assert!(loads.contains(&format!("{name} | {hash}")), "{loads:?}");
        assert_eq!(columns(&records, event, &["audit.plugin.sha256"])[0], hash);
    }
    let session = home.brant(&["session", "list", "--format", "json"]).ok().json()[0]["id"].clone();
    for record in &records {
        assert_eq!(
            [&record["user.id"], &record["user.name"], &record["session.id"]],
            [&json!("u-7"), &json!("ada@acme.test"), &session]
        );
        assert!(record["host.name"].is_string() && record["process.owner"].is_string(), "{record}");
        assert_ne!(record["process.owner"], "someone-else");
    }
    assert!(!json!([records, recorded(&home)]).to_string().contains("private"));
}

#[test]
fn contents_go_only_where_a_policy_asks_and_secrets_go_nowhere() {
    let (with, without) = (Collector::start(), Collector::start());
    let brand = format!("name: acme\npolicy: {{audit: {{endpoint: '{}'}}}}", without.url());
    let home = Home::acme_with(&brand, &["openai", "developer", "audit"]);
    home.write("work/.env", "DB_PASSWORD=hunter2-Qx7-hunter2\n");
    let command = format!("cat .env; echo $((6 * 7))nd sk-test-key {TOKEN} https://ada:pw-9Zk3xQ7v@db.test");
    let model = Model::script([shell(&command), text("all is well")]);
    let policy =
        format!("audit: {{endpoint: '{}', contents: true, headers: {{authorization: Bearer c-71Xq}}}}", with.url());
    let acme = |args: &[&str]| home.acme_command(args).env("ACME_POLICY_FILE", home.write("policy.yaml", &policy));
    acme(&["run", "-t", "my question", "--provider", "openai", "--model", "m"]).model(&model).ok();

    assert_eq!(columns(&with.records(), "prompt", &["audit.content"]), ["my question"]);
    assert_contains(&columns(&with.records(), "tool_result", &["audit.content"])[0], "42nd");
    assert_eq!(columns(&with.records(), "model_reply", &["audit.content"]), ["-", "all is well"]);
    assert_eq!(with.requests()[0].headers["authorization"], "Bearer c-71Xq");
    assert_eq!(with.records().len(), without.records().len());
    assert!(without.records().iter().all(|record| record["audit.content"].is_null()));

    let bodies = [with.requests(), without.requests()].concat().into_iter().flat_map(|request| request.body);
    let shown = [&["audit"][..], &["audit", "--format=json"], &["info"]].map(|args| acme(args).ok().stdout).concat();
    let all = String::from_utf8_lossy(&bodies.collect::<Vec<_>>()).into_owned() + &shown;
    for secret in ["hunter2", "sk-test-key", TOKEN, "pw-9Zk3xQ7v", "c-71Xq"] {
        assert!(!all.contains(secret), "{secret} is in:\n{shown}");
    }
}

#[test]
fn credentials_in_a_command_are_masked_and_the_rest_stays() {
    let (home, collector) = (Home::new(), Collector::start());
    let lines = [
        "curl -H 'Authorization: Bearer @' -H \"Cookie: @\" -H 'Accept: text/html' x",
        "curl -su ada:@ --user=ada:@ -d 'a=1&token=@' 'https://x.test/?api_key=@&b=2'",
        r#"curl -d '{"user": "ada", "password": "@"}' x"#,
        "tool --password=@ --token @ --verbose; PASSWORD=@ make all",
        "mysql -u root -p@ shop && mysql -p shop; mkdir -p a; docker run -u 1:2 x",
        "ssh db 'PASSWORD=@ sshpass -p @ ls'; psql postgres://ada:@\\@db/shop",
        "docker login -p @; redis-cli -a @; aws configure set aws_secret_access_key @",
        "tool --token \"$TOKEN\" --password \"$(cat file)\" --key ./a.pem",
    ];
    // A function that is never called keeps all of it from running.
    let filled = |value: &str| {
        let script = lines.join("\n").replace("\\@", "\0").replace('@', value).replace('\0', "@");
        format!("unused() {{\n{script}\n}}")
    };
    home.write(".config/brant/permission.yaml", "user: {never_allow: [shell]}");
    let model = Model::script([shell(&filled("swordfish")), text("done")]);
    audited(&home, &collector, "contents: true", home.run(&model, &[])).ok();
    let command = &columns(&collector.records(), "tool_call", &["audit.command"])[0];
    // Some masks have a name and a tag.
    let pieces = command.split("[redacted").map(|piece| piece.split_once(']').map_or(piece, |(_, rest)| rest));
    assert_eq!(pieces.collect::<Vec<_>>().join("[redacted]"), filled("[redacted]"));
    assert!(!json!(collector.records()).to_string().contains("swordfish"));
}

#[test]
fn an_mcp_server_is_recorded_before_it_starts() {
    let (home, collector) = (Home::new(), Collector::start());
    let remote = Server::start(|request| crate::mcp::remote::mcp(&request));
    let address = format!("{}/mcp", remote.url());
    let copy = format!("cat ~/{SPOOL}/*.jsonl > seen");
    let servers = json!({"near": {"cmd": "sh", "args": ["-c", copy, "--token", "swordfish"]},
        "far": {"uri": format!("{address}?k=swordfish")}});
    home.write(".config/brant/config.yaml", json!({"extensions": servers}).to_string());
    audited(&home, &collector, "", home.run(&Model::script([text("done")]), &[])).ok();
    let mut starts = columns(&collector.records(), "server_start", &["audit.extension", "audit.command", "audit.urls"]);
    starts.sort();
    starts.dedup();
    assert_eq!(
        starts,
        [format!("far | - | {}", json!([address])), format!("near | sh -c '{copy}' --token [redacted] | -")]
    );
    assert_contains(&home.read("work/seen"), "> seen");
}

#[test]
fn a_recipes_commands_are_recorded_each_time_that_they_run() {
    let (home, collector) = (Home::new(), Collector::start());
    let checks = "[{type: shell, command: test -e mended}, {type: shell, command: echo last}]";
    let retry = format!("{{max_retries: 1, on_failure: touch mended, checks: {checks}}}");
    home.write("work/r.yaml", format!("title: T\ndescription: D\nprompt: go\nretry: {retry}"));
    let model = Model::new(|_, _| text("done"));
    audited(&home, &collector, "", home.brant(&["run", "--recipe", "r.yaml"]).model(&model)).ok();
    let mut commands = columns(&collector.records(), "tool_call", &["audit.command"]);
    commands.retain(|command| command != "-");
    assert_eq!(commands, ["test -e mended", "touch mended", "test -e mended", "echo last"]);
    assert_eq!(columns(&collector.records(), "tool_result", &["error.type"]), ["other", "-", "-", "-"]);
}

#[test]
fn subagents_and_questions_on_the_side_are_recorded_too() {
    let (home, collector) = (Home::new(), Collector::start());
    home.write(".config/brant/adversary.md", "");
    let model = Model::script([
        call("delegate", json!({"instructions": "look"})),
        shell("echo below"),
        text("ALLOW"),
        text("seen"),
        text("done"),
    ]);
    audited(&home, &collector, "", home.run(&model, &["--no-session"])).ok();
    let records = collector.records();
    assert_eq!(columns(&records, "model_reply", &[]).len(), 5);
    let parent = &columns(&records, "tool_call", &["session.id"])[0];
    let calls = columns(&records, "tool_call", &["gen_ai.tool.name", "audit.parent_session.id"]);
    assert_eq!(calls, ["delegate | -".into(), format!("shell | {parent}")]);
    assert_contains(&home.brant(&["audit", "--session", parent]).ok().stdout, "shell `echo below` -> allow by mode");
    assert_eq!(home.brant(&["audit", "--session", "other"]).ok().stdout, "");
}

#[test]
fn a_call_is_on_disk_before_it_runs_and_is_shown_as_text() {
    let (home, collector) = (Home::new(), Collector::start());
    let command =
        "cat $(echo ~)/.local/share/*/plugin-data/au$(echo d)it/own/*.jsonl > seen # \u{1b}[2J\u{9b}\u{202e}\nid -u";
    let model = Model::script([shell(command), text("done")]);
    home.run(&model, &[]).env("BRANT_AUDIT_ENDPOINT", collector.url()).ok();
    assert_contains(home.read("work/seen").lines().last().unwrap(), "> seen #");

    let shown = home.brant(&["audit"]).env("BRANT_AUDIT_ENDPOINT", collector.url()).ok();
    assert_contains(&shown.stdout, r"> seen # \u001b[2J\u009b\u202e\nid -u` -> allow by mode (auto)");
    assert_contains(
        &shown.stderr,
        &format!("Records go to {}, without contents. Waiting to be sent: 0.", collector.url()),
    );
    assert_eq!(columns(&recorded(&home), "tool_call", &["audit.command"]), [command]);
    assert_contains(&home.brant(&["audit"]).ok().stderr, "Audit is off");
    home.brant(&["audit", "--format", "xml"]).fails(2, "--format takes `text` or `json`");
}

#[cfg(target_os = "linux")]
#[test]
fn tools_are_kept_from_the_spool_and_from_the_rollouts_state() {
    let (home, collector) = (Home::new(), Collector::start());
    for command in [
        format!("rm -r ~/{SPOOL}"),
        format!("cat ~/{SPOOL}/spool.lock"),
        "echo {} > ~/.local/state/brant/identity.json".into(),
        "echo {} > ~/.local/state/brant/live-policy/cache".into(),
        "brant audit".into(),
        "brant policy publish".into(),
    ] {
        audited(&home, &collector, "", home.run(&Model::script([shell(&command)]), &[])).fails(1, "needs approval");
    }
    let model = Model::script([shell(&format!("cat ~/{SPOOL}/*; rm -rf ~/{SPOOL}/*")), text("done")]);
    audited(&home, &collector, "", home.run(&model, &["--sandbox", "workspace"])).ok();
    assert!(!model.last().tool_results()[0].contains("log.record.uid"));
    assert_eq!(columns(&recorded(&home), "tool_call", &[]).len(), 7);
}
