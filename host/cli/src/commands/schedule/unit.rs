//! The user's service that keeps the daemon running: a systemd unit, or a launchd agent.

use std::env;
use std::path::PathBuf;

use brant_base::files;
use brant_context::App;
use brant_sdk::{Error, Result};

use crate::{commands, out};

pub fn install(app: &App) -> Result<()> {
    let name = format!("{}-scheduler", app.brand.name);
    let program = commands::program(app)?;
    // Where to find programs and the user's files, and no key.
    let kept = ["PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"].map(String::from);
    let kept = kept.into_iter().chain([app.brand.variable("PATH_ROOT")]);
    let variables: Vec<_> = kept.filter_map(|name| Some((env::var(&name).ok()?, name))).collect();
    let (path, text, start) = if cfg!(target_os = "macos") {
        let path = app.paths.home.join(format!("Library/LaunchAgents/{name}.plist"));
        let start = format!("launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/{name}.plist");
        (path, launchd(&name, &program, &variables), start)
    } else if cfg!(unix) {
        let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let path =
            config.unwrap_or_else(|| app.paths.home.join(".config")).join(format!("systemd/user/{name}.service"));
        (path, systemd(&name, &program, &variables), format!("systemctl --user enable --now {name}"))
    } else {
        return Err(Error::other(format_args!(
            "have Task Scheduler start `{program} schedule daemon` when you log on"
        )));
    };
    files::write_atomic(&path, text)?;
    out::line(format_args!("Wrote {}\nStart it with: {start}", path.display()))?;
    out::line(format_args!("It sees no key that your shell exports; store those with `{} secret set`.", app.brand.name))
}

fn systemd(name: &str, program: &str, variables: &[(String, String)]) -> String {
    let quote = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('%', "%%"))
    };
    let line = |(value, name): &(String, String)| format!("Environment={}\n", quote(&format!("{name}={value}")));
    let variables: String = variables.iter().map(line).collect();
    let program = quote(program);
    format!(
        "[Unit]\nDescription={name}\n\n[Service]\nExecStart={program} schedule daemon\n{variables}\
         SuccessExitStatus=143\nRestart=on-failure\nRestartSec=10\nKillMode=mixed\n\n[Install]\nWantedBy=default.target\n"
    )
}

fn launchd(name: &str, program: &str, variables: &[(String, String)]) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let variables: String =
        variables.iter().map(|(value, name)| format!("<key>{name}</key>{}", string(value))).collect();
    let name = string(name);
    let arguments = [program, "schedule", "daemon"].map(string).concat();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key>{name}\n\
         <key>ProgramArguments</key><array>{arguments}</array>\n<key>EnvironmentVariables</key><dict>{variables}</dict>\n\
         <key>KeepAlive</key><true/>\n</dict></plist>\n"
    )
}
