//! `read`, `search`, `tree` and `read_image`.

use std::fs::File;

use serde_json::json;

use super::{check, results, run};
use crate::limits::{limit, stating};
use crate::support::model::{call, text};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains, symlink};

#[test]
fn read_gives_the_lines_asked_for() {
    let home = Home::new();
    home.write("work/f", b"\xef\xbb\xbfone\ntw\xffo\nthree");
    home.write("work/empty", "");
    let cases = [
        ("read", json!({"path": "f"}), "1\tone\n2\ttw\u{fffd}o\n3\tthree\n[The file has 3 lines.]"),
        ("read", json!({"path": "f", "limit": 1}), "1\tone\n[The file has 3 lines. Read on with offset 2.]"),
        ("read", json!({"path": "f", "offset": "3", "limit": 1.0}), "3\tthree\n[The file has 3 lines.]"),
        ("read", json!({"path": "f", "offset": 4}), "offset 4 is past the end: the file has 3 lines"),
        ("read", json!({"path": "empty"}), "[The file is empty.]"),
        ("read", json!({"path": "gone"}), "gone does not exist. The working folder holds: empty, f"),
    ];
    check(&home, &cases);
}

#[test]
fn pages_pass_the_hosts_cap_whole() {
    let home = Home::new().capped();
    let line = format!("{}\n", "x".repeat(99));
    home.write("work/long", line.repeat(500));
    home.write("work/wide", format!("{}\nnext", "é".repeat(100_000)));
    let numbered =
        |numbers: std::ops::RangeInclusive<u32>| numbers.map(|at| format!("{at}\t{line}")).collect::<String>();
    let first = numbered(1..=381) + "[The file has 500 lines. Read on with offset 382.]";
    let rest = numbered(382..=500) + "[The file has 500 lines.]";
    let shown = "é".repeat(limit("developer::PAGE_BYTES") / 2);
    let cut = format!("1\t{shown}\n[Line 1 is cut; `shell` can show the rest. The file has 2 lines.]");
    let cases = [
        ("read", json!({"path": "long"}), &*first),
        ("read", json!({"path": "long", "offset": 382}), &rest),
        ("read", json!({"path": "wide"}), &cut),
        ("read", json!({"path": "wide", "offset": 2}), "2\tnext\n[The file has 2 lines.]"),
    ];
    check(&home, &cases);
}

#[cfg(unix)]
#[test]
fn pipes_and_huge_files_are_refused_at_once() {
    let home = Home::new().capped();
    File::create(home.path("work/huge")).unwrap().set_len(8 << 30).unwrap();
    let special = "WORK/pipe is a pipe, socket or device, not a file; use `shell`";
    let cases = [
        ("shell", json!({"command": "mkfifo pipe"}), "[Done, with no output.]"),
        ("read", json!({"path": "pipe"}), special),
        ("write", json!({"path": "pipe", "content": "x"}), special),
        ("edit", json!({"path": "pipe", "before": "x", "after": "y"}), special),
        ("search", json!({"path": "pipe", "pattern": "x"}), special),
        ("read_image", json!({"source": "pipe"}), special),
        ("read", json!({"path": "huge"}), "WORK/huge is binary; use `read_image` for a picture, or else `shell`"),
        (
            "edit",
            json!({"path": "huge", "before": "x", "after": "y"}),
            &stating("files::MAX_WHOLE_BYTES", "WORK/huge is over this tool's limit of {MB} MB; use `shell`"),
        ),
        (
            "read_image",
            json!({"source": "huge"}),
            &stating("read_image::MAX_FILE_BYTES", "huge is over this tool's limit of {MB} MB; use `shell`"),
        ),
        ("search", json!({"pattern": "x"}), "[No matches. Ignored, binary and banned files are not searched.]"),
        ("tree", json!({"path": "."}), "huge (8589934592 bytes)\npipe (special)"),
    ];
    check(&home, &cases);
}

fn project() -> Home {
    let home = Home::new();
    home.write("work/.gitignore", "target\n");
    home.write("work/.git/config", "needle\n");
    home.write("work/target/built.rs", "needle\n");
    home.write("work/notes.md", b"\xef\xbb\xbfneedle\r\nhay \xff needle too\r\n");
    home.write("work/src/deep/lib.rs", "hay\nneedle\n");
    home.write("outside/secret.rs", "needle\n");
    symlink("../outside", home.path("work/link"));
    home
}

#[test]
fn search_finds_lines_in_the_files_that_matter() {
    let cases = [
        ("search", json!({"pattern": "^needle$"}), "notes.md:1:needle\nsrc/deep/lib.rs:2:needle"),
        ("search", json!({"pattern": "needle", "glob": "*.rs"}), "src/deep/lib.rs:2:needle"),
        ("search", json!({"pattern": "(?i)TOO", "path": "notes.md"}), "notes.md:2:hay \u{fffd} needle too"),
        ("search", json!({"pattern": "needle", "path": "target"}), "target/built.rs:1:needle"),
        (
            "search",
            json!({"pattern": "x", "path": "gone"}),
            "gone does not exist. The working folder holds: .gitignore, link, notes.md, src/deep/lib.rs",
        ),
        ("search", json!({"pattern": "HAY", "ignore_case": true, "names_only": true}), "notes.md\nsrc/deep/lib.rs"),
        ("search", json!({"pattern": "^hay$", "context": 1}), "src/deep/lib.rs:1:hay\nsrc/deep/lib.rs-2-needle"),
        ("search", json!({"glob": "*.rs"}), "src/deep/lib.rs"),
        ("search", json!({}), "give a `pattern` to find text, or a `glob` to find files by name"),
    ];
    check(&project(), &cases);
}

#[test]
fn search_says_when_it_stops_or_cannot_start() {
    let home = Home::new();
    home.write("work/many", "needle\n".repeat(1000));
    let results = results(&home, &["needle", "f("].map(|pattern| ("search", json!({"pattern": pattern}))));
    assert!(results[0].ends_with("many:200:needle\n[Stopped after 200 matches. Narrow `pattern`, `path` or `glob`.]"));
    assert_contains(&results[1], "`pattern` is not a valid regular expression");
}

#[test]
fn tree_lists_what_is_not_ignored() {
    let cases = [
        ("tree", json!({"path": "."}), ".gitignore (1 line)\nlink -> ../outside\nnotes.md (2 lines)\nsrc/\n  deep/"),
        ("tree", json!({"path": "src", "depth": 0}), "deep/\n  lib.rs (2 lines)"),
        ("tree", json!({"path": "link"}), "secret.rs (1 line)"),
        ("tree", json!({"path": "notes.md"}), "WORK/notes.md is a file; use `read`"),
    ];
    check(&project(), &cases);
}

#[test]
fn an_image_from_a_server_reaches_the_model() {
    const PIXEL: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let server = Server::start(|request| Response::new(if request.path == "/a.gif" { 200 } else { 404 }, PIXEL));
    let [found, missing] = ["a.gif", "b.gif"].map(|name| format!("{}/{name}", server.url()));
    let look = |url| call("read_image", json!({"source": url}));
    let model = Model::script([look(&found), look(&missing), text("done")]);
    run(&Home::new(), &model).ok();
    let results = model.last().tool_results();
    assert_contains(&results[0], &format!("{found}: 1x1 pixels"));
    assert_eq!(results[1], format!("{missing} answered with HTTP status 404"));
    assert_contains(&model.last().json().to_string(), "data:image/png;base64,iVBOR");
}
