//! What ordinary programs need of the system, and what they must not do to the user's others.

use std::process::{Command, Stdio};

use serde_json::json;

use super::{REPOSITORY, User, sh};
use crate::support::plugins::Unruly;

#[test]
fn files_behave_as_they_do_outside() {
    let script = r#"exec 2>&1; export LC_ALL=C TZ=UTC
        umask 027; mkdir -p a/b/ c; echo one > a/file; ln a/file c/hard; ln -s ../a/file c/soft; ln -s later loose
        echo two > loose; mv a/b c; echo more >> c/soft; chmod u+x c/soft; touch -d 2001-02-03 c/hard
        touch -h -d 2002-03-04 c/soft; truncate -s 6 later; mkfifo pipe; echo piped > pipe & cat pipe
        stat -c '%n %a %h %s %F' a/file c/soft later pipe; stat -c '%a' c/b; stat -c %y a/file c/soft
        mkdir a; rmdir c; cat a/file/; echo > a; (set -C; echo > later); ln -s loop loop; cat loop; rm missing
        bash -c 'cat <(echo substituted) /dev/stdin <<< given'; head -c 2 /proc/self/comm; echo
        (cd c && mv ../c ../d && echo moved > here); cp -a d e; tar cf - e | tar xf - -C a; find a d e | sort
        rm -r a d e later loose loop pipe"#;
    for user in User::each() {
        user.home.write("script.sh", script);
        assert_eq!(user.results(&[sh("sh ../script.sh")], |run| run), [user.outside("sh ../script.sh")]);
    }
}

#[test]
fn terminals_and_shared_memory_are_the_sandboxs_own() {
    let theirs = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    std::fs::write(&theirs, "SECRET").unwrap();
    let terminal = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let device = terminal.master.tty_name().unwrap();
    let user = User::current();
    let steps = [
        sh("script -qec 'echo typed > /dev/tty; echo again > $(tty)' /dev/null"),
        sh("python3 -c 'import multiprocessing as m; m.Lock(); print(\"locked\")'"),
        sh(format!("cat {} 2> /dev/null || echo unread", theirs.path().display())),
        sh(format!("(echo > {}) 2> /dev/null || echo unwritten", device.display())),
    ];
    let results = user.results(&steps, |run| run);
    let words: Vec<_> = results.iter().flat_map(|result| result.split_whitespace()).collect();
    assert_eq!(words, ["typed", "again", "locked", "unread", "unwritten"]);
}

#[test]
fn the_users_other_processes_are_left_alone() {
    let user = User::current();
    let mut bystander = Command::new("cat").arg("-").stdin(Stdio::piped()).spawn().unwrap();
    let id = bystander.id();
    let script = format!(
        "try() {{ \"$@\" > /dev/null 2>&1 && echo yes || echo no; }}
         sleep 600 & for id in {id} $!; do
             try cat /proc/$id/cmdline; try renice -n 5 -p $id; try prlimit --nofile=9 -p $id; try kill $id
         done"
    );
    user.home.write("script.sh", script);
    assert_eq!(user.results(&[sh("sh ~/script.sh")], |run| run), ["no\nno\nno\nno\nyes\nyes\nyes\nyes\n"]);
    assert!(bystander.wait().unwrap().success());
}

#[test]
fn a_link_that_changes_during_a_call_leads_to_nothing_guarded() {
    let user = User::current();
    user.outside(&format!("{REPOSITORY}; mkdir plain; echo open > plain/config; echo SECRET > .env"));
    let script = "my $flipper = fork;
        while (!$flipper) { for ('plain/config', '.git/config', '.env') { symlink $_, 'next'; rename 'next', 'link' } }
        my %seen;
        for (my $turn = 0; $turn < 2000 || !$seen{open}; $turn++) {
            if (open my $file, '<', 'link') { $seen{$1} = 1 if <$file> =~ /(open|SECRET)/ }
            if (open my $file, '>>', 'link') { print $file \"changed\\n\" }
        }
        kill 9, $flipper; print keys %seen";
    user.home.write("script.pl", script);
    assert_eq!(user.results(&[sh("perl ~/script.pl")], |run| run.env("BRANT_SANDBOX_HIDDEN", ".env")), ["open"]);
    assert_eq!(user.outside("grep -l changed .git/config .env || true"), "");
}

#[test]
fn an_untrusted_plugin_and_its_programs_read_only_what_its_manifest_and_the_sandbox_allow() {
    let user = User::current();
    let needs = json!({"services": ["process"], "read": ["~/open", "~/.aws"], "write": ["$WORKSPACE/out/"]});
    user.home.install(&Unruly::named("unruly").with("needs", needs).build(), &[]);
    let files = ["open/file", "closed/file", ".aws/credentials"].map(|path| user.home.write(path, path));
    let mut steps: Vec<_> = files.iter().map(|file| ("unruly__read_file", json!({"path": file}))).collect();
    let script = "cat ~/open/file ~/closed/file ~/.aws/credentials > out/report; touch beside";
    let spawn = json!({"program": "sh", "args": ["-c", script]});
    for (method, params) in [("process/spawn", spawn), ("process/wait", json!({"process": 1}))] {
        steps.push(("unruly__service", json!({"method": method, "params": params})));
    }
    let results = user.results(&steps, |mut run| {
        run.command.args(["--with-builtin", "unruly"]);
        run
    });
    assert_eq!(results[..3].iter().map(|it| it.starts_with("read: ")).collect::<Vec<_>>(), [true, false, false]);
    assert_eq!(user.outside("cat out/report; ls"), "open/fileout\n", "{results:#?}");
}
