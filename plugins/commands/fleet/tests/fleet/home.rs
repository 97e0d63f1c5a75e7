//! A user's machine: a home folder, a model, and the host with the plugin.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::Model;

pub const KEY: &str = "sk-model-4f9a1c7e2b";
pub const LEAN: &str =
    "title: Lean\ndescription: Echoes\nextensions: []\nparameters: [{key: task}]\nprompt: <<{{ task }}>>\n";
pub const TOOLS: &str = "title: Tools\ndescription: Works\nparameters: [{key: task}]\nprompt: <<{{ task }}>>
extensions: [{type: builtin, name: developer, available_tools: [shell]}]
response: {json_schema: {type: object, properties: {echo: {type: string}}}}\n";

pub struct Home {
    dir: TempDir,
    pub model: Arc<Model>,
    pub variables: Vec<(&'static str, String)>,
    logs: AtomicUsize,
}

impl Home {
    pub fn new() -> Self {
        Self::with(Model::start())
    }

    /// A reply of its model costs $0.25.
    pub fn with(model: Arc<Model>) -> Self {
        let home = Self { dir: TempDir::new().unwrap(), model, variables: Vec::new(), logs: 0.into() };
        let provider = json!({
            "engine": "openai", "base_url": format!("http://127.0.0.1:{}/v1", home.model.port), "api_key_env": "MODEL_KEY",
            "models": [{"name": "m", "context_limit": 100_000, "input_token_cost": 0.0, "output_token_cost": 0.025}],
        });
        home.write(".config/brant/custom_providers/scripted.json", provider.to_string());
        home.write("lean.yaml", LEAN);
        home.write("tools.yaml", TOOLS);
        fs::create_dir(home.path("tmp")).unwrap();
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes `rows.jsonl`.
    pub fn tasks(&self, tasks: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows(tasks.into_iter().map(|task| json!({"task": task.as_ref()})));
    }

    pub fn rows(&self, rows: impl IntoIterator<Item = Value>) {
        self.write("rows.jsonl", rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(self.dir.path()).stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.dir.path());
        // The plugins are unpacked once for all tests.
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env("TMPDIR", self.path("tmp")).env("BRANT_PLUGIN_PATH", plugin()).env("MODEL_KEY", KEY);
        command.envs([("BRANT_OFFLINE", "1"), ("BRANT_DISABLE_KEYRING", "1"), ("BRANT_MODE", "auto")]);
        command.envs([("BRANT_PROVIDER", "scripted"), ("BRANT_MODEL", "m")]).envs(self.variables.clone());
        command
    }

    /// Installs the plugin, after which a row no longer reads its file.
    pub fn installed(mut self) -> Self {
        self.variables.push(("BRANT_PLUGIN_PATH", String::new()));
        let mut command = self.command(host());
        command.args(["plugin", "install", "--trust"]).arg(plugin());
        self.spawn(command).ends(0);
        self
    }

    /// Starts `fleet` with the words of `line`.
    pub fn start(&self, line: &str) -> Running {
        let mut command = self.command(host());
        command.arg("fleet").args(line.split(' '));
        self.spawn(command)
    }

    pub fn spawn(&self, mut command: Command) -> Running {
        let log = self.path(&format!("log-{}", self.logs.fetch_add(1, Ordering::SeqCst)));
        let file = |ending| File::create(log.with_extension(ending)).unwrap();
        Running { child: command.stdout(file("out")).stderr(file("err")).spawn().unwrap(), log }
    }

    #[track_caller]
    pub fn fleet(&self, line: &str, status: i32) -> Ended {
        self.start(line).ends(status)
    }

    pub fn results(&self) -> Vec<Value> {
        self.fleet("results", 0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One field of each result.
    pub fn column(&self, field: &str) -> Value {
        self.results().iter().map(|result| result[field].clone()).collect()
    }

    /// The state, and how many rows have succeeded, have failed and are pending.
    pub fn status(&self) -> Value {
        let status: Value = serde_json::from_str(&self.fleet("status --format json", 0).stdout).unwrap();
        json!([status["state"], status["succeeded"], status["failed"], status["pending"]])
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = self.command("sh");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command.args(["-ec", script]);
        self.spawn(command).ends(0).stdout
    }
}

fn plugin() -> PathBuf {
    let library = format!("{}brant_fleet{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(library)
}

fn host() -> PathBuf {
    std::env::var_os("BRANT_BIN").expect("BRANT_BIN names the host; see test.sh").into()
}

/// It is killed when dropped.
pub struct Running {
    pub child: Child,
    log: PathBuf,
}

pub struct Ended {
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub fn said(&self) -> Ended {
        let read = |ending| fs::read_to_string(self.log.with_extension(ending)).unwrap();
        Ended { stdout: read("out"), stderr: read("err") }
    }

    #[track_caller]
    pub fn ends(mut self, status: i32) -> Ended {
        until("the command ends", || self.child.try_wait().unwrap().is_some());
        let ended = self.said();
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{}{}", ended.stdout, ended.stderr);
        ended
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_contains(&self.stderr, text);
        self
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text:.4000}");
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(900), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Waits until a row has written its shell's id to `file`, and gives a wait for the end of that shell.
pub fn shell_in(file: &Path) -> impl FnOnce() + use<> {
    until("the shell has started", || fs::read_to_string(file).is_ok_and(|id| id.ends_with('\n')));
    let id = fs::read_to_string(file).unwrap();
    fs::remove_file(file).unwrap();
    move || {
        until("the shell has gone", || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        })
    }
}
