//! Standard input: a command that is piped in is awaited, and a caller that leaves it open is not.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use crate::support::model::text;
use crate::support::{Home, Model, Output, Run, assert_contains, wait_until};

/// Prints nothing until the test lets it. A shell keeps its output under another number during the redirection.
const SLOW: &str = "until [ -e go ]; do sleep 0.1; done >/dev/null; echo FAILED";
const CONTAINER: [&str; 4] = ["unshare", "-Urpf", "--mount-proc", "--"];

fn start(mut run: Run, stdin: impl Into<Stdio>) -> Child {
    run.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Lets the slow command write once the run has said `note`, and expects the model to get what it wrote.
#[track_caller]
fn assert_awaited(home: &Home, model: &Model, mut run: Child, note: &str) {
    let mut said = String::new();
    BufReader::new(run.stderr.as_mut().unwrap()).read_line(&mut said).unwrap();
    home.write("work/go", "");
    Output::of(run).expect(0);
    assert_contains(&model.last().texts("user").concat(), "go\n\nFAILED\n");
    assert_contains(&said, note);
}

fn start_slow(home: &Home, stdout: impl Into<Stdio>) -> Child {
    Command::new("sh").args(["-c", SLOW]).current_dir(home.path("work")).stdout(stdout).spawn().unwrap()
}

#[test]
fn a_slow_command_in_a_pipeline_is_awaited() {
    let (mut home, model) = (Home::new(), Model::script([text("ok")]));
    home.starter = ["sh", "-c", &format!("({SLOW}) | timeout 600 \"$@\""), "sh"].map(String::from).into();
    assert_awaited(&home, &model, home.run(&model, &[]).spawn(), "Waiting for input from `sh`");
}

#[test]
fn a_slow_command_behind_a_socket_is_awaited() {
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    let (ours, theirs) = UnixStream::pair().unwrap();
    let mut slow = Command::new("sh");
    slow.args(["-c", "until [ -e go ]; do sleep 0.1; done; echo FAILED"]).current_dir(home.path("work"));
    let mut writer = slow.stdout(OwnedFd::from(theirs)).spawn().unwrap();
    drop(slow);
    assert_awaited(&home, &model, start(home.run(&model, &[]), OwnedFd::from(ours)), "Waiting for input from");
    writer.wait().unwrap();
}

#[test]
fn a_slow_command_outside_the_container_is_awaited() {
    let (mut home, model) = (Home::new(), Model::script([text("ok")]));
    home.starter = CONTAINER.map(String::from).into();
    let mut slow = start_slow(&home, Stdio::piped());
    let run = start(home.run(&model, &[]), slow.stdout.take().unwrap());
    assert_awaited(&home, &model, run, "Waiting for input from outside the container");
    slow.wait().unwrap();
}

#[test]
fn a_caller_that_leaves_it_open_is_not_awaited() {
    let model = Model::new(|_, _| text("ok"));
    let beside_a_server = ["sh", "-c", "sleep 600 >/dev/null 2>&1 & \"$@\"; status=$?; kill $!; exit $status", "sh"];
    let starters = [vec![], beside_a_server.to_vec(), [&CONTAINER[..], &beside_a_server].concat()];
    let mut runs = Vec::new();
    for starter in starters {
        let (pipe_end, pipe) = std::io::pipe().unwrap();
        let (socket_end, socket) = UnixStream::pair().unwrap();
        socket_end.set_nonblocking(true).unwrap();
        for (theirs, ours) in [(OwnedFd::from(pipe_end), OwnedFd::from(pipe)), (socket_end.into(), socket.into())] {
            let mut home = Home::new();
            home.starter = starter.iter().map(|word| word.to_string()).collect();
            runs.push((start(home.run(&model, &[]), theirs), ours, home));
        }
    }
    for (mut run, _left_open, _home) in runs {
        wait_until("it ends", || run.try_wait().unwrap().is_some());
        let output = Output::of(run).expect(0);
        assert_eq!(output.stdout, "ok\n");
        assert_contains(&output.stderr, "add `-i -` to wait for it");
    }
}

#[test]
fn input_that_comes_after_the_task_was_sent_fails_the_run() {
    let (theirs, ours) = std::io::pipe().unwrap();
    let model = Model::new(move |_, _| {
        (&ours).write_all(b"FAILED\n").unwrap();
        wait_until("it has been read", || rustix::io::ioctl_fionread(&ours) == Ok(0));
        text("All is well.")
    });
    let home = Home::new();
    let output = Output::of(start(home.run(&model, &["--output-format", "json"]), theirs)).expect(1);
    assert_contains(output.json()["metadata"]["error"].as_str().unwrap(), "standard input came too late");
}

#[test]
fn input_is_read_in_its_own_encoding() {
    for bytes in [&b"caf\xe9 cr\xe8me"[..], b"\xff\xfec\0a\0f\0\xe9\0 \0c\0r\0\xe8\0m\0e\0"] {
        let (home, model) = (Home::new(), Model::script([text("ok")]));
        home.run(&model, &[]).stdin(bytes).ok();
        assert_contains(&model.last().texts("user").concat(), "go\n\ncafé crème");
    }
}
