//! A scratch home with a working folder, and the binary run inside it.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use brant_sdk::path::RealPath;
use serde_json::Value;
use tempfile::TempDir;

use super::system::GOOSE_ON_WINDOWS;
use super::{Model, assert_contains, with_slashes};

pub struct Home {
    dir: TempDir,
    /// The binary under test.
    pub program: PathBuf,
    /// A command that starts the binary, which follows it with its arguments.
    pub starter: Vec<String>,
}

impl Home {
    pub fn new() -> Self {
        #[cfg(unix)]
        stop_ignoring_signals();
        // Another build, such as the installed one or the last release, can be put through the same tests.
        let program = std::env::var_os("TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_brant").into());
        let program = std::path::absolute(program).unwrap();
        let given = std::env::var_os("TEST_TEMP").map(PathBuf::from);
        let temp = given.clone().unwrap_or_else(std::env::temp_dir);
        // On macOS, the temporary folder is behind a link.
        let mut dir = TempDir::new_in(temp.real_path().unwrap()).unwrap();
        // Whoever gives the folder removes it. Under Wine, we would also remove what the links in it lead to.
        dir.disable_cleanup(given.is_some());
        let home = Self { dir, program, starter: Vec::new() };
        for folder in ["work", "tmp"] {
            std::fs::create_dir(home.path(folder)).unwrap();
        }
        home
    }

    /// Has a shell run `script` before each run, in the same process.
    pub fn prepare_runs(&mut self, script: &str) {
        self.starter = ["sh", "-ec", &format!("{script}\nexec \"$@\""), "sh"].map(String::from).into();
    }

    /// Lets no process of a run allocate over 512 MB, or take over a minute of the processor's time.
    pub fn capped(self) -> Self {
        self.capped_at(512, Some(60))
    }

    /// The same for a run with so many threads. A stack counts as allocated, though little of it is ever touched.
    pub fn capped_with_threads(self, threads: usize) -> Self {
        self.capped_at(512 + 2 * threads, Some(60))
    }

    /// It acts on Linux, which holds a process to such caps.
    pub fn capped_at(mut self, megabytes: usize, seconds: Option<u32>) -> Self {
        if cfg!(target_os = "linux") {
            let time = seconds.map(|seconds| format!("ulimit -t {seconds}")).unwrap_or_default();
            self.prepare_runs(&format!("ulimit -d {}\n{time}", megabytes << 10));
        }
        self
    }

    /// A path under the home folder. Runs start in `work`.
    pub fn path(&self, relative: &str) -> PathBuf {
        if !cfg!(windows) {
            return self.dir.path().join(relative);
        }
        let move_to = |(from, to): (&str, &str)| Some(format!("{to}{}", relative.strip_prefix(from)?));
        let relative = GOOSE_ON_WINDOWS.into_iter().find_map(move_to).unwrap_or(relative.into());
        // With slashes, it can stand in a line of shell, in YAML and in JSON as it is.
        with_slashes(self.dir.path().join(relative).to_str().unwrap()).into()
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Whether a run has unpacked this bundled plugin, as it must to load it.
    pub fn has_loaded(&self, plugin: &str) -> bool {
        let files = std::fs::read_dir(self.path(".local/state/brant/plugin-cache")).unwrap();
        let manifest = format!("\"name\": \"{plugin}\",\n  \"version\"");
        files
            .flat_map(|file| std::fs::read(file?.path()))
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(&manifest))
    }

    /// The binary with these arguments, in a clean environment that reaches no keyring and no outside address.
    pub fn brant(&self, args: &[&str]) -> Run {
        // On Windows, an installed command is a batch file.
        let program = brant_system::process::executable(self.program.clone()).filter(|_| self.program.is_absolute());
        let program = program.unwrap_or_else(|| self.program.clone());
        let mut words = self.starter.iter().map(OsStr::new).chain([program.as_os_str()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(args).current_dir(self.path("work")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.dir.path());
        command.env("TMPDIR", self.path("tmp")).env("LANG", "C.UTF-8").env("BRANT_DISABLE_KEYRING", "1");
        command.env("BRANT_OFFLINE", "1");
        // Other systems always have a desktop, on which a browser would be opened.
        if !cfg!(target_os = "linux") {
            command.env("SSH_CONNECTION", "test");
        }
        if let Some(system) = std::env::var_os("SYSTEMROOT") {
            command.env("SYSTEMROOT", system).env("USERPROFILE", self.dir.path()).env("APPDATA", self.path("AppData"));
            command.env("TEMP", self.path("tmp")).env("TMP", self.path("tmp"));
        }
        Run { command, stdin: None }
    }

    /// `run -t go` against `model`, with more arguments.
    pub fn run(&self, model: &Model, args: &[&str]) -> Run {
        self.brant(&[&["run", "-t", "go"], args].concat()).model(model)
    }
}

pub struct Run {
    pub command: Command,
    stdin: Option<Vec<u8>>,
}

impl Run {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Has this command stand for the user's browser.
    pub fn browser(self, command: impl AsRef<OsStr>) -> Self {
        self.without("SSH_CONNECTION").env("BROWSER", command)
    }

    /// Has programs be looked for in this folder first.
    pub fn first_in_path(self, folder: impl Into<PathBuf>) -> Self {
        let usual = std::env::var_os("PATH").unwrap();
        let folders = [folder.into()].into_iter().chain(std::env::split_paths(&usual));
        self.env("PATH", std::env::join_paths(folders).unwrap())
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(input.into());
        self
    }

    /// Talks to `model` through the openai plugin, and retries without the usual wait.
    pub fn model(self, model: &Model) -> Self {
        let run = self.env("BRANT_PROVIDER", "openai").env("BRANT_MODEL", "test-model");
        run.env("OPENAI_HOST", model.url()).env("OPENAI_API_KEY", "sk-test-key").env("BRANT_RETRY_DELAY_MS", "1")
    }

    pub fn spawn(mut self) -> Child {
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut child = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if let (Some(input), Some(mut pipe)) = (self.stdin, child.stdin.take()) {
            std::thread::spawn(move || pipe.write_all(&input));
        }
        child
    }

    pub fn output(self) -> Output {
        Output::of(self.spawn())
    }

    /// Runs, and expects status 0.
    #[track_caller]
    pub fn ok(self) -> Output {
        self.output().expect(0)
    }

    /// Runs, and expects `status` with `message` on standard error.
    #[track_caller]
    pub fn fails(self, status: i32, message: &str) -> Output {
        let output = self.output().expect(status);
        assert_contains(&output.stderr, message);
        output
    }
}

#[derive(Debug)]
pub struct Output {
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}

/// Tests that were started with `&` or `nohup` would hand an ignored signal down to the runs that they send it to.
#[cfg(unix)]
#[allow(unsafe_code, reason = "signal dispositions")]
fn stop_ignoring_signals() {
    for signal in [libc::SIGINT, libc::SIGHUP] {
        // SAFETY: this sets the default action, and no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
