//! Starting a Chromium that has a profile of its own, listens on no port, and contacts nobody by itself.

use std::path::Path;

use brant_sdk::process::{Child, STDERR, Spawn};
use brant_sdk::{Call, Error, ErrorKind, Result};

/// The descriptors of `--remote-debugging-pipe`.
pub const COMMANDS: u32 = 3;
pub const REPLIES: u32 = 4;

const PROGRAMS: &[&str] = if cfg!(target_os = "macos") {
    &[
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    ]
} else if cfg!(windows) {
    &[
        r"Google\Chrome\Application\chrome.exe",
        r"Chromium\Application\chrome.exe",
        r"Microsoft\Edge\Application\msedge.exe",
    ]
} else {
    &["google-chrome", "chromium", "chromium-browser", "microsoft-edge"]
};
/// On Windows, those paths start at a folder that one of these names.
const WINDOWS_FOLDERS: [&str; 3] = ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"];

const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--no-pings",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,Translate",
    // These services have no switch, so they are given a port that Chromium refuses to connect to.
    "--gaia-url=http://127.0.0.1:1",
    "--gcm-checkin-url=http://127.0.0.1:1",
    "--component-updater=url-source=http://127.0.0.1:1",
    // Or it would ask to unlock the user's keyring.
    "--password-store=basic",
    "--use-mock-keychain",
];

pub fn start(profile: &Path, call: &Call) -> Result<Child> {
    let mut flags: Vec<String> = FLAGS.iter().map(|flag| (*flag).into()).collect();
    flags.push(format!("--user-data-dir={}", profile.display()));
    if cfg!(windows) {
        flags.push(format!("--remote-debugging-io-pipes={{handle:{COMMANDS}}},{{handle:{REPLIES}}}"));
    }
    if call.flag("CHROME_VISIBLE")? != Some(true) {
        flags.push("--headless".into());
    }
    // Chromium will not start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.metadata()?) == 0 {
        flags.push("--no-sandbox".into());
    }
    let start = |program: &str| {
        // Its sockets and shared memory then go with the profile, even after a kill.
        let spawn = Spawn::new(program).args(&flags).env("TMPDIR", profile.to_string_lossy());
        spawn.input(COMMANDS).output(REPLIES).output(STDERR).start(call)
    };
    if let Some(chosen) = call.setting("CHROME_PATH")?.filter(|path| !path.is_empty()) {
        return start(&chosen);
    }
    let is_missing = |started: &Result<Child>| started.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound);
    programs().iter().map(|program| start(program)).find(|started| !is_missing(started)).unwrap_or_else(|| {
        Err(Error::not_found("no browser was found; install Chromium, Chrome or Edge, or set CHROME_PATH"))
    })
}

fn programs() -> Vec<String> {
    if !cfg!(windows) {
        return PROGRAMS.iter().map(|program| (*program).into()).collect();
    }
    let folders: Vec<_> = WINDOWS_FOLDERS.iter().filter_map(|name| std::env::var(name).ok()).collect();
    let paths = PROGRAMS.iter().flat_map(|program| folders.iter().map(move |folder| format!(r"{folder}\{program}")));
    paths.filter(|path| Path::new(path).is_file()).collect()
}
