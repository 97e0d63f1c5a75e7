//! What the model is told of the folder and of git.

use std::process::Command;

use crate::support::model::text;
use crate::support::{Home, Model, assert_contains};

/// The first message, in a folder that `script` has filled.
fn told(home: &Home, script: &str) -> String {
    home.write(".gitconfig", "[user]\nname = a\nemail = a@example.com");
    let made =
        Command::new("sh").args(["-ec", script]).current_dir(home.path("work")).env("HOME", home.path("")).status();
    assert!(made.unwrap().success());
    let model = Model::script([text("done")]);
    home.run(&model, &[]).ok();
    assert!(!model.last().system().contains("holds"), "it must stay out of the cached prefix");
    model.last().texts("user").concat()
}

#[test]
fn the_first_message_has_the_files_and_the_uncommitted_work() {
    let script = "git init -qb trunk; mkdir src; touch src/a b; git add .; git commit -qm x; echo 1 >b; touch 'c<d'";
    let expected = "The working folder holds: b, c?d, src/a\nGit: trunk, with these uncommitted:\n M b\n?? c?d\n";
    assert_contains(&told(&Home::new(), script), expected);
    let crowded = told(&Home::new(), "mkdir a; touch a/deep $(seq -f b%g 99)");
    assert!(crowded.contains("holds: a/, b1, ") && crowded.contains(", and more\n</turn"), "{crowded}");
}

#[test]
fn looking_runs_no_program_that_the_repository_names() {
    let home = Home::new();
    let script = "git init -qb trunk; echo 1 >f; echo '* filter=a=b' >.gitattributes; git add .; git commit -qm x; \
        echo 2 >f; git config core.fsmonitor 'touch ~/ran'; git config filter.a=b.clean 'touch ~/ran'; \
        git config filter.a=b.required true";
    assert_contains(&told(&home, script), "Git: trunk, with these uncommitted:\n M f");
    assert!(!home.path("ran").exists());
}
