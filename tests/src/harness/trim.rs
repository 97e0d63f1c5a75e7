//! Old tool output.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

/// A session of 100 turns, each with 4 KB of output.
fn long_session(home: &Home) -> Model {
    let model = doing((0..100).map(|turn| shell(&format!("seq -f 'turn {turn:03} line %06g' 195"))));
    home.run(&model, &[]).ok();
    model
}

#[test]
fn a_long_session_sends_under_half_the_bytes_and_mostly_keeps_its_prefix() {
    let bytes = |model: &Model| model.requests().iter().map(|request| request.body.len()).sum::<usize>();
    let untrimmed = Home::new();
    untrimmed.write(CONFIG, "disabled_middleware: [trim]");
    let whole = bytes(&long_session(&untrimmed));
    let home = Home::new();
    let model = long_session(&home);
    let messages: Vec<_> = model.requests().iter().map(|request| request.messages()).collect();
    let keeping = messages.windows(2).filter(|pair| pair[1].starts_with(&pair[0])).count();
    println!("{} bytes of {whole}; {keeping} requests keep the prefix", bytes(&model));
    assert!(bytes(&model) < whole / 2 && keeping >= 90);

    // The line says how to get the output back.
    let results = model.last().tool_results();
    let (lines, path) = results[3].strip_prefix("[Old output, moved to lines ").unwrap().split_once(" of ").unwrap();
    let first: u32 = lines.split_once('-').unwrap().0.parse().unwrap();
    let resumed = doing([call("read", json!({"path": path.trim_end_matches(']'), "offset": first, "limit": 1}))]);
    home.run(&resumed, &["--resume"]).ok();
    assert_eq!(resumed.requests()[0].tool_results(), results);
    assert_contains(resumed.last().tool_results().last().unwrap(), "\tturn 003 line 000001\n");
}

#[test]
fn a_skill_is_never_trimmed() {
    let home = Home::new();
    home.write(
        "work/.agents/skills/tidy/SKILL.md",
        format!("---\nname: tidy\ndescription: x\n---\n{}", "Be tidy. ".repeat(300)),
    );
    let steps = (0..30).map(|turn| shell(&format!("seq {turn} 2000")));
    let model = doing([call("load_skill", json!({"name": "tidy"}))].into_iter().chain(steps));
    home.run(&model, &[]).ok();
    let results = model.last().tool_results();
    assert_contains(&results[0], "Be tidy.");
    assert_contains(&results[1], "[Old output");
}

/// A PNG of one pixel, and then a byte that tells it from the others.
fn picture(number: u8) -> Vec<u8> {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAAD0lEQVR4AQEEAPv/AN4dFgLuARJdhCV9AAAAAElFTkSuQmCC";
    [BASE64_STANDARD.decode(PIXEL).unwrap(), vec![number]].concat()
}

#[test]
fn old_pictures_move_to_files_that_go_with_the_session() {
    let home = Home::new();
    for number in 0..35 {
        home.write(&format!("work/{number}.png"), picture(number));
    }
    let model = doing((0..35).map(|number| call("read_image", json!({"source": format!("{number}.png")}))));
    home.run(&model, &["--name", "pictures"]).ok();
    let messages: Vec<_> = model.requests().iter().map(|request| request.messages()).collect();
    assert_eq!(messages.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count(), 2);

    let resumed = doing([]);
    home.run(&resumed, &["--resume"]).ok();
    let sent = resumed.last().json().to_string();
    let is_sent = |number: &u8| sent.contains(&format!("base64,{}\"", BASE64_STANDARD.encode(picture(*number))));
    assert_eq!(Vec::from_iter((0..35).filter(is_sent)), Vec::from_iter(21..35));
    let results = resumed.last().tool_results();
    let path = results[3].split_once("[Old picture, moved to ").unwrap().1.split_once(']').unwrap().0;
    assert_eq!(std::fs::read(path).unwrap(), picture(3));

    home.brant(&["session", "remove", "--name", "pictures", "--yes"]).ok();
    assert_eq!(std::fs::read_dir(std::path::Path::new(path).parent().unwrap()).unwrap().count(), 0);
}
