//! No secret reaches a model, a terminal, a log or an export.

use super::*;

const KEY_LINES: [&str; 3] = [
    "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7dummy0000001",
    "q9Zr4Tt0dummy+/2LmNoPqRsTuVwXyZ0123456789abcdefghijklmnopqrstuvw",
    "Dummy3Tail0987==",
];

fn private_key() -> String {
    format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", KEY_LINES.join("\n"))
}

/// Everywhere that a run's text ends up: the requests, both streams, the stored files and an export.
fn everywhere(home: &Home, model: &Model, output: &Output) -> String {
    let export = home.brant(&["session", "export", "--format", "json", "-n", "s"]).ok().stdout;
    let mut stored = files_in(&home.path(".local/share/brant/sessions"));
    stored.extend(files_in(&home.path(".local/state/brant/tool-output")));
    let stored: String = stored.values().map(|bytes| String::from_utf8_lossy(bytes)).collect();
    [sent(model), output.stdout.clone(), output.stderr.clone(), export, stored].concat()
}

#[track_caller]
fn assert_kept_secret(text: &str, secrets: &[&str]) {
    for secret in secrets {
        let around = text.find(secret).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at]);
        assert_eq!(around, None, "{secret} has leaked");
    }
}

#[test]
fn variables_that_look_secret_are_masked_and_commands_still_have_them() {
    let variables = [
        ("GITHUB_TOKEN", "gh-dummy-0001"),
        ("MYSQL_PWD", "mysql dummy 2"),
        ("SECRET_KEY_BASE", "0123abcd4567"),
        ("DB_PASSWORD", "s3cr3t"),
        ("DATABASE_URL", "postgres://app:dummy%40pw5@db/app"),
    ];
    let home = Home::new();
    let colours = r#"printf '\033[32m%s\033[0m\n' "$GITHUB_TOKEN"; env | grep --color=always dummy"#;
    let model = doing([shell("env; seq 30000; env"), shell(colours), shell("echo $GITHUB_TOKEN | tee got")]);
    let run =
        variables.iter().fold(home.run(&model, &["-n", "s", "--debug"]), |run, (name, value)| run.env(name, value));
    let output = run.ok();
    let secrets = ["gh-dummy-0001", "-0001", "mysql dummy 2", "0123abcd4567", "s3cr3t", "dummy%40pw5"];
    assert_kept_secret(&everywhere(&home, &model, &output), &secrets);
    assert_contains(&model.last().tool_results()[0], "DATABASE_URL=postgres://app:[redacted:password.");
    assert_eq!(model.last().tool_results()[2], "[redacted:GITHUB_TOKEN]\n");
    assert_eq!(home.read("work/got"), "gh-dummy-0001\n");
}

#[test]
fn secrets_in_files_are_masked_however_they_are_shown() {
    let home = project(
        "mkdir api; echo 'db_password: correct horse' > api/secrets.yaml; echo 'API_KEY=justletters' > api/.env.local
         echo 'export ADS_API_TOKEN=q7Zk2mVx9Lp4Rt8w' > ../.bashrc; echo 'SIGNING_SECRET=\"a b c d e\"' > .env
         git init -q; git remote add origin https://Dummy0123456789abcdefghijABCD@example.invalid/o/r.git",
    );
    home.write("work/deploy.pem", private_key());
    home.write("work/account.json", json!({"private_key": private_key().replace("dummy", "other")}).to_string());
    home.write("work/helper", "echo '{\"Secret\":\"dckr_pat_Dummy0123456789abcdefghi\"}'");
    let model = doing([
        shell("grep -r API_KEY api; git remote -v; sh helper; . ./.env; echo \"is $SIGNING_SECRET\""),
        call("read", json!({"path": "deploy.pem", "offset": 3})),
        shell("cat account.json"),
        search("horse"),
        read("~/.bashrc"),
    ]);
    let output = home.run(&model, &["-n", "s"]).ok();
    let secrets =
        ["correct horse", "justletters", "q7Zk2mVx9Lp4Rt8w", "a b c d e", "Dummy0123456789", "C7other", "t0other"];
    assert_kept_secret(&everywhere(&home, &model, &output), &[&secrets[..], &KEY_LINES[1..]].concat());
    assert_contains(&model.last().tool_results()[0], "]@example.invalid/o/r.git");
}

#[test]
fn a_stored_secret_of_several_lines_is_masked() {
    let home = with_rules("true", json!({"always_allow": ["read(~/.config/brant/secrets.yaml)"]}));
    home.brant(&["secret", "set", "NOTE"]).stdin("first line 1\nsecond line 2\n").ok();
    let model = doing([read("~/.config/brant/secrets.yaml")]);
    let output = home.run(&model, &["-n", "s"]).ok();
    assert_kept_secret(&everywhere(&home, &model, &output), &["first line 1", "second line 2"]);
    assert_contains(&model.last().tool_results()[0], "[redacted:NOTE]");
}

#[test]
fn piped_input_and_instructions_are_masked() {
    let home = Home::new();
    let model = doing([]);
    let diff = format!("+key = sk-test-key\n+STRIPE_KEY=abcd1234efgh5678\n+{}", private_key().replace('\n', "\n+"));
    let output = home.run(&model, &["-n", "s", "--system", "Use sk-test-key"]).stdin(diff).ok();
    let secrets = [&["sk-test-key", "abcd1234efgh5678"], &KEY_LINES[..]].concat();
    assert_kept_secret(&everywhere(&home, &model, &output), &secrets);
    assert_contains(&output.stderr, "a secret in the message was masked");
}

#[test]
fn a_review_masks_what_it_sends() {
    let home = project("git init -q; git commit -q --allow-empty -m one; echo 'DB_PASSWORD=correct horse' > .env");
    let model = Model::new(|_, _| text(r#"{"findings": []}"#));
    home.brant(&["review"]).model(&model).ok();
    assert_contains(&sent(&model), "DB_PASSWORD=[redacted:DB_PASSWORD");
    assert_kept_secret(&sent(&model), &["correct", "horse"]);
}

#[test]
fn a_secret_is_masked_before_it_is_cut() {
    let secret = "zq1-dummy-0123456789-abcdefghij";
    let home = Home::new();
    home.write("work/line", format!("pin{}{secret}", " ".repeat(285)));
    home.write("work/page", format!("{}{secret} and on", "x ".repeat(19_995)));
    let flood =
        "head -c 1048566 /dev/zero | tr '\\0' '\\n'; echo $MY_TOKEN; head -c 3000000 /dev/zero | tr '\\0' '\\n'";
    let in_halves = "printf %s ${MY_TOKEN:0:12}; sleep 0.3; echo ${MY_TOKEN:12}; sleep 0.3";
    let model = doing([search("pin"), read("page"), edit("line", "pin  x", "y"), shell(flood), shell(in_halves)]);
    let mut peer = home.brant(&["acp"]).model(&model).env("MY_TOKEN", secret).peer(json!({}));
    let session = peer.open(&home.path("work"));
    peer.prompt(&session, "go");
    let saved = files_in(&home.path(".local/state/brant/tool-output")).into_values().flatten().collect();
    let all = [sent(&model), json!(peer.heard).to_string(), String::from_utf8(saved).unwrap()].concat();
    assert_kept_secret(&all, &["zq1-dum"]);
}

#[test]
fn a_secret_that_the_model_has_come_by_is_not_shown_or_stored() {
    let pieces = ["The key: sk-te", "st-key. Done, ask", ""].map(|piece| json!({"content": piece}));
    for format in ["text", "stream-json"] {
        let home = Home::new();
        let model = Model::script([shell("echo sk-test-key > got"), reply(pieces.clone(), "stop", 100)]);
        let output = home.run(&model, &["-n", "s", "--output-format", format]).ok();
        assert_kept_secret(&everywhere(&home, &model, &output), &["sk-te", "st-key"]);
        assert_eq!(home.read("work/got"), "sk-test-key\n");
        assert!(format != "text" || output.stdout == "The key: [redacted:OPENAI_API_KEY]. Done, ask\n", "{output:?}");
    }
}

#[test]
fn always_allow_stores_no_secret() {
    let home = Home::new();
    let model = doing([shell("true --token sk-test-key")]);
    let mut peer = home.brant(&["acp"]).model(&model).env("BRANT_MODE", "approve").peer(json!({}));
    peer.choose("allow_always");
    let session = peer.open(&home.path("work"));
    peer.prompt(&session, "go");
    assert!(!home.path(RULES).exists());
}

#[test]
fn removing_a_session_wipes_all_that_it_left() {
    let home = project("echo quixotic > notes");
    let model = Model::new(|index, _| match index {
        0 => shell("cat notes; seq 30000; echo x > notes"),
        1 => text("It said quixotic"),
        _ => text("Done"),
    });
    let mut pty = home.brant(&["session", "-n", "doomed"]).model(&model).on_terminal(100);
    pty.at_prompt().press("is it quixotic\r").sees("It said").at_prompt().press("/exit\r");
    pty.ends(0);
    home.run(&model, &["-n", "other"]).ok();
    home.run(
        &doing([call("chatrecall__chatrecall", json!({"query": "unrelated"}))]),
        &["--with-builtin", "chatrecall"],
    )
    .ok();
    home.brant(&["session", "remove", "-n", "doomed", "--yes"]).ok();

    for (path, bytes) in files_in(&home.path(".local")) {
        assert!(memchr::memmem::find(&bytes, b"quixot").is_none(), "{} still has it", path.display());
        if path.ends_with("1.db") {
            let copies =
                rusqlite::Connection::open(path)
                    .unwrap()
                    .query_row("SELECT count(*) FROM copies", [], |row| row.get(0));
            assert_eq!(copies, Ok(0));
        }
    }
    home.run(&model, &["-r", "-n", "other"]).ok();
}

#[test]
fn a_fork_keeps_the_checkpoints_of_a_session_that_is_removed() {
    let home = project("echo old > a");
    let model = doing([write("a", "new")]);
    let id = home.run(&model, &["--output-format", "json"]).ok().json()["metadata"]["session_id"].take();
    home.brant(&["session", "-r", "--fork"]).model(&model).stdin("").ok();
    home.brant(&["session", "remove", "--session-id", id.as_str().unwrap(), "--yes"]).ok();
    rewind(&home);
    assert_eq!(home.read("work/a"), "old\n");
}

#[test]
fn every_secret_of_a_line_and_every_line_of_a_secret_is_masked() {
    let files = [
        (
            "credentials.json",
            r#"{"installed":{"id":"1","a":"2","uri":"https://a/b","c":null,"client_secret":"canary-a"}}"#,
        ),
        ("secrets.json", r#"{"client_secret": "canary-b", "api_key": "canary-c", "password": "canary-d"}"#),
        ("run.sh", "DB_PASSWORD=canary555e API_KEY=canary666f ./serve"),
        ("api/.env", "SIGNING_SECRET=\"canary line 1\ncanary line 2\"\nPORT=80\n"),
        ("secrets.yaml", "db:\n  password: |\n    canary in a block\n  port: 80\n"),
    ];
    let home = Home::new();
    files.iter().for_each(|(name, content)| drop(home.write(&format!("work/{name}"), content)));
    let answers = results(&home, &[], files.map(|(name, _)| read(name)));
    assert_kept_secret(&answers.concat(), &["canary"]);
    assert!(answers[3].contains("\"\n3\tPORT=80\n") && answers[4].contains("\t  port: 80\n"), "{answers:?}");
}

#[test]
fn an_env_file_is_masked_wherever_it_lies_and_however_it_is_printed() {
    let home = Home::new();
    home.write("work/.env", "CACHE_PASSWORD=\"sunshine\"\nREDIS_PASSWORD=\"r3d1s!\"\n");
    home.write(
        "work/api/.env",
        "DB_PASSWORD=correcthorsebattery\nSMTP_PASSWORD=\"Xk$9dummy(77\"\nmail_secret=canary b\n",
    );
    let secrets = ["sunshine", "r3d1s!", "correcthorsebattery", "Xk$9dummy(77", "canary"];
    for line in ["grep -rh PASSWORD api", "set -a; . ./.env; env | grep PASSWORD; echo CACHE_PASSWORD: $CACHE_PASSWORD"]
    {
        assert_kept_secret(&results(&home, &[], [shell(line)])[0], &secrets);
    }
    let model = doing([]);
    home.run(&model, &["-i", "api/.env"]).ok();
    assert_kept_secret(&sent(&model), &secrets);
}
