//! `session list`, `rename`, `remove`, `export`, `import` and `diagnostics`, and the database beneath them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use brant_sdk::chat::{Message, Usage};
use brant_store::entry::{Audience, Audit, Entry, Meta, ModelId};
use brant_store::session::{Kind, PluginRecord, Search, Session, Store};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Home, Model, Output, assert_contains, model};

const FOLDER: &str = ".local/share/brant/sessions";
const DATABASE: &str = ".local/share/brant/sessions/sessions.db";

fn store(home: &Home) -> Store {
    Store::open(&home.path(FOLDER)).unwrap()
}

fn said(text: &str) -> Entry {
    Entry::new(Message::user(text), Meta::default())
}

fn add(store: &Store, session: Session, entries: &[Entry]) -> String {
    let id = store.create(session).unwrap().id;
    store.append(&id, entries).unwrap();
    id
}

fn named(name: &str) -> Session {
    Session { name: name.into(), working_dir: format!("/projects/{name}").into(), ..Session::default() }
}

fn names(home: &Home, flags: &[&str]) -> Vec<String> {
    let list = home.brant(&[&["session", "list", "-f", "json"], flags].concat()).ok().json();
    list.as_array().unwrap().iter().map(|session| session["name"].as_str().unwrap().into()).collect()
}

/// A session with all that belongs to it.
#[derive(Debug, PartialEq)]
struct Whole {
    session: Session,
    entries: Vec<Entry>,
    state: BTreeMap<String, Value>,
    plugins: Vec<PluginRecord>,
}

fn whole(store: &Store, id: &str) -> Whole {
    let outline = store.outline(id).unwrap();
    let entries = store.entries(id).unwrap();
    Whole { session: outline.session, entries, state: outline.state, plugins: outline.plugins }
}

/// Imports a file of one session, and gives all that was stored.
fn import(home: &Home, contents: impl AsRef<[u8]>) -> Whole {
    home.write("work/in", contents);
    let output = home.brant(&["session", "import", "in"]).ok();
    whole(&store(home), output.stdout.lines().nth(1).unwrap().split(' ').next().unwrap())
}

#[test]
fn lists_filters_and_renames() {
    let home = Home::new();
    assert_eq!(home.brant(&["session", "list"]).ok().stdout, "No sessions found\n");
    let store = store(&home);
    let [one, _, _] = ["one", "two", "three"].map(|name| add(&store, named(name), &[]));
    add(&store, Session { kind: Kind::SubAgent, ..named("helper") }, &[]);
    store.append(&one, &[said("again")]).unwrap();
    let check = |flags: &[&str], expected: &[&str]| assert_eq!(names(&home, flags), expected, "{flags:?}");
    check(&[], &["one", "three", "two"]);
    check(&["--ascending", "-l", "2"], &["two", "three"]);
    check(&["--all", "--limit", "2"], &["one", "helper"]);
    check(&["--working_dir", "/Projects/t"], &["three", "two"]);
    check(&["-p", "/projects/two/"], &["two"]);
    check(&["-w", "%"], &[]);

    home.brant(&["session", "rename", "-n", "one", "new\n\u{1b}[2Jname"]).ok();
    let session = store.get(&one).unwrap();
    assert!(session.user_set_name);
    let row = format!("{one} - new ␛[2Jname - {} - /projects/one", session.updated.strftime("%F %T UTC"));
    assert_eq!(home.brant(&["session", "list", "-l", "1"]).ok().stdout, format!("Available sessions:\n{row}\n"));
    home.brant(&["session", "rename", "-n", "one", "x"]).fails(1, "no session is named `one`");
    home.brant(&["session", "export"]).fails(1, "--name or --session-id");
}

#[test]
fn removes_only_when_told_and_never_reuses_an_id() {
    let home = Home::new();
    let store = store(&home);
    let [kept, parent] = ["kept", "parent"].map(|name| add(&store, named(name), &[said(name)]));
    let child = add(&store, Session { kind: Kind::SubAgent, parent: Some(parent.clone()), ..named("child") }, &[]);
    home.brant(&["session", "remove", "-n", "parent"]).fails(1, "--yes");
    home.brant(&["session", "remove", "-r", "("]).fails(2, "unclosed group");
    assert_eq!(names(&home, &["--all"]), ["child", "parent", "kept"]);
    home.brant(&["session", "remove", "--path", &format!("old/{parent}.jsonl"), "-y"]).ok();
    assert_eq!(names(&home, &["--all"]), ["kept"]);
    assert!(![parent, child].contains(&add(&store, named("later"), &[])));

    let in_use = store.lock(&kept).unwrap();
    home.brant(&["session", "remove", "-r", ".", "-y"]).fails(1, "is in use");
    assert_eq!(names(&home, &[]), ["kept"]);
    drop(in_use);
    home.brant(&["session", "remove", "--id", &kept, "-y"]).ok();
    assert_eq!(names(&home, &[]), [""; 0]);
}

#[test]
fn search_finds_words_and_forgets_removed_sessions() {
    let home = Home::new();
    let store = store(&home);
    let hidden = Entry::new(Message::user("tests"), Meta { audience: Audience::Model, ..Meta::default() });
    let first = add(&store, named("a"), &[said("Running the \"flaky\" tests"), hidden]);
    let second = add(&store, named("b"), &[said("Test the café NEAR me")]);
    let find = |search: Search| {
        let hits = store.search(&Search { limit: 10, ..search }).unwrap();
        hits.into_iter().map(|hit| hit.session.name).collect::<Vec<_>>()
    };
    let words = |words: &str| Search { words: words.into(), ..Search::default() };
    let cases: [(_, &[_]); 7] = [
        ("test", &["b", "a"]),
        ("TEST runs", &["a"]),
        ("cafe NEAR", &["b"]),
        ("\"flaky", &["a"]),
        ("flaky OR me", &[]),
        ("* ( -", &[]),
        (" ", &[]),
    ];
    cases.into_iter().for_each(|(text, expected)| assert_eq!(find(words(text)), expected, "{text}"));
    assert_eq!(find(Search { except: Some(first), ..words("test") }), ["b"]);
    assert_eq!(find(Search { before: "2001-01-01T00:00:00Z".parse().ok(), ..words("test") }), [""; 0]);
    assert_eq!(find(Search { after: "2001-01-01T00:00:00Z".parse().ok(), ..words("test") }), ["b", "a"]);

    store.remove(&second).unwrap();
    add(&store, named("c"), &[said("something else")]);
    assert_eq!((find(words("cafe")), find(words("else"))), (vec![], vec!["c".to_owned()]));
}

fn message(role: &str, parts: Value) -> Message {
    serde_json::from_value(json!({"role": role, "parts": parts})).unwrap()
}

/// A session that uses every field.
fn rich_session(store: &Store) -> String {
    let model = Some(ModelId { provider: "acme".into(), model: "m1".into() });
    let usage =
        Usage { input_tokens: 9, output_tokens: 4, cache_read_tokens: 3, cache_write_tokens: 2, cost_usd: Some(0.25) };
    let reply = json!([
        {"type": "reasoning", "text": "hm\nso", "opaque": {"signature": "s1"}},
        {"type": "text", "text": "no: 1e3 \u{85}\t", "opaque": "id_1"},
        {"type": "tool_call", "id": "a", "name": "shell", "arguments": "{ \"command\": \"ls\" }", "opaque": [1]},
        {"type": "tool_call", "id": "b", "name": "write", "arguments": "{\"cut"},
    ]);
    let output = json!([{"type": "tool_output", "id": "a", "name": "shell", "is_error": true, "structured": {"code": 2},
        "content": [{"type": "text", "text": "```\n# no"}, {"type": "image", "data": "AA==", "mimeType": "image/png"}]}]);
    let files = json!([
        {"type": "text", "text": "null"},
        {"type": "document", "data": "AA==", "mime_type": "application/pdf", "name": "a.pdf"},
    ]);
    let audit = Some(Audit { allowed: true, by: "rule".into(), rule: "shell(ls)".into() });
    let later = json!({"later": {"x": 1}}).as_object().unwrap().clone();
    let entries = [
        Entry::new(message("user", files), Meta { other: later.clone(), ..Meta::default() }),
        Entry::new(
            Message::user("summary"),
            Meta { audience: Audience::Model, restarts_context: true, ..Meta::default() },
        ),
        Entry::new(message("assistant", reply), Meta { origin: model.clone(), usage: Some(usage), ..Meta::default() }),
        Entry::new(message("user", output), Meta { audit, ..Meta::default() }),
    ];
    let extensions = Some(json!([{"type": "builtin", "name": "developer"}]));
    let session = Session { model, mode: Some("approve".into()), extensions, other: later, ..named("rich") };
    let id = add(store, session, &entries);
    store.set_state(&id, "todo", &json!({"content": "- [ ] x"})).unwrap();
    store.record_plugin(&id, "acme", "1.0.0", "abc").unwrap();
    id
}

#[test]
fn an_export_imports_without_loss() {
    let home = Home::new();
    let store = store(&home);
    let original = whole(&store, &rich_session(&store));
    for format in ["json", "yaml"] {
        home.brant(&["session", "export", "--id", &original.session.id, "--format", format, "-o", "out"]).ok();
        let saved = home.read("work/out");
        for text in [format!("\u{feff}{}", saved.replace('\n', "\r\n")), saved] {
            let mut copy = import(&home, text);
            assert_ne!(std::mem::replace(&mut copy.session.id, original.session.id.clone()), original.session.id);
            assert_eq!(copy, original, "{format}");
        }
    }
    let fork = whole(&store, &store.fork(&original.session.id).unwrap().id);
    assert_eq!(Whole { session: original.session.clone(), ..fork }, original);
}

#[test]
fn markdown_shows_what_the_user_saw() {
    let home = Home::new();
    rich_session(&store(&home));
    let expected = "# Session Export: rich\n\n*Total messages: 3*\n\n---\n\n### User:\nnull\n\n*(document left out)*\n\n---\n\n\
        #### Note:\n```\nThe conversation was summarised.\n```\n\n---\n\n\
        ### Assistant:\n**Thinking:**\n> hm\n> so\n\nno: 1e3 \u{fffd}\t\n\n\
        #### Tool Call: `shell`\n```json\n{\n  \"command\": \"ls\"\n}\n```\n\n#### Tool Call: `write`\n```json\n\"{\\\"cut\"\n```\n\n---\n\n\
        #### Tool Response (failed):\n````\n```\n# no\n````\n\n*(image left out)*\n\n**Allowed** by `rule`: `shell(ls)`\n";
    assert_eq!(home.brant(&["session", "export", "-n", "rich"]).ok().stdout, expected);
}

#[test]
fn exports_hold_no_secrets() {
    let home = Home::new();
    home.write(".config/brant/secrets.yaml", "STORED: 'hush\"stored'\n");
    let extensions = json!([
        {"type": "stdio", "name": "a", "cmd": "srv", "args": ["--api-key", "hush-argument", "db://me:hush-password@db"],
         "envs": {"A_TOKEN": "hush-variable", "PIN": "hush"}},
        {"type": "streamable_http", "name": "b", "uri": "https://b.test/?key=hush-query",
         "headers": {"Authorization": "Bearer hush-header"}},
    ]);
    let call =
        json!([{"type": "tool_call", "id": "a", "name": "shell", "arguments": "{ \"command\": \"hush\\\"stored\" }"}]);
    let entries = [
        said("hush\"stored hush-environment hush-variable hush-header"),
        Entry::new(message("assistant", call), Meta::default()),
    ];
    let id = add(&store(&home), Session { extensions: Some(extensions), ..named("s") }, &entries);
    let run = |args: &[&str]| {
        home.brant(&[&["session"], args, &["-n", "s"]].concat()).env("OPENAI_API_KEY", "hush-environment").ok()
    };
    run(&["diagnostics"]);
    let report = home.read(&format!("work/diagnostics_{id}.json"));
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["session"]["id"], id);
    let [markdown, yaml, json] = ["markdown", "yaml", "json"].map(|format| run(&["export", "--format", format]).stdout);
    for text in [&report, &markdown, &yaml, &json] {
        assert!(!text.contains("hush"), "{text}");
    }
    assert_eq!(import(&home, json).session.extensions.unwrap()[1]["headers"], json!({}));
    assert_contains(&home.brant(&["session", "import", "in"]).ok().stderr, "will use the MCP server: srv --api-key");
}

#[test]
fn a_password_in_a_recipes_values_is_masked_in_the_conversation_too() {
    let home = Home::new();
    let mut session = named("s");
    session.other.insert("user_recipe_values".into(), json!({"db": "postgres://admin:Zq8vT3kLm9XwP2r@db.example/x"}));
    add(&store(&home), session, &[said("I logged in with Zq8vT3kLm9XwP2r just now")]);
    for format in ["markdown", "json", "yaml", "atif"] {
        let text = home.brant(&["session", "export", "-n", "s", "--format", format]).ok().stdout;
        assert_contains(&text, "I logged in with [redacted:");
    }
}

fn request(id: &str) -> Value {
    json!({"type": "toolRequest", "id": id, "toolCall": {"status": "success", "value": {"name": "t", "arguments": {}}}})
}

fn response(id: &str, text: &str) -> Value {
    let value = json!({"content": [{"type": "text", "text": text}]});
    json!({"type": "toolResponse", "id": id, "toolResult": {"status": "success", "value": value}})
}

fn outline(entry: &Entry) -> String {
    let calls = entry.message.tool_calls().map(|call| format!("{}:{}{}", call.id, call.name, call.arguments));
    let outputs = entry.message.tool_outputs().map(|output| {
        format!("{}:{}{}{:.12}", output.id, output.name, if output.is_error { '!' } else { '=' }, output.text())
    });
    let words: Vec<_> = calls.chain(outputs).chain([entry.message.text()]).collect();
    format!("{:?} {}", entry.meta.audience, words.join(" ")).trim().into()
}

#[test]
fn goose_histories_become_valid() {
    let home = Home::new();
    let check = |rows: Value, expected: &[&str]| {
        let row = |blocks: &Value| {
            let role = if blocks[0]["type"] == "toolResponse" { "user" } else { "assistant" };
            json!({"id": null, "role": role, "created": 1, "content": blocks})
        };
        let conversation: Vec<_> = rows.as_array().unwrap().iter().map(row).collect();
        let whole = import(&home, json!({"working_dir": "/", "conversation": conversation}).to_string());
        assert_eq!(whole.entries.iter().map(outline).collect::<Vec<_>>(), expected);
    };
    let in_turn = ["Both a:t{}", "Both a:t=1", "Both b:t{}", "Both b:t=2"];
    check(json!([[request("a")], [response("a", "1")], [request("b")], [response("b", "2")]]), &in_turn);
    check(json!([[request("a")], [request("b")], [response("b", "2"), response("a", "1")]]), &in_turn);
    check(
        json!([[request("a"), request("b")], [response("b", "2")]]),
        &["Both a:t{} b:t{}", "Both a:t!The call was", "Both b:t=2"],
    );
    check(
        json!([[request("a")], [request("a")], [response("a", "2")]]),
        &["Both a:t{}", "Both a:t!The call was", "Both a_3:t{}", "Both a_3:t=2"],
    );
    check(json!([[response("lost", "1"), {"type": "text", "text": "hi"}]]), &["User lost:=1", "Both hi"]);
    check(
        json!([
            [{"type": "toolRequest", "id": "a", "toolCall": {"status": "error", "error": "bad"}},
             {"type": "toolRequest", "id": "b", "toolCall": {"value": {"name": "t", "arguments": [1]}}}],
            [{"type": "toolResponse", "id": "a", "toolResult": {"status": "error", "error": "refused"}},
             {"type": "toolResponse", "id": "b", "toolResult": {"value": [{"type": "text", "text": "old"}]}}],
        ]),
        &["Both a:unparseable_tool_call{} b:t{\"value\":[1]}", "Both a:unparseable_tool_call!refused", "Both b:t=old"],
    );
    check(
        json!([[{"type": "error", "kind": "other", "message": "oops"}], [{"type": "conversationCompacted"}], [7], []]),
        &["User oops", "Nobody", "Nobody", "Nobody"],
    );
    let lines = "{\"working_dir\":\"/\",\"description\":\"old\"}\n{\"role\":\"user\",\"content\":[{\"type\":\"text\",\"text\":\"hi\"}]}\n";
    let old = import(&home, lines);
    assert_eq!((old.session.name.as_str(), outline(&old.entries[0]).as_str()), ("old", "Both hi"));
}

#[test]
fn a_file_that_is_no_session_imports_nothing() {
    let home = Home::new();
    let cases: [(&[u8], _); 8] = [
        (b"", "no `conversation`"),
        (b"{\"conversation\": [", "line 1 column 18"),
        (b"{\"conversation\": [{\"role\": \"robot\"}]}", "message 1: `role`"),
        (b"{\"conversation\": [], \"native\": {\"version\": 2}}", "newer version"),
        (b"{\"type\": \"a\"}\n{\"type\": \"b\"}", "JSON lines"),
        (b"\xff\xfe{", "not an exported session"),
        (b"SQLite format 3\0 and then junk", "damaged"),
        (&[b'['; 1000], "recursion limit"),
    ];
    for (contents, message) in cases {
        home.write("work/in", contents);
        assert_contains(&home.brant(&["session", "import", "in"]).fails(1, message).stderr, "cannot import in");
    }
    assert_eq!(names(&home, &["--all"]), [""; 0]);
}

fn files_in(folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_goose_database_is_imported_once_and_left_alone() {
    let home = Home::new();
    let path = home.write(".local/share/goose/sessions/sessions.db", "");
    // It stays open, so that all of this is in the write-ahead log alone.
    let goose = Connection::open(&path).unwrap();
    let contents = r#"PRAGMA journal_mode = WAL;
        CREATE TABLE sessions (id, description, working_dir, created_at, updated_at, parent_session_id, accumulated_input_tokens);
        CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content_json, created_timestamp);
        INSERT INTO sessions VALUES ('20250102_7', 'parent', '/a', '2025-01-02 03:04:05', '2025-01-02 04:00:00', NULL, 12),
                                    ('20250102_8', 'child', '/a', '2025-01-02 03:05:00', NULL, '20250102_7', NULL);
        INSERT INTO messages VALUES (1, '20250102_7', 'assistant', '[{"type":"text","text":"second"}]', 20),
                                    (2, '20250102_7', 'user', '[{"type":"text","text":"first"}]', 10),
                                    (3, '20250102_7', 'user', '[{"cut', 30);"#;
    goose.execute_batch(contents).unwrap();
    let before = files_in(path.parent().unwrap());
    assert_eq!(
        home.brant(&["session", "import"]).ok().stdout,
        "Sessions imported:\n20250102_1 - parent\n20250102_2 - child\n"
    );
    assert_eq!(home.brant(&["session", "import"]).ok().stdout, "No new sessions to import\n");
    assert!(files_in(path.parent().unwrap()) == before);

    let store = store(&home);
    let Whole { session, entries, .. } = whole(&store, "20250102_1");
    assert_eq!((session.updated.to_string().as_str(), session.total_usage.input_tokens), ("2025-01-02T04:00:00Z", 12));
    let damaged = r#"User A message could not be read: "[{\"cut""#;
    assert_eq!(entries.iter().map(outline).collect::<Vec<_>>(), ["Both first", "Both second", damaged]);
    assert_eq!(store.get("20250102_2").unwrap().parent.unwrap(), "20250102_1");
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_import_leaves_no_copy_of_the_database() {
    let home = Home::new();
    let tables = "CREATE TABLE sessions (id, created_at); INSERT INTO sessions VALUES ('a', '2025-01-02 03:04:05');
        CREATE TABLE messages (id, session_id, created_timestamp)";
    Connection::open(home.path("work/theirs.db")).unwrap().execute_batch(tables).unwrap();
    drop(store(&home));
    let writer = Connection::open(home.path(DATABASE)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut import = home.brant(&["session", "import", "theirs.db"]).spawn();
    let open_files = format!("/proc/{}/fd", import.id());
    crate::support::wait_until("the import holds its copy without a name", || {
        let mut targets = fs::read_dir(&open_files).unwrap().flatten().flat_map(|link| fs::read_link(link.path()));
        targets.any(|target| target.ends_with("copy.db (deleted)"))
    });
    import.kill().unwrap();
    import.wait().unwrap();
    let folders = home.path(DATABASE).with_file_name("").read_dir().unwrap().flatten().map(|entry| entry.path());
    assert!(folders.filter(|path| path.is_dir()).all(|folder| folder.read_dir().unwrap().count() == 0));
}

#[test]
#[ignore = "reads the folder that BRANT_SAMPLES names"]
fn the_sample_database_imports_whole() {
    let home = Home::new();
    let sample = Path::new(&std::env::var("BRANT_SAMPLES").unwrap()).join("goose/sessions.db");
    home.brant(&["session", "import", sample.to_str().unwrap()]).ok();
    let store = store(&home);
    let all = ["20261225_1", "20261225_2", "20261225_3"].map(|id| whole(&store, id));
    assert_eq!(
        all.each_ref().map(|whole| (whole.entries.len(), whole.session.message_count)),
        [(9, 8), (17, 16), (11, 8)]
    );
    assert!(all.iter().flat_map(|whole| &whole.entries).all(|entry| entry.meta.other.is_empty()));
    assert_eq!(all[1].state["todo.v0"]["content"], "- [x] store preferences\n- [ ] check the logo");
    assert_eq!(all[2].session.other["recipe"]["title"], "Count lines");
}

#[test]
fn fifty_processes_create_one_database() {
    let home = Home::new();
    home.write("work/in", r#"{"created_at": "2025-01-02T00:00:00Z", "conversation": []}"#);
    let children: Vec<_> = (0..50).map(|_| home.brant(&["session", "import", "in"]).spawn()).collect();
    children.into_iter().for_each(|child| drop(Output::of(child).expect(0)));
    let store = store(&home);
    (1..=50).for_each(|number| drop(store.get(&format!("20250102_{number}")).unwrap()));
    #[cfg(unix)]
    for file in ["", "-wal", "-shm"] {
        let mode =
            std::os::unix::fs::MetadataExt::mode(&fs::metadata(home.path(&format!("{DATABASE}{file}"))).unwrap());
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn writers_wait_for_a_held_lock() {
    let home = Arc::new(Home::new());
    let id = add(&store(&home), named("shared"), &[]);
    let holder = Connection::open(home.path(DATABASE)).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let append = |_| {
        let (home, id) = (home.clone(), id.clone());
        std::thread::spawn(move || (0..20).for_each(|_| store(&home).append(&id, &[said("x")]).unwrap()))
    };
    let threads: Vec<_> = (0..8).map(append).collect();
    let children: Vec<_> = (0..8).map(|_| home.brant(&["session", "rename", "--id", &id, "new"]).spawn()).collect();
    assert_eq!(names(&home, &[]), ["shared"]);
    std::thread::sleep(std::time::Duration::from_secs(2));
    holder.execute_batch("COMMIT").unwrap();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    children.into_iter().for_each(|child| drop(Output::of(child).expect(0)));
    let Whole { session, entries, .. } = whole(&store(&home), &id);
    assert_eq!((session.name.as_str(), session.message_count, entries.len()), ("new", 160, 160));
}

#[test]
fn a_corrupt_or_newer_database_is_named_and_kept() {
    let home = Home::new();
    let junk = "not a database ".repeat(500);
    home.write(DATABASE, &junk);
    assert_contains(&home.brant(&["session", "list"]).fails(1, "Move it aside").stderr, DATABASE);
    assert_eq!(home.read(DATABASE), junk);

    let home = Home::new();
    drop(store(&home));
    Connection::open(home.path(DATABASE)).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    home.brant(&["session", "list"]).fails(1, "newer version (schema 99");
}

#[test]
fn a_read_only_database_can_be_listed_but_not_changed() {
    let home = Home::new();
    add(&store(&home), named("old"), &[]);
    Connection::open(home.path(DATABASE)).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    // Root ignores a file's mode, but SQLite only reads a file whose write version is above 2.
    let mut bytes = fs::read(home.path(DATABASE)).unwrap();
    bytes[18] = 3;
    home.write(DATABASE, bytes);
    home.brant(&["session", "rename", "-n", "old", "new"]).fails(1, "Make it and its folder writable");
    assert_eq!(names(&home, &[]), ["old"]);
}

#[test]
fn an_imported_session_resumes_in_one_process_at_a_time() {
    let home = Home::new();
    let rows = [("assistant", json!([request("a"), request("b")])), ("user", json!([response("b", "done")]))];
    let conversation = rows.map(|(role, content)| json!({"role": role, "content": content}));
    let id =
        import(&home, json!({"working_dir": home.path("work"), "conversation": conversation}).to_string()).session.id;
    let model = Model::script([model::text("ok")]);
    let in_use = store(&home).lock(&id).unwrap();
    home.run(&model, &["--resume"]).fails(1, "is in use");
    drop(in_use);
    home.run(&model, &["--resume"]).ok();
    assert_eq!(model.last().tool_results().len(), 2);
}

#[test]
fn a_long_log_is_not_left_for_the_next_start() {
    let home = Home::new();
    let long: String = (0..50_000).map(|number| format!("{number} ")).collect();
    home.run(&Model::script([model::text(&long)]), &[]).env("BRANT_CONTEXT_LIMIT", "1000000").ok();
    let log = fs::metadata(home.path(&format!("{DATABASE}-wal"))).unwrap().len();
    assert!((1..20_000).contains(&log), "{log}");
}
