//! A few cases on other systems than this one. `scripts/old-kernels.sh` runs all the sandbox's tests on each.

use std::process::Command;

use serde_json::json;

use super::{REPOSITORY, User, read, sh, write};
use crate::support::model::{shell, text};
use crate::support::plugins::{Unruly, repository, succeed};
use crate::support::{Model, assert_contains};

/// `other_kernel.c` says what the arguments are.
fn on(landlock: &str, namespaces: &str) -> User {
    let mut user = User::current();
    let program = user.home.path("other-kernel");
    succeed(Command::new("cc").arg(repository().join("tests/src/sandbox/other_kernel.c")).arg("-o").arg(&program));
    user.home.starter = vec![program.display().to_string(), landlock.into(), namespaces.into()];
    user
}

#[test]
fn the_oldest_kernel_holds_in_docker_and_the_newest_under_apparmor() {
    for user in [on("1", "refused"), on("own", "useless"), on("1", "allowed")] {
        user.outside(&format!("{REPOSITORY}; echo SECRET > .env; echo old > ../file"));
        let refused = [
            write(".git/hooks/pre-commit"),
            sh("git config core.fsmonitor changed"),
            sh("mkdir -p .brant && touch .brant/config.yaml"),
            sh("perl -e 'truncate q(../file), 0 or die $!'"),
            read(".env"),
        ];
        // Landlock's first version lets no file be linked into another folder.
        let allowed = [sh("mkdir a b && cp /bin/true a && ln a/true b && b/true && git add a && git commit -qm first")];
        user.check(&refused, &allowed, |run| run.env("BRANT_SANDBOX_HIDDEN", ".env"));
        assert_eq!(user.outside("git log --format=%s; cat ../file"), "first\nold\n");
    }
}

#[test]
fn doctor_names_what_is_left_open_and_a_policy_can_refuse_it() {
    let model = Model::new(|_, _| text("done"));
    let user = on("3", "refused");
    let report = user.doctor(&model).env("BRANT_SANDBOX", "workspace").ok().stdout;
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&report, "workspace, by Landlock 3 and seccomp, without namespaces; tools have no Unix sockets");
    assert_contains(&report, "in the sandbox, tools can learn the names and sizes of hidden files");
    assert_contains(&report, "(cannot enter namespaces: Operation not permitted");

    let policy = user.home.write("policy.yaml", "sandbox: workspace\nfull_sandbox: true");
    let run = |user: &User| user.run(&model, &[]).env("BRANT_POLICY_FILE", &policy);
    let refusal = run(&user).fails(1, "is not allowed by policy (`full_sandbox: true`").stderr;
    assert_contains(&refusal, "ask your administrator to allow user namespaces");
    run(&on("1", "allowed")).fails(1, "ask your administrator to use Linux 5.19 or later");
    if !super::is_supervised() {
        run(&on("3", "allowed")).ok();
    }
}

#[test]
fn without_landlock_nothing_runs_unconfined() {
    let user = on("0", "allowed");
    let model = Model::new(|_, _| text("done"));
    user.run(&model, &["--sandbox", "workspace"]).fails(1, "which takes Linux 5.13 with `landlock`");
    assert_eq!(model.requests().len(), 0);
    assert_contains(&user.doctor(&model).ok().stdout, "off; the sandbox `workspace` cannot be enforced");
}

#[test]
fn on_the_oldest_kernel_a_plugin_cannot_empty_a_file_that_it_may_read() {
    let user = on("1", "refused");
    let needs = json!({"services": ["process"], "read": ["~/open"], "write": ["$WORKSPACE"]});
    user.home.install(&Unruly::named("unruly").with("needs", needs).build(), &[]);
    let file = user.home.write("open/file", "text");
    let script = "use Fcntl; my $file = shift; truncate $file, 0; sysopen my $in, $file, O_RDONLY | O_TRUNC;
                  open $in, '<', $file; open my $out, '>', 'report'; print {$out} readline $in";
    let spawn = json!({"program": "perl", "args": ["-e", script, file]});
    let steps = [("process/spawn", spawn), ("process/wait", json!({"process": 1}))];
    user.home.results(&steps.map(|(method, params)| ("service", json!({"method": method, "params": params}))));
    assert_eq!([user.home.read("work/report"), user.home.read("open/file")], ["text", "text"]);
}

#[test]
fn where_a_socket_cannot_be_borrowed_connecting_never_hangs() {
    let user = on("own", "refused");
    let script = "import errno, select, socket
server = socket.create_server(('127.0.0.1', 0))
def connect(client): print(errno.errorcode.get(client.connect_ex(server.getsockname()), 'connected'))
watched, other, epoll = socket.socket(), socket.socket(), select.epoll()
epoll.register(watched)
for client in [watched, other, other]: connect(client)";
    user.home.write("script.py", script);
    assert_eq!(user.results(&[sh("python3 ~/script.py")], |run| run), ["EPERM\nconnected\nEISCONN\n"]);

    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let script = format!(
        "import errno, select, socket
client = socket.socket()
client.setblocking(False)
for _ in range(2):
    print(errno.errorcode[client.connect_ex(('127.0.0.1', {port}))])
    select.select([], [client], [])"
    );
    user.home.write("script.py", script);
    let listed = format!("localhost:{port}");
    let results = user.results(&[sh("python3 ~/script.py")], |run| run.env("BRANT_SANDBOX_HOSTS", listed));
    assert_contains(&results[0], "EINPROGRESS\nECONNREFUSED\n");
}

#[test]
fn on_the_oldest_kernel_the_reply_to_an_interrupted_call_goes_to_no_other() {
    let user = on("1", "refused");
    user.build("interrupted");
    let step = ("shell", json!({"command": "~/interrupted", "timeout_secs": 300}));
    assert_eq!(user.results(&[step], |run| run), ["0 folders are missing\n"]);
}

#[test]
fn without_namespaces_a_tool_cannot_end_the_starter() {
    for user in [on("own", "refused"), on("3", "refused")] {
        let script = "import ctypes, os, signal, sys
starter, libc = int(sys.argv[1]), ctypes.CDLL(None)
print(libc.kill(starter, 9), libc.tgkill(starter, starter, 9), libc.sigqueue(starter, 9, None))
try: signal.pidfd_send_signal(os.pidfd_open(starter), 9)
except OSError: print('refused')";
        user.home.write("script.py", script);
        let user = std::sync::Arc::new(user);
        let outside = user.clone();
        let model = Model::new(move |index, _| match index {
            0 => shell("echo $PPID > supervisor"),
            1 => {
                let starter = outside.outside("pgrep -P $(cat supervisor) -f -- --sandbox-cell");
                shell(&format!("python3 ~/script.py {}", starter.trim()))
            }
            2 => shell("echo started"),
            _ => text("done"),
        });
        user.run(&model, &["--sandbox", "workspace"]).ok();
        assert_eq!(model.last().tool_results()[1..], ["-1 -1 -1\nrefused\n", "started\n"]);
    }
}

#[test]
fn without_namespaces_a_program_runs_as_soon_as_it_is_written() {
    let script = "import os
program = open('/bin/true', 'rb').read()
for name in map(str, range(300)):
    file = os.open(name, os.O_WRONLY | os.O_CREAT, 0o755)
    os.write(file, program)
    os.close(file)
    os.waitpid(os.posix_spawn(name, [name], {}), 0)
print('all ran')";
    let user = on("own", "refused");
    user.home.write("script.py", script);
    assert_eq!(user.results(&[sh("python3 ~/script.py")], |run| run), ["all ran\n"]);
}
