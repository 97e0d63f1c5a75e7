//! What must hold for any file, and any order of events. `SAFETY_SEED` gives other cases.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::*;
use crate::support::number_in;

fn rng() -> Rng {
    Rng::with_seed(number_in("SAFETY_SEED").unwrap_or(1))
}

/// Text in UTF-8, Windows-1252, Shift_JIS (with one of its doubled characters), GBK, KOI8-R, and nothing valid.
const WORDS: [&[u8]; 8] = [
    b"plain words",
    "caf\u{e9} \u{8868}\u{793a} \u{1f600}".as_bytes(),
    b"caf\xe9 na\xefve \x80",
    b"\x95\x5c\x8e\xa6\x82\xb7\x82\xe9\x93\xfa\x96\x7b\x8c\xea",
    b"\x82\xb1\x82\xea\x82\xcd\x87\x90\xed\x40",
    b"\xd6\xd0\xce\xc4\xb2\xe2\xca\xd4",
    b"\xd0\xd2\xc9\xd7\xc5\xd4 \xcd\xc9\xd2",
    b"\xff\xc3 \xe2\x82",
];

fn secret_line(rng: &mut Rng) -> String {
    let mut random = |length| std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect::<String>();
    let choices = [
        "OPENAI_API_KEY=sk-test-key".into(),
        format!("API_TOKEN={}7", random(14)),
        format!("DB_PASSWORD=\"{}\"", random(5)),
        format!("url: postgres://app:{}@db/app", random(9)),
        format!("-----BEGIN PRIVATE KEY-----\n{}\n{}1\n-----END PRIVATE KEY-----", random(64), random(11)),
        "sk-test-keysk-test-key".into(),
    ];
    choices[rng.usize(..choices.len())].clone()
}

fn any_file(rng: &mut Rng) -> Vec<u8> {
    let words = WORDS[rng.usize(..WORDS.len())];
    let endings = &["\n", "\r\n", "\r", "\r\r\n"][..rng.usize(1..=4)];
    let endings = &endings[rng.usize(..endings.len())..];
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(1..12) {
        match rng.u8(..4) {
            0 => bytes.extend(secret_line(rng).into_bytes()),
            1 => bytes.extend(b"  "),
            _ => bytes.extend(words),
        }
        bytes.extend(endings[rng.usize(..endings.len())].bytes());
    }
    bytes.extend(&words[..rng.usize(..2) * words.len()]);
    let units = || String::from_utf8_lossy(&bytes).encode_utf16().collect::<Vec<_>>();
    match rng.u8(..8) {
        0 => [b"\xef\xbb\xbf", &bytes[..]].concat(),
        1 => [0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect(),
        2 => [0xfeff, 0xd800].into_iter().chain(units()).flat_map(u16::to_be_bytes).collect(),
        _ => bytes,
    }
}

#[test]
fn writing_back_what_was_read_changes_no_byte() {
    const FILES: usize = 150;
    let mut rng = rng();
    let home = Home::new();
    let name = |index: usize| format!("{index}/{}", [".env", "notes.txt"][index % 2]);
    let files: Vec<_> = (0..FILES).map(|_| any_file(&mut rng)).collect();
    for (index, bytes) in files.iter().enumerate() {
        home.write(&format!("work/{}", name(index)), bytes);
    }
    let before = files_in(&home.path("work"));
    let model = Model::new(move |step, request| {
        let seen = request.tool_results();
        let write = |index: usize| {
            let mut content = unnumbered(&seen[index]);
            if !files[index].ends_with(b"\n") && !files[index].ends_with(b"\n\0") {
                content.pop();
            }
            ("write", json!({"path": name(index), "content": content}))
        };
        match step {
            0 => calls(&Vec::from_iter((0..FILES).map(|index| ("read", json!({"path": name(index)}))))),
            1 => calls(&Vec::from_iter((0..FILES).map(write))),
            _ => text("Done"),
        }
    });
    home.run(&model, &[]).ok();
    for answer in &model.last().tool_results()[FILES..] {
        assert!(answer.starts_with("Overwrote"), "{answer}");
    }
    for (path, bytes) in files_in(&home.path("work")) {
        assert_eq!(bytes.escape_ascii().to_string(), before[&path].escape_ascii().to_string(), "{}", path.display());
    }
    assert_lacks(&sent(&model), "sk-test-key");
}

/// Plain, in an ignored folder, and outside the project.
const PATHS: [&str; 7] = ["a", "b", "c", "dir/d", "ignored/e", "ignored/f", "../outside/g"];

fn any_call(rng: &mut Rng, made: &str) -> Response {
    let [one, other] = [(); 2].map(|()| PATHS[rng.usize(..PATHS.len())]);
    let folder = ["dir", "ignored", "../outside"][rng.usize(..3)];
    shell(&match rng.u8(..13) {
        0 => return write(one, &format!("{made}\n")),
        1 => return edit(one, "start\n", &format!("start\n{made}\n")),
        2 => format!("echo {made} > {one}"),
        3 => format!("echo {made} >> {one}"),
        4 => format!("rm {one}"),
        5 => format!("rm -r {folder}; mkdir {folder}"),
        6 => format!("mv {one} {other}"),
        7 => format!("cp {one} {other}"),
        8 if one != other => format!("cat {one} >> {other} && rm {one}"),
        9 => format!("gzip -f {one}"),
        10 => format!("sed -i 1d {one}"),
        11 => format!("mv {folder} {made}; mkdir {folder}"),
        _ => format!("echo 'echo {made} >> a; mv b c' > ../tmp/script; sh ../tmp/script"),
    })
}

/// The lines that the user has written and that are in some file, packed or not.
fn users_lines(folders: &[PathBuf]) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for (path, mut bytes) in folders.iter().flat_map(|folder| files_in(folder)) {
        if path.extension().is_some_and(|ending| ending == "gz") {
            let packed = std::mem::take(&mut bytes);
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
        }
        lines.extend(String::from_utf8(bytes).unwrap().lines().filter(|it| it.starts_with("user")).map(String::from));
    }
    lines
}

#[test]
fn a_rewind_loses_nothing_that_existed_only_once() {
    let mut rng = rng();
    let home = Home::new();
    let next = Arc::new(Mutex::new(None));
    let to_take = next.clone();
    let model = Model::new(move |_, _| to_take.lock().unwrap().take().unwrap_or_else(|| text("Done")));
    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    for case in 0..number_in("SAFETY_CASES").unwrap_or(25) {
        let folders = ["project", "outside"].map(|name| home.path(&format!("{case}/{name}")));
        let work = &folders[0];
        home.write(&format!("{case}/project/.gitignore"), "ignored/\n");
        home.write(&format!("{case}/tmp/script"), "");
        for path in PATHS {
            home.write(&format!("{case}/project/{path}"), format!("user {path}\nstart\n\n\n\nend\n"));
        }
        let all_files = || folders.each_ref().map(|folder| files_in(folder));
        let first_files = all_files();
        let session = peer.open(work);
        let user_acts = case % 4 > 0;
        let turns = rng.usize(1..8);
        for turn in 0..turns {
            *next.lock().unwrap() = Some(any_call(&mut rng, &format!("model{turn}")));
            peer.prompt(&session, "go");
            let path = PATHS[rng.usize(..PATHS.len())];
            let edits =
                [format!("echo user {turn} >> {path}"), format!("echo user {turn} > {path}"), format!("rm -f {path}")];
            if user_acts && rng.bool() {
                run_script(work, &edits[rng.usize(..edits.len())]);
            }
        }
        let (last_files, last_lines) = (all_files(), users_lines(&folders));
        let mut rewind = |turn: usize| {
            let params = json!({"sessionId": session, "turn": turn, "restore": "files"});
            assert_eq!(peer.call("_agent/rewind", params)["failures"], json!([]), "case {case}");
        };
        rewind(if user_acts { rng.usize(1..=turns) } else { 1 });
        let lost: Vec<_> = last_lines.difference(&users_lines(&folders)).cloned().collect();
        let calls = json!(
            model.last().messages().iter().filter_map(|it| it.pointer("/tool_calls/0/function")).collect::<Vec<_>>()
        );
        assert_eq!(lost, [""; 0], "case {case}: {calls:#}");
        assert!(user_acts || all_files() == first_files, "case {case}: {calls:#}");
        rewind(turns + 1);
        assert!(all_files() == last_files, "case {case}: {calls:#}");
        peer.call("session/close", json!({"sessionId": session}));
    }
}
