//! Calls that ask too much of a builtin tool.

use serde_json::{Value, json};

use super::{assert_said, check_calls, limit, stating, vast};
use crate::computer::samples;
use crate::support::model::{call, text};
use crate::support::{Home, Model};

#[test]
fn builtin_tools() {
    let home = Home::new().capped();
    vast(&home, "work/.agents/skills/long/SKILL.md", "---\ndescription: a\n---\n");
    vast(&home, "work/code/long.py", "");
    home.write("work/.agents/skills/echo/SKILL.md", format!("---\ndescription: a\n---\n{}", "$1".repeat(50_000)));
    home.write("work/needles", "needle\n".repeat(300));
    home.write("work/lines", "\n".repeat(limit("read::PAGE_LINES") + 1));
    home.write("work/line", "x".repeat(limit("search::MAX_LINE_BYTES") + limit("files::MAX_WHOLE_BYTES")));
    home.write("work/outline.py", "def a(): pass\n".repeat(limit("analyze::MAX_ANSWER_BYTES") / 10));
    let edits = vec![json!({"before": "a", "after": "b"}); limit("edit::MAX_EDITS") + 1];
    (0..1001).for_each(|number| drop(home.write(&format!("work/many/{number}"), "")));
    (0..101).for_each(|number| vast(&home, &format!("work/code/{number}.py"), ""));
    let long = |bytes: usize| "x".repeat(bytes);
    let cases = [
        ("shell", json!({"command": long(limit("interpreter::MAX_COMMAND_BYTES") + 1)}), "over 128 KB".into()),
        ("shell", json!({"command": "head -c 600000000 /dev/zero | tr '\\0' x; echo end"}), "xxxend".into()),
        ("read", json!({"path": "lines"}), format!("Read on with offset {}", limit("read::PAGE_LINES") + 1)),
        ("edit", json!({"path": "needles", "edits": edits}), "`edits` at once".into()),
        ("search", json!({"pattern": "a", "context": limit("search::MAX_CONTEXT") + 1}), "`context` is at most".into()),
        ("search", json!({"pattern": "a", "path": "line"}), "could not be read".into()),
        (
            "search",
            json!({"pattern": "needle", "path": "needles"}),
            stating("search::MAX_MATCHES", "Stopped after {N} matches"),
        ),
        ("tree", json!({"path": "many"}), stating("tree::MAX_ENTRIES", "Stopped after {N} entries")),
        ("analyze", json!({"path": "code/long.py"}), stating("sources::MAX_FILE_BYTES", "over the limit of {MB} MB")),
        ("analyze", json!({"path": "outline.py"}), "or set `force`.]".into()),
        ("analyze", json!({"path": "code"}), stating("sources::MAX_FOLDER_BYTES", "source files or {MB} MB")),
        ("load_skill", json!({"name": "long"}), stating("skills::load::MAX_FILE_BYTES", "over {KB} KiB")),
        (
            "load_skill",
            json!({"name": "echo", "args": long(50_000)}),
            stating("skills::arguments::MAX_BYTES", "over {MB} MiB with these `args`"),
        ),
        ("todo__todo_write", json!({"content": long(limit("todo::MAX_BYTES") + 1)}), "the list is over".into()),
        (
            "memory__remember_memory",
            json!({"category": "a", "data": long(1 << 20), "is_global": true}),
            "at most 1 MiB".into(),
        ),
        (
            "computercontroller__automation_script",
            json!({"language": "shell", "script": long(limit("script::MAX_SCRIPT_BYTES") + 1)}),
            "128 KB".into(),
        ),
        (
            "computercontroller__automation_script",
            json!({"language": "shell", "script": "yes"}),
            stating("script::MAX_OUTPUT_BYTES", "limit of {MB} MB"),
        ),
    ];
    check_calls(&home, "todo,memory,computercontroller", &cases);
}

#[test]
fn a_long_line_that_search_finds() {
    let home = Home::new().capped();
    home.write("work/line", format!("{0}needle {0}", "a ".repeat(10_000)));
    let model = check_calls(&home, "developer", &[("search", json!({"pattern": "needle"}), "a needle a".into())]);
    assert!(model.last().tool_results()[0].len() < limit("developer::files::MAX_BYTES") + 50);
}

#[test]
#[cfg(unix)]
fn input_to_a_job() {
    let input = "x".repeat(limit("shell::MAX_INPUT_BYTES") + 1);
    let cases = [
        ("shell", json!({"command": "cat", "tty": true, "timeout_secs": 1}), "job".into()),
        ("job", json!({"id": 1, "input": input}), "bytes at most".into()),
        ("job", json!({"id": 1, "action": "stop"}), String::new()),
    ];
    check_calls(&Home::new().capped(), "developer", &cases);
}

/// A grey PNG whose first row alone is there.
fn png(width: usize, height: usize) -> Vec<u8> {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [&(data.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
    };
    let header = [&(width as u32).to_be_bytes()[..], &(height as u32).to_be_bytes(), &[8, 0, 0, 0, 0]].concat();
    let pixels = samples::zlib(&vec![0; width + 1]);
    [b"\x89PNG\r\n\x1a\n".to_vec(), chunk(b"IHDR", &header), chunk(b"IDAT", &pixels), chunk(b"IEND", b"")].concat()
}

#[test]
fn pictures() {
    let (home, side, sent) = (Home::new().capped(), limit("read_image::MAX_SIDE"), limit("read_image::MAX_SENT_BYTES"));
    home.write("work/bomb.png", png(side, limit("read_image::MAX_DECODED_BYTES") / side + 1));
    home.write("work/wide.png", png(side + 1, 1));
    home.write("work/padded.png", [png(1, 1), vec![0; sent]].concat());
    let read = |name: &str, expected: String| ("read_image", json!({"source": name}), expected);
    let cases = [
        read("bomb.png", "limit".into()),
        read("wide.png", format!("scaled to {side}x1")),
        read("padded.png", "1x1".into()),
    ];
    let request = check_calls(&home, "developer", &cases).last().json().to_string();
    assert_eq!((request.matches("data:image/png").count(), request.len() < sent), (2, true));
}

#[test]
fn an_app() {
    let page = format!("<html>{}</html>", "a ".repeat(limit("apps::MAX_BYTES") / 2));
    let model = Model::script([call("apps__create_app", json!({"prd": "A clock"})), text(&page), text("done")]);
    Home::new().capped().run(&model, &["-q", "--no-profile", "--with-builtin", "apps"]).ok();
    assert_said([(model.last().tool_results().concat(), "too long to finish, so nothing was saved")]);
}

#[test]
fn recalled_messages() {
    let most = limit("chatrecall::MAX_HITS");
    let said = |number: usize| {
        let content = [json!({"type": "text", "text": format!("zebra {number}.")})];
        json!({"role": (["assistant", "user"][number % 2]), "created": 1 + number, "content": content})
    };
    let messages: Vec<Value> = (0..=most).map(said).collect();
    let home = crate::vendors::pictures::home_with(json!({"type": "text", "text": "a"}), &messages).capped();
    let recall = ("chatrecall__chatrecall", json!({"query": "zebra", "limit": 2 * most}), format!("zebra {most}."));
    let found = check_calls(&home, "chatrecall", &[recall]).last().tool_results().concat();
    assert_eq!((found.matches("zebra").count(), found.contains("zebra 0.")), (most, false));
}
