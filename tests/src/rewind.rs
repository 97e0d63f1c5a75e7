//! `/rewind` and `/diff`: exact bytes come back, and nothing of the user's is lost.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::model::{shell, text};
use crate::support::{Home, Model, Output, Run, assert_contains};

type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn tree(folder: &Path) -> Tree {
    let mut all = Tree::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let meta = path.symlink_metadata().unwrap();
        let bytes = match fs::read_link(&path) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if meta.is_dir() => {
                all.extend(tree(&path));
                Vec::new()
            }
            Err(_) => fs::read(&path).unwrap(),
        };
        all.insert(path, (brant_system::files::mode(&meta), bytes));
    }
    all
}

/// A model that runs each message as a command.
fn obedient() -> Model {
    Model::new(|_, request| match request.messages().last().unwrap()["role"] == "tool" {
        true => text("Done"),
        false => shell(request.texts("user").pop().unwrap().rsplit("</turn-context>\n").next().unwrap()),
    })
}

struct Project {
    home: Home,
    model: Model,
}

impl Project {
    fn new(setup: &str) -> Self {
        let project = Self { home: Home::new(), model: obedient() };
        project.by_hand(setup);
        project
    }

    fn by_hand(&self, script: &str) {
        let mut sh = Command::new("sh");
        assert!(sh.args(["-ec", script]).current_dir(self.home.path("work")).status().unwrap().success());
    }

    fn session(&self, args: &[&str], lines: &str) -> Run {
        self.home.brant(&[&["session"], args].concat()).model(&self.model).stdin(lines)
    }

    #[track_caller]
    fn start(&self, lines: &str) -> Output {
        self.session(&[], lines).ok()
    }

    #[track_caller]
    fn go_on(&self, lines: &str) -> Output {
        self.session(&["-r"], lines).ok()
    }

    fn tree(&self) -> Tree {
        tree(&self.home.path("work"))
    }

    fn prompts(&self) -> Vec<String> {
        let texts = self.model.last().texts("user");
        texts.iter().map(|text| text.rsplit("</turn-context>\n").next().unwrap().to_owned()).collect()
    }
}

#[cfg(unix)]
#[test]
fn exact_bytes_and_modes_come_back_at_every_turn_and_a_rewind_can_be_undone() {
    let project = Project::new(
        r"mkdir -p src/deep empty swap; printf 'a\r\nb' > src/crlf; printf '\0\377\1' > src/deep/binary; : > nothing
          echo x > tool; chmod 750 tool; ln -s src/crlf link; echo in > swap/inner; echo f > flat
          echo odd > $(printf 'caf\351')",
    );
    let steps = [
        r"printf 'a\r\nc' > src/crlf; echo now > nothing; chmod 600 tool; chmod 700 src; rm caf*",
        "mv src lib; rmdir empty; ln -sf tool link; mkdir -p new/er; echo n > new/er/file",
        "rm -r swap flat; ln -s lib swap; mkdir flat; echo y > flat/y; rm link; echo plain > link",
    ];
    let mut states = vec![project.tree()];
    for (index, step) in steps.iter().enumerate() {
        project.session(&["-r"][..index.min(1)], step).ok();
        states.push(project.tree());
        assert_ne!(states[index], states[index + 1]);
    }
    for turn in [3, 1, 2] {
        project.go_on(&format!("/rewind {turn} --yes"));
        assert_eq!(project.tree(), states[turn - 1], "before turn {turn}");
    }
    project.go_on("/rewind 4 --yes");
    assert_eq!(project.tree(), states[3]);
}

#[test]
fn the_users_own_edits_are_kept() {
    let project = Project::new("seq 20 > apart; echo one > same; echo mine > untouched");
    project.start("sed -i s/^2$/two/ apart; echo agent > same; mkdir made; echo a > made/a; echo b > made/b");
    project
        .by_hand("sed -i s/^19$/nineteen/ apart; echo user > same; echo more >> untouched; echo u | tee made/b made/c");
    let shown = project.go_on("sed -i s/^10$/ten/ apart\n/rewind 1 files -y").stderr;
    assert_contains(&shown, "same  your own edit is in the way, and is kept");

    let expected: String = (1..=20).map(|n| if n == 19 { "nineteen\n".into() } else { format!("{n}\n") }).collect();
    assert_eq!(project.home.read("work/apart"), expected);
    let kept = ["same", "untouched", "made/b", "made/c"].map(|name| project.home.read(&format!("work/{name}")));
    assert_eq!(kept, ["user\n", "mine\nmore\n", "u\n", "u\n"]);
    assert!(!project.home.path("work/made/a").exists());
}

#[test]
fn chat_and_files_go_back_apart() {
    let project = Project::new("true");
    project.start("echo 1 > a\necho 2 > b");
    let before = project.model.requests()[2].messages();
    project.go_on("/rewind 2 chat -y\ntrue");
    assert_eq!(project.prompts(), ["echo 1 > a", "true"]);
    assert_eq!(project.model.last().messages()[..before.len() - 1], before[..before.len() - 1]);
    assert_eq!(project.tree().len(), 2);

    project.go_on("/rewind 2 files -y\n:");
    let prompts = project.prompts();
    assert_eq!((prompts.len(), project.tree().len()), (4, 1));
    assert_contains(&prompts[2], "\n\"b\"");
    assert_contains(
        &project.home.brant(&["session", "export", "-n", "echo 1 > a", "--format", "markdown"]).ok().stdout,
        "echo 2 > b",
    );
}

#[test]
fn git_and_ignored_folders_are_left_alone_even_when_the_rules_change() {
    let project = Project::new(
        r"mkdir .git build; echo head > .git/HEAD; echo built > build/out; printf 'build/\n.env\n' > .gitignore
          echo key > .env; head -c 17000000 /dev/zero > big",
    );
    project.start("rm .gitignore .env; echo moved > .git/HEAD; mv big bigger");
    assert_contains(&project.go_on("/rewind 1 -y").stderr, "bigger  there is no earlier copy, so it cannot go back");
    let files = [".git/HEAD", "build/out", ".env"].map(|name| project.home.read(&format!("work/{name}")));
    assert_eq!(files, ["moved\n", "built\n", "key\n"]);
    assert!(project.home.path("work/bigger").exists());
}

#[test]
fn what_was_moved_in_from_elsewhere_is_not_deleted() {
    let project = Project::new("mkdir data; echo only > data/set; echo data/ > .gitignore; sleep 0.1");
    project.home.write("move.sh", "mv data kept");
    project.start("sh ../move.sh\necho new > kept/new\n/rewind 1 -y");
    assert_eq!(project.home.read("work/kept/set"), "only\n");
    assert!(!project.home.path("work/kept/new").exists());
}

#[test]
fn a_read_only_file_comes_back_as_one() {
    let project = Project::new("echo old > file; chmod 444 file");
    project.start("rm -f file; echo new > file; chmod 444 file");
    project.go_on("/rewind 1 --yes");
    assert_eq!(project.home.read("work/file"), "old\n");
    assert!(project.home.path("work/file").metadata().unwrap().permissions().readonly());
}

#[test]
fn nothing_is_written_through_a_link() {
    let project = Project::new("mkdir src ../outside; echo kept > src/file");
    project.start("rm src/file");
    project.by_hand("rmdir src; ln -s ../outside src");
    project.session(&["-r"], "/rewind 1 -y").fails(1, "src/file: a folder above it has become a link");
    assert_eq!(tree(&project.home.path("outside")), Tree::new());
}

#[test]
fn a_run_scans_only_when_asked_and_a_pipe_rewinds_only_when_told() {
    let project = Project::new("echo 'echo $1 > $2' > ../put.sh");
    let run = |args: &[&str]| project.home.brant(&[&["run"], args].concat()).model(&project.model).ok();
    project.session(&["--no-session"], "echo 0 > z\n/rewind 1 -y").ok();
    assert!(!project.home.path(".local/share/brant/rewind").exists());
    run(&["-t", "sh ../put.sh 1 a"]);
    run(&["-r", "--rewind", "-t", "sh ../put.sh 2 b"]);
    assert_contains(&project.go_on("/rewind").stderr, "2  sh ../put.sh 2 b");
    project.session(&["-r"], "/rewind 3").fails(1, "there is no turn 3; the last is 2");
    let refused = project.session(&["-r"], "/rewind 1").fails(1, "add --yes");
    assert_contains(&refused.stderr, "Not all changes are on record for turn 1.");
    assert_eq!(project.tree().len(), 2);
    project.session(&["-r", "--fork"], "/rewind 1 -y").ok();
    assert_eq!(project.tree().into_keys().collect::<Vec<_>>(), [project.home.path("work/a")]);
}

#[test]
fn the_disk_limit_holds_and_the_newest_turns_stay() {
    let project = Project::new("mkdir ../other; head -c 400000 /dev/urandom > ../other/noise");
    let limited = |args: &[&str], lines: &str| project.session(args, lines).env("BRANT_REWIND_DISK_MB", "1");
    limited(&[], "true").dir(project.home.path("other")).ok();
    limited(&[], &"head -c 200000 /dev/urandom > noise\n".repeat(8)).ok();
    let stored: usize = tree(&project.home.path(".local/share/brant/rewind")).values().map(|it| it.1.len()).sum();
    assert!(stored <= 1 << 20, "{stored}");

    let before = project.tree();
    limited(&["-r"], "rm noise\n/rewind 9 -y").ok();
    assert_eq!(project.tree(), before);
    assert_contains(&limited(&["-r"], "/diff").ok().stderr, "Not all changes are on record for turn 1, 2");
    let over = limited(&["-r"], "head -c 600000 /dev/zero > more\nsh /dev/null; echo on > after").ok();
    assert_contains(
        &over.stderr,
        "that a call names can be rewound: the files here take more than half of rewind_disk_mb",
    );
    assert_eq!(project.home.read("work/after"), "on\n");
}

#[test]
fn at_a_terminal_the_diff_comes_before_the_question() {
    let project = Project::new("echo old > a.txt");
    let pty = project.home.brant(&["session"]).model(&project.model).on_terminal(80);
    pty.at_prompt().press("echo new > a.txt\r").sees("Done").at_prompt();
    pty.press("/diff\r").sees("  a.txt\n    1 - old\n    1 + new").at_prompt();
    pty.press("/rewind\r").sees("1 echo new > a.txt").sees("Enter to confirm").press("\r");
    pty.sees("  a.txt\n    1 - new\n    1 + old").sees("Files and chat").sees("Enter to confirm");
    assert_eq!(project.home.read("work/a.txt"), "new\n");
    pty.press("\r").sees("To undo that: /rewind 2").at_prompt();
    assert_eq!(project.home.read("work/a.txt"), "old\n");
    pty.press("/rewind\r").sees("  1 echo new > a.txt\n❯ 2 Rewound").sees("Enter to confirm").press("\r");
    pty.sees("What goes back to before turn 2?");
}
