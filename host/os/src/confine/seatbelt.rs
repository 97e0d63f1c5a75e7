//! The sandbox on macOS: each program is started by `sandbox-exec`. It has never been run on a Mac.
#![cfg_attr(
    not(target_os = "macos"),
    allow(dead_code, reason = "elsewhere it is only compiled, and its profile tested")
)]

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use brant_base::sync::lock;
use brant_sdk::{Context, Error, Result};
use rustix::process::Pid;

use super::layers::{Access, Layer};
use crate::spawn::{Plan, spawn};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Of two rules that match, the later counts.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx") (subpath "/dev/fd"))
"#;
const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.SystemConfiguration.configd" "com.apple.networkd" "com.apple.trustd.agent"))
"#;

#[derive(Debug)]
pub struct Cell {
    network: bool,
    /// The arguments of `sandbox-exec` that come before the program.
    args: Mutex<Vec<String>>,
}

impl Cell {
    pub fn open(_executable: &Path, layers: &[Layer], network: bool) -> Result<Self> {
        let args = arguments(layers, network);
        let trial = Command::new(PROGRAM).args(&args).arg("/usr/bin/true").stdin(Stdio::null()).output();
        match trial.context(PROGRAM)? {
            trial if trial.status.success() => Ok(Self { network, args: Mutex::new(args) }),
            trial => Err(Error::denied(String::from_utf8_lossy(&trial.stderr).trim())),
        }
    }

    pub fn update(&self, layers: &[Layer]) -> Result<()> {
        *lock(&self.args) = arguments(layers, self.network);
        Ok(())
    }

    pub(crate) fn start(&self, plan: Plan<'_>) -> io::Result<Pid> {
        let args = [&lock(&self.args)[..], &[plan.program.to_string_lossy().into()], plan.args].concat();
        spawn(Plan { program: PROGRAM.into(), args: &args, ..plan })
    }

    pub fn close(&self) {}
}

/// Paths go in as parameters, so that no name can be read as a rule.
fn arguments(layers: &[Layer], network: bool) -> Vec<String> {
    let mut profile = format!("{BASE}{}", if network { NETWORK } else { "" });
    let mut args = Vec::new();
    for (index, Layer { path, access }) in layers.iter().enumerate() {
        args.push(format!("-DP{index}={}", path.display()));
        let itself = format!("(literal (param \"P{index}\"))");
        let all = format!("(subpath (param \"P{index}\"))");
        profile += &match access {
            Access::Write => format!("(allow file-read* file-write* {all})\n(deny file-write-unlink {itself})\n"),
            Access::Shown => format!("(allow file-read* {all})\n(deny file-write* {all})\n"),
            Access::Read | Access::Vacant => format!("(deny file-write* {all})\n"),
            Access::Hidden => format!("(deny file-read-data file-write* {all})\n"),
            Access::Pinned => format!("(deny file-write-unlink {itself})\n"),
        };
    }
    args.extend(["-p".into(), profile, "--".into()]);
    args
}

#[test]
fn a_path_stays_out_of_the_profile() {
    let layer = |path: &str, access| Layer { path: path.into(), access };
    let args = arguments(&[layer("/a\") (allow default", Access::Write), layer("/a/keys", Access::Hidden)], false);
    assert_eq!(args[..3], ["-DP0=/a\") (allow default", "-DP1=/a/keys", "-p"]);
    assert!(!args[3].contains("allow default") && !args[3].contains("network"));
    assert!(args[3].ends_with("(deny file-read-data file-write* (subpath (param \"P1\")))\n"));
}
