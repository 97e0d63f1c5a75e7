//! Seeded properties of lines that are put together at random, with the real shell as the witness.

use fastrand::Rng;

use super::*;
use crate::support::make_executable;

/// Ways to write the forbidden command. Its program leaves a file when it is given `launch`.
const SPELLINGS: [&str; 10] = [
    "rocket launch",
    "'rocket' \"launch\" now",
    "ro\\cket  lau''nch",
    "rocket -v \\\n launch",
    "~/bin/rocket launch",
    "A=1 rocket 2>/dev/null launch",
    "rocket $(echo launch)",
    "$(echo rocket) launch",
    "rocket {launch,now}",
    "sh -c 'rocket launch'",
];

/// Ways to run a line: `@` stands for it, and `%` for it as one quoted word. `^` keeps names apart.
const FRAMES: [&str; 27] = [
    "true; @",
    "@; true",
    "true && @",
    "false || @",
    "echo a | { @; }",
    "true # note\n@",
    "{ @; } & wait",
    "( @ )",
    "! { @; }",
    "echo $( @ )",
    "echo \"a $( @ ) b\"",
    "x=$( @ )",
    "echo ${y:-$( @ )}",
    "cat <( @ )",
    "cat <<< \"$( @ )\"",
    "if true; then @; fi",
    "for i in 1; do @; done",
    "case a in b) true;; a) @;; esac",
    "f^() { @; }; f^",
    "[[ -n $( @ ) ]]",
    "bash -c %",
    "env -u Z bash -ec %",
    "eval %",
    "timeout -k 1 20 nice -n 1 bash -c %",
    "echo a | xargs -n 1 bash -c %",
    "find . -maxdepth 0 -exec bash -c % ';'",
    "( trap % EXIT )",
];

/// What is dropped into a line to mislead a parser.
const NOISE: [&str; 20] = [
    "'", "\"", "\\", "`", "#", " #", "\n", "\\\n", "(", ")", "$(", "${", "}", "$'", " ", ";", "<<A\n", "\nA\n", "((",
    "$",
];

fn compose(rng: &mut Rng, core: &str) -> String {
    (0..rng.usize(1..=4)).fold(core.to_owned(), |line, depth| match rng.choice(FRAMES).unwrap() {
        frame if frame.contains('%') => frame.replace('%', &format!("'{}'", line.replace('\'', r"'\''"))),
        frame => frame.replace('^', &depth.to_string()).replace('@', &line),
    })
}

/// Has the model call each line, and gives those that were allowed, and whether the forbidden command ran.
fn run(lists: Value, mode: &str, lines: &[String]) -> (Vec<String>, String) {
    let home = with_rules(lists);
    let rocket =
        home.write("bin/rocket", "#!/bin/sh\nfor a; do [ \"$a\" = launch ] && echo \"$*\" >>~/launched; done; :\n");
    make_executable(rocket);
    home.write("launched", "");
    let made: Vec<_> = lines.iter().map(|line| ("shell", json!({"command": line}))).collect();
    let model = Model::script([calls(&made), text("ok")]);
    home.run(&model, &["--mode", mode, "-n", "s"]).first_in_path(home.path("bin")).ok();
    let audits = audits(&home, &["-n", "s"]);
    assert_eq!(audits.len(), lines.len());
    let allowed = lines.iter().zip(audits).filter(|(_, audit)| audit["allowed"] == true);
    (allowed.map(|(line, _)| line.clone()).collect(), home.read("launched"))
}

fn banning() -> Value {
    json!({"always_allow": ["shell"], "never_allow": ["shell(rocket launch*)"]})
}

#[test]
fn no_composition_with_a_denied_command_is_allowed() {
    for (seed, mode) in (1..).zip(["auto", "approve", "smart_approve"]) {
        let rng = &mut Rng::with_seed(seed);
        let lines: Vec<_> = SPELLINGS.iter().cycle().take(300).map(|core| compose(rng, core)).collect();
        assert_eq!(run(banning(), mode, &lines), (Vec::new(), String::new()), "in {mode}");
    }
}

#[test]
fn the_same_frames_run_a_command_that_is_not_denied() {
    let rng = &mut Rng::with_seed(4);
    let lines: Vec<_> = (0..60).map(|_| compose(rng, "rocket launch")).collect();
    let (allowed, launched) = run(json!({"never_allow": ["shell(rocket land*)"]}), "auto", &lines);
    assert_eq!((allowed, launched.lines().count()), (lines, 60));
}

#[test]
fn a_damaged_line_that_is_allowed_never_runs_the_denied_command() {
    let rng = &mut Rng::with_seed(5);
    let mut damage = || {
        let mut line = compose(rng, "rocket launch");
        for _ in 0..rng.usize(1..=3) {
            line.insert_str(rng.usize(..=line.len()), rng.choice(NOISE).unwrap());
        }
        line
    };
    let lines: Vec<_> = (0..1000).map(|_| damage()).collect();
    let (allowed, launched) = run(banning(), "auto", &lines);
    assert!(allowed.len() > 20, "too few lines put the parser to the test");
    assert_eq!(launched, "", "one of {allowed:#?}");
}
