//! The sandbox for tools, tried on the tests' own files, sockets and ports. Run as root, they try an ordinary user too.

mod caches;
mod files;
mod hosts;
#[cfg(target_arch = "x86_64")]
mod kernels;
mod limits;
mod parties;
mod programs;
mod session;
mod sockets;

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::model::{calls, text};
use crate::support::plugins::{repository, succeed};
use crate::support::{Home, Model, Run, assert_contains};

/// The id that the kernel keeps for no one in particular.
const NOBODY: u32 = 65534;

const REPOSITORY: &str = "git init -q; git config user.name Test; git config user.email test@example.com";

/// What `doctor` says of this system, on one line.
static REPORT: LazyLock<String> = LazyLock::new(|| {
    let report = User::current().doctor(&Model::new(|_, _| text("done"))).ok().stdout;
    report.split_whitespace().collect::<Vec<_>>().join(" ")
});

type Call = (&'static str, Value);

/// A home, and whom the runs in it are made as.
struct User {
    home: Home,
    id: Option<u32>,
}

impl User {
    fn current() -> Self {
        Self { home: Home::new(), id: None }
    }

    fn each() -> Vec<Self> {
        let other = rustix::process::geteuid().is_root().then(|| {
            let mut home = Home::new();
            // The build may lie in a folder that only root can enter.
            succeed(Command::new("cp").arg(&home.program).arg(home.path("program")));
            home.program = home.path("program");
            Self { home, id: Some(NOBODY) }
        });
        [Self::current()].into_iter().chain(other).collect()
    }

    /// Runs a script in the working folder, outside any sandbox.
    #[track_caller]
    fn outside(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.home.path("work")).env("HOME", self.home.path(""));
        succeed(self.become_user(&mut shell))
    }

    fn run(&self, model: &Model, args: &[&str]) -> Run {
        let mut run = self.home.run(model, args);
        self.become_user(&mut run.command);
        run
    }

    fn doctor(&self, model: &Model) -> Run {
        self.home.brant(&["doctor"]).model(model)
    }

    fn become_user<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let Some(id) = self.id else { return command };
        succeed(Command::new("chown").args(["-hR", &format!("{id}:{id}")]).arg(self.home.path("")));
        command.uid(id).gid(id)
    }

    /// The results of `steps` in the sandbox `workspace`, unless `prepare` sets another.
    #[track_caller]
    fn results(&self, steps: &[Call], prepare: impl FnOnce(Run) -> Run) -> Vec<String> {
        let model = Model::script([calls(steps), text("done")]);
        prepare(self.run(&model, &[]).env("BRANT_SANDBOX", "workspace")).ok();
        model.last().tool_results()
    }

    /// Each of `refused` must be told to the model as the sandbox's doing, and none of `allowed` may fail.
    #[track_caller]
    fn check(&self, refused: &[Call], allowed: &[Call], prepare: impl FnOnce(Run) -> Run) {
        let steps = [refused, allowed].concat();
        let results = self.results(&steps, prepare);
        assert_eq!(results.len(), steps.len());
        for (index, (step, result)) in steps.iter().zip(results).enumerate() {
            let failed =
                ["[Ended with", "cannot ", "does not exist", "not a file"].iter().any(|it| result.contains(it));
            let seen = (failed, result.contains("[Sandbox: "), result.contains("SECRET"));
            let is_refused = index < refused.len();
            assert_eq!(seen, (is_refused, is_refused, false), "as {:?}, {step:?}:\n{result}", self.id);
        }
    }

    /// Builds `NAME.c` as `~/NAME`.
    fn build(&self, name: &str) {
        let source = repository().join(format!("tests/src/sandbox/{name}.c"));
        succeed(Command::new("cc").arg(source).arg("-o").arg(self.home.path(name)));
    }
}

fn is_supervised() -> bool {
    REPORT.contains("without namespaces")
}

/// Or else `scripts/old-kernels.sh` could test one system many times.
#[test]
fn doctor_says_how_this_system_enforces_it() {
    assert_contains(&REPORT, "sandbox off; it would use ");
    let Ok(system) = std::env::var("TEST_SYSTEM") else { return };
    let means = match system.split_once(':').unwrap() {
        ("own", namespaces) => return assert_eq!(is_supervised(), namespaces != "allowed"),
        ("1", "allowed") => "namespaces and seccomp".into(),
        (landlock, "allowed") => format!("namespaces, Landlock {landlock} and seccomp"),
        (landlock, _) => format!("Landlock {landlock} and seccomp, without namespaces"),
    };
    assert_contains(&REPORT, &format!("it would use {means}"));
}

fn sh(command: impl Into<String>) -> Call {
    ("shell", json!({"command": command.into()}))
}

fn read(path: &str) -> Call {
    ("read", json!({"path": path}))
}

fn write(path: &str) -> Call {
    ("write", json!({"path": path, "content": "changed"}))
}
