//! Links, modes and scripts, on each system.

use std::path::{Path, PathBuf};
use std::process::Command;

use brant_system::files;

/// Where goose's folders are on Unix, and on Windows.
pub const GOOSE_ON_WINDOWS: [(&str, &str); 2] =
    [(".config/goose", "AppData/Block/goose/config"), (".local/share/goose", "AppData/Block/goose/data")];

/// Where no plugin can be isolated, one that is installed has to be trusted.
pub const MUST_TRUST: bool = cfg!(windows);

/// The flag that installs a plugin without a question.
pub const ACCEPT: &str = if MUST_TRUST { "--trust" } else { "--yes" };

/// The status of a run that a test has killed.
pub const KILLED: Option<i32> = if cfg!(unix) { None } else { Some(1) };

/// The flags of `plugin install` for each place where a plugin can run: in the host's process, and isolated.
pub const PLACEMENTS: &[&[&str]] = if cfg!(unix) { &[&["--trust"], &[]] } else { &[&["--trust"]] };

/// The arguments for `plugin`, with `--trust` where that is a must.
pub fn plugin_command<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let mut words = vec!["plugin"];
    words.extend(args);
    if MUST_TRUST && args.first() == Some(&"install") && !args.contains(&"--trust") {
        words.push("--trust");
    }
    words
}

#[track_caller]
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) {
    files::symlink(target.as_ref(), link.as_ref()).unwrap();
    assert!(link.as_ref().is_symlink(), "this system makes no symbolic links");
}

#[track_caller]
pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    files::set_mode(path.as_ref(), mode).unwrap();
}

/// On Windows, which has no such bits, the file only has to be there.
#[track_caller]
pub fn assert_mode(path: impl AsRef<Path>, mode: u32) {
    let found = files::mode(&path.as_ref().metadata().unwrap()) & 0o777;
    assert!(found == mode || cfg!(windows), "{} has the mode {found:o}", path.as_ref().display());
}

/// Lets a script be started by its name. Windows reads no `#!`, so there a batch file beside it names the interpreter.
#[track_caller]
pub fn make_executable(script: impl AsRef<Path>) {
    let script = script.as_ref();
    set_mode(script, 0o755);
    if cfg!(windows) {
        let text = std::fs::read_to_string(script).unwrap();
        let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or("sh");
        let interpreter = first_line.rsplit(['/', ' ']).next().unwrap();
        let found = brant_system::process::command(interpreter);
        let line = format!("@\"{}\" \"{}\" %*\r\n", found.get_program().display(), script.display());
        std::fs::write(script.with_added_extension("cmd"), line).unwrap();
    }
}

/// Whether the process is there whose id a script has written down.
pub fn is_running(id: &str) -> bool {
    let id: u32 = id.trim().parse().unwrap();
    Command::new("sh").args(["-c", &format!("kill -0 {id}")]).output().unwrap().status.success()
}

/// A figure of memory in the text of `/proc/ID/status`. A process that has ended has none.
#[cfg(target_os = "linux")]
pub fn kilobytes_in(status: &str, field: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(field)?.trim_end_matches("kB").trim().parse().ok())
}

/// On Windows, `text` with slashes for its backslashes, also for those that are escaped.
pub fn with_slashes(text: &str) -> String {
    if cfg!(windows) { text.replace(r"\\", "/").replace('\\', "/") } else { text.into() }
}

/// On Windows, a message with Unix's separators, its folders for goose, and its words for a missing file.
pub fn as_on_unix(message: &str) -> String {
    if !cfg!(windows) {
        return message.into();
    }
    let words = |code| std::io::Error::from_raw_os_error(code).to_string();
    let missing = "No such file or directory (os error 2)";
    let message = with_slashes(message).replace(&words(2), missing).replace(&words(3), missing);
    GOOSE_ON_WINDOWS.iter().fold(message, |message, (on_unix, on_windows)| message.replace(on_windows, on_unix))
}

/// A path with the system's own separators, as the program reports it.
pub fn native(path: impl AsRef<Path>) -> PathBuf {
    path.as_ref().components().collect()
}
