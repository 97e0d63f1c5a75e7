//! What the working folder holds and where git stands, which spares the model its first few calls.

use std::path::Path;
use std::sync::Once;
use std::thread;
use std::time::{Duration, Instant};

use brant_sdk::process::{STDOUT, Spawn};
use brant_sdk::{Call, text};

use crate::files;

const MAX_CHANGES: usize = 15;
/// In a huge repository the model does without.
const GIT_TIME: Duration = Duration::from_secs(1);
const MAX_GIT_BYTES: usize = 1 << 20;

/// The first walk in a process compiles a pattern with which to read git's config. This has another thread do so, while
/// the session is still starting.
pub fn warm_up() {
    static WARMED: Once = Once::new();
    WARMED.call_once(|| drop(thread::Builder::new().spawn(ignore::gitignore::gitconfig_excludes_path)));
}

pub fn describe(working_dir: &Path, call: &Call) -> String {
    let mut lines = vec![format!("The working folder holds: {}", files::listing(working_dir))];
    if working_dir.ancestors().any(|folder| folder.join(".git").exists()) {
        lines.extend(git_state(call));
    }
    lines.join("\n")
}

fn git_state(call: &Call) -> Option<String> {
    let deadline = Instant::now() + GIT_TIME;
    let flags = ["status", "--porcelain", "--branch", "--no-renames", "--ignore-submodules", "--no-ahead-behind"];
    let status = output(harmless_git(deadline, call)?.args(flags), deadline, call)?;
    let mut lines = status.lines().map(files::one_line);
    let branch = lines.next()?.strip_prefix("## ")?.to_owned();
    let mut changes: Vec<_> = lines.collect();
    if changes.is_empty() {
        return Some(format!("Git: {branch}, with nothing uncommitted"));
    }
    if changes.len() > MAX_CHANGES {
        let more = changes.split_off(MAX_CHANGES).len();
        changes.push(format!("and {more} more"));
    }
    Some(format!("Git: {branch}, with these uncommitted:\n{}", changes.join("\n")))
}

/// Nobody has approved this run of git, so it must start none of the programs that the repository's config names.
fn harmless_git(deadline: Instant, call: &Call) -> Option<Spawn> {
    let config = output(Spawn::new("git").args(["config", "--list", "--name-only", "--show-scope"]), deadline, call)?;
    let own = config.lines().filter_map(|line| line.strip_prefix("local\t").or(line.strip_prefix("worktree\t")));
    let mut emptied: Vec<_> = own.filter(|name| name.starts_with("filter.")).collect();
    // Decoding may have changed such a name, and its filter would then stay in force.
    if emptied.iter().any(|name| !name.is_ascii()) {
        return None;
    }
    emptied.push("core.fsmonitor");
    let mut git = Spawn::new("git").args(["--no-optional-locks", "-c", "core.quotePath=false"]);
    git = git.env("GIT_ALLOW_PROTOCOL", "none").env("GIT_NO_LAZY_FETCH", "1").env("EMPTY", "");
    // Unlike `-c`, this takes a name that has `=` in it.
    Some(git.args(emptied.iter().map(|name| format!("--config-env={name}=EMPTY"))))
}

/// None if the program fails, or is not done in time.
fn output(spawn: Spawn, deadline: Instant, call: &Call) -> Option<String> {
    let child = spawn.output(STDOUT).start(call).ok()?;
    let mut printed = Vec::new();
    while let Some(time) = deadline.checked_duration_since(Instant::now()).filter(|_| printed.len() < MAX_GIT_BYTES) {
        let Ok((received, bytes)) = child.read(call, &[STDOUT], true, Some(time)) else { break };
        if let Some(exit) = received.exit.filter(|_| bytes.is_empty()) {
            return exit.success().then(|| text::decode(&printed).into_owned());
        }
        printed.extend(bytes);
    }
    let _ = child.kill();
    None
}
