//! `edit` and `write`.

use std::fs;

use serde_json::{Value, json};

use super::{check, results};
use crate::support::{Home, assert_mode, set_mode, symlink};

fn edit(path: &str, before: &str, after: &str) -> (&'static str, Value) {
    ("edit", json!({"path": path, "before": before, "after": after}))
}

/// Each case is a file, `before`, `after`, and the file afterwards. Gives the results.
#[track_caller]
fn check_edits(cases: &[(&[u8], &str, &str, &[u8])]) -> Vec<String> {
    let home = Home::new();
    let calls = cases.iter().enumerate().map(|(index, (file, before, after, _))| {
        home.write(&format!("work/{index}"), file);
        edit(&index.to_string(), before, after)
    });
    let results = results(&home, &calls.collect::<Vec<_>>());
    for (index, (file, before, after, expected)) in cases.iter().enumerate() {
        let found = fs::read(home.path(&format!("work/{index}"))).unwrap();
        let [file, found, expected] = [file, &found[..], expected].map(|bytes| bytes.escape_ascii().to_string());
        assert_eq!(found, expected, "{before:?} to {after:?} in \"{file}\": {}", results[index]);
    }
    results
}

#[test]
fn edits_keep_endings_and_bytes() {
    check_edits(&[
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\nb\nc\n", "a\r\nb", "x\r\ny", b"x\ny\nc\n"),
        (b"a\r\nb\r\n", "a", "x\ny", b"x\r\ny\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "A\nnew\nb\nc\nD\n", b"A\r\nnew\r\nb\nc\r\nD\n"),
        (b"a\rb\n", "b", "c", b"a\rc\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        (b"\xff\xfea\0", "a", "b", b"\xff\xfeb\0"),
        (b"caf\xe9\n", "caf", "é", b"\xe9\xe9\n"),
        (b"caf\xe9 = 1\n", "= 1", "= 2", b"caf\xe9 = 2\n"),
        (b"", "", "first\n", b"first\n"),
    ]);
}

#[test]
fn a_match_that_differs_only_in_whitespace_takes_the_files_own() {
    check_edits(&[
        (b"a\n\tif x\n\t\ty\n", "  if x\n    y", "  if x\n    if z\n      y", b"a\n\tif x\n\t\tif z\n\t\t\ty\n"),
        (b"f:\n    a\n    b  =  1\n", "a\nb = 1\n", "A\nb = 1\n", b"f:\n    A\n    b  =  1\n"),
        (b"f:\r\n    a \r\n\r\n    b\r\n", "  a\n  b", "  a\nc", b"f:\r\n    a\r\nc\r\n"),
        (b"f:\n  a\n  b\nc\n", "a\nb\n", "", b"f:\nc\n"),
        // Two places, other words, and nesting that would take a guess.
        (b" a\n b\n  a\n  b\n", "a\nb", "c", b" a\n b\n  a\n  b\n"),
        (b"c:\n  f:\n    a  1\n", "f:\n    a 1", "f:\n    a 1\n  g:", b"c:\n  f:\n    a  1\n"),
        (b"a b\n", "ab", "c", b"a b\n"),
        (b"if a:\n    b\n", "if a:\nb", "if a:\nb\nc", b"if a:\n    b\n"),
    ]);
}

#[test]
fn a_symbol_is_renamed_with_one_call_a_file() {
    let home = Home::new();
    home.write("work/lib.py", "def area(r):\n    return r\n\nassert area(0) == area(0)\n");
    home.write("work/main.py", "from lib import area\nareas = [area(42)]\nprint(areas)\n");
    let edits =
        [json!({"before": "import area", "after": "import size"}), json!({"before": "area(", "after": "size("})];
    let cases = [
        ("search", json!({"pattern": "area", "names_only": true}), "lib.py\nmain.py"),
        (
            "edit",
            json!({"path": "lib.py", "before": "area", "after": "size", "replace_all": true}),
            "Edited lib.py in 3 places (lines 1, 4, 4).",
        ),
        ("edit", json!({"path": "main.py", "edits": edits}), "Edited main.py at line 1; at line 2."),
        ("shell", json!({"command": "python3 -B main.py"}), "[42]\n"),
    ];
    check(&home, &cases);
}

#[test]
fn several_edits_apply_together_or_not_at_all() {
    let home = Home::new();
    home.write("work/f", "a\n");
    let edits = json!({"path": "f", "edits": [{"before": "a", "after": "b"}, {"before": "z", "after": "c"}]});
    assert!(
        results(&home, &[("edit", edits)])[0].starts_with("f is unchanged: edit 2 of 2: the old text was not found")
    );
    assert_eq!(home.read("work/f"), "a\n");
}

#[test]
fn a_refused_edit_changes_nothing_and_says_what_to_do() {
    let cases: [(&[u8], &str, &str, &str); 8] = [
        (
            b"x\ny\nx\n",
            "x",
            "z",
            "2 places match (lines 1, 3); add a neighbouring line to the old text, or set `replace_all` to true to change them all",
        ),
        (
            b"aaa",
            "aa",
            "b",
            "2 places match (lines 1, 1); add a neighbouring line to the old text, or set `replace_all` to true to change them all",
        ),
        (b"one\n", "two", "z", "the old text was not found; copy it exactly. The file holds:\none"),
        (b"a\n\tif x\n\t\ty\n", "  if x\n    q", "z", "The closest text is at line 2:\n\tif x\n\t\ty"),
        (b"a\nlet size = 10;\n", "let size = 12;", "z", "The closest text is at line 2:\nlet size = 10;"),
        (b"a\n", "", "z", "in both the old and the new, or `write` with `append`"),
        (b"a\n", "a", "a", "with the change in the new text. The file holds:\na"),
        (b"a\0", "a", "b", "is binary; use `read_image` for a picture, or else `shell`"),
    ];
    let results = check_edits(&cases.map(|(file, before, after, _)| (file, before, after, file)));
    for (result, (.., advice)) in results.iter().zip(cases) {
        assert!(result.ends_with(advice), "{result:?} does not end with {advice:?}");
    }
}

/// Makes a file of distinct lines, and an edit whose outcome is known line by line.
fn random_edit(random: &mut fastrand::Rng) -> (Vec<u8>, String, String, Vec<u8>) {
    let endings = *random.choice(&[&["\n"][..], &["\r\n"], &["\n", "\r\n"]]).unwrap();
    let typed_ending = *random.choice(&["\n", "\r\n"]).unwrap();
    let (start, word): (&[u8], _) =
        *random.choice(&[(&b""[..], "é世"), (b"\xef\xbb\xbf", "é"), (b"\xe9\xff\n", "plain")]).unwrap();
    let count = random.usize(1..12);
    let (first, last) = (random.usize(..count), random.usize(..count));
    let (span, changed) = (first.min(last)..=first.max(last), random.usize(first.min(last)..=first.max(last)));

    let (mut file, mut before, mut after, mut expected) = (String::new(), String::new(), String::new(), String::new());
    for index in 0..count {
        let (line, ending) = (format!("<{index} {word}>"), *random.choice(endings).unwrap());
        let new_lines = match index == changed {
            true => (0..random.usize(0..4)).map(|number| format!("new {number} {word}")).collect(),
            false => vec![line.clone()],
        };
        file += &format!("{line}{ending}");
        expected.extend(new_lines.iter().map(|line| format!("{line}{ending}")));
        if span.contains(&index) {
            before += &format!("{line}{typed_ending}");
            after.extend(new_lines.iter().map(|line| format!("{line}{typed_ending}")));
        }
    }
    ([start, file.as_bytes()].concat(), before, after, [start, expected.as_bytes()].concat())
}

#[test]
fn random_edits_change_only_what_they_name() {
    let mut random = fastrand::Rng::with_seed(7);
    let cases: Vec<_> = (0..120).map(|_| random_edit(&mut random)).collect();
    let cases = cases.iter().map(|(file, before, after, expected)| (&file[..], &**before, &**after, &expected[..]));
    check_edits(&cases.collect::<Vec<_>>());
}

#[test]
fn links_and_permissions_survive() {
    let home = Home::new();
    let path = |name: &str| home.path("work").join(name);
    set_mode(home.write("work/script", "one\n"), 0o751);
    symlink("script", path("link"));
    symlink("later", path("dangling"));
    fs::hard_link(home.write("work/shared", "one\n"), path("twin")).unwrap();
    let write = |path, content| ("write", json!({"path": path, "content": content}));
    let calls = [
        edit("link", "one", "two"),
        write("dangling", "made"),
        edit("shared", "one", "much longer"),
        edit("twin", "much longer", "short"),
    ];
    results(&home, &calls);
    let contents = ["script", "later", "shared", "twin"].map(|name| fs::read_to_string(path(name)).unwrap());
    assert_eq!(contents, ["two\n", "made", "short\n", "short\n"]);
    assert!(path("link").is_symlink() && path("dangling").is_symlink());
    assert_mode(path("script"), 0o751);
    assert_eq!(fs::read_dir(home.path("work")).unwrap().count(), 6, "a temporary file was left");
}

#[cfg(unix)]
#[test]
fn a_failed_write_loses_nothing() {
    let mut home = Home::new();
    home.write("work/plain", "precious\n");
    fs::hard_link(home.write("work/shared", "precious\n"), home.path("work/twin")).unwrap();
    // This unpacks the plugins while there is room.
    results(&home, &[]);
    let reads = ["plain", "shared"].map(|path| ("read", json!({"path": path})));
    let writes = ["plain", "shared", "new"].map(|path| ("write", json!({"path": path, "content": "x".repeat(20_000)})));
    // No file can grow past a few kilobytes, as on a full disk.
    home.prepare_runs("trap '' XFSZ; ulimit -f 8");
    let results = results(&home, &[&reads[..], &writes].concat());
    assert!(results[2..].iter().all(|result| result.starts_with("cannot write WORK/")), "{results:?}");
    assert_eq!([home.read("work/plain"), home.read("work/shared")], ["precious\n"; 2]);
    assert_eq!(fs::read_dir(home.path("work")).unwrap().count(), 3);
}

#[test]
fn write_makes_folders_and_says_when_it_keeps_a_files_endings() {
    let home = Home::new();
    let write = |path, content, expected| ("write", json!({"path": path, "content": content}), expected);
    let cases = [
        write("a/b/c", "one\n", "Created a/b/c (1 line)."),
        write("a/b/c", "two\n", "Overwrote a/b/c (1 line)."),
        write("a/b/c", "x\r\ny", "Overwrote a/b/c (2 lines). It keeps its own line endings; `shell` can convert them."),
        write("a/new", "x\r\ny\n", "Created a/new (2 lines)."),
        ("write", json!({"path": "a/b/c", "content": "z\n", "append": true}), "Added 1 line to a/b/c."),
        write("~/note", "", "Created ~/note (0 lines)."),
        write("a", "x", "WORK/a is a folder; name a file in it. It holds: b/c, new"),
        write("", "x", "the path is empty; name a file, or `.` for the working folder"),
        (
            "write",
            json!({"path": "a/b/c"}),
            "Not run: `content` is missing. `write` takes {path: string, content: string, append?: boolean}.",
        ),
    ];
    check(&home, &cases);
    assert_eq!(["work/a/b/c", "work/a/new", "note"].map(|file| home.read(file)), ["x\ny\nz\n", "x\r\ny\n", ""]);
}
