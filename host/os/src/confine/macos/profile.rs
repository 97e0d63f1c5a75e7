//! The rules for Seatbelt, in its own language. Of two rules that match, the later counts.

use std::path::{Path, PathBuf};

use crate::confine::layers::{Access, Layer};
use crate::confine::{Confinement, Setup, resolve};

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
  "com.apple.SystemConfiguration.configd" "com.apple.networkd"))
"#;
/// Programs have the system check certificates.
const CERTIFICATES: &str = "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n";
const NOT_FOR_PLUGINS: &str = "(deny pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)\n";
/// What any program needs in order to start. The loader reads `/` itself, and `/System/Volumes/Data` has every file.
const SYSTEM: &str = r#"(literal "/") (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random")
  (literal "/dev/urandom") (subpath "/dev/fd") (subpath "/usr") (subpath "/bin") (subpath "/sbin")
  (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Apple")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select") (subpath "/nix/store")"#;

pub struct Profile {
    pub text: String,
    /// Paths go in as parameters, so that no name can be read as a rule.
    pub parameters: Vec<(String, String)>,
}

impl Profile {
    pub fn of_sandbox(setup: &Setup, executable: &Path) -> Self {
        let mut profile = Self::new(setup.network);
        for port in &setup.ports {
            profile.text += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n{CERTIFICATES}");
        }
        for Layer { path, access } in &setup.layers {
            let parameter = profile.parameter(path);
            let itself = format!("(literal {parameter})");
            let all = format!("(subpath {parameter})");
            // A rule for one operation beats any for its family, so reading is always named exactly.
            profile.text += &match access {
                Access::Write => {
                    format!("(allow file-read-data file-write* {all})\n(deny file-write-unlink {itself})\n")
                }
                Access::Shown => format!("(allow file-read-data {all})\n(deny file-write* {all})\n"),
                Access::Read | Access::Vacant => format!("(deny file-write* {all})\n"),
                Access::Hidden => format!("(deny file-read-data file-write* {all})\n"),
                Access::Pinned => format!("(deny file-write-unlink {itself})\n"),
            };
        }
        if let Some(confinement) = &setup.confinement {
            profile.narrow(confinement, executable);
        }
        profile
    }

    pub fn of_plugin(confinement: &Confinement, executable: &Path) -> Self {
        let mut profile = Self::new(confinement.network);
        profile.text += "(allow file-write*)\n";
        profile.narrow(confinement, executable);
        profile
    }

    /// Those of `sandbox-exec` that come before the program.
    pub fn into_arguments(self) -> Vec<String> {
        let parameters = self.parameters.into_iter().map(|(name, value)| format!("-D{name}={value}"));
        parameters.chain(["-p".into(), self.text, "--".into()]).collect()
    }

    fn new(network: bool) -> Self {
        let text = if network { [BASE, NETWORK, CERTIFICATES].concat() } else { BASE.into() };
        Self { text, parameters: Vec::new() }
    }

    /// It only denies, so what was refused before stays refused.
    fn narrow(&mut self, confinement: &Confinement, executable: &Path) {
        self.text += NOT_FOR_PLUGINS;
        if !confinement.network {
            self.text += "(deny network-outbound network-inbound network-bind system-socket)\n";
        }
        let program = self.any_of(&[executable.into()]);
        let readable = self.any_of(&confinement.readable);
        let writable = self.any_of(&confinement.writable);
        self.text +=
            &format!("(deny file-read-data (require-not (require-any {SYSTEM}{program}{readable}{writable})))\n");
        self.text += &format!("(deny file-write* (require-not (require-any (literal \"/dev/null\"){writable})))\n");
        for hidden in confinement.hidden.iter().map(|path| resolve(path)) {
            let grants = confinement.readable.iter().chain(&confinement.writable).map(|path| resolve(path));
            let within: Vec<_> = grants.filter(|path| path.starts_with(&hidden)).chain([executable.into()]).collect();
            let within = self.any_of(&within);
            let all = self.parameter(&hidden);
            self.text += &format!(
                "(deny file-read-data file-write* (require-all (subpath {all}) (require-not (require-any{within}))))\n"
            );
            // Under another name, it would be hidden no longer.
            for folder in hidden.ancestors().skip(1) {
                let folder = self.parameter(folder);
                self.text += &format!("(deny file-write-unlink (literal {folder}))\n");
            }
        }
    }

    fn any_of(&mut self, places: &[PathBuf]) -> String {
        places.iter().map(|place| format!(" (subpath {})", self.parameter(&resolve(place)))).collect()
    }

    fn parameter(&mut self, path: &Path) -> String {
        let name = format!("P{}", self.parameters.len());
        let reference = format!("(param \"{name}\")");
        self.parameters.push((name, path.display().to_string()));
        reference
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_out_of_the_profile() {
        let layer = |path: &str, access| Layer { path: path.into(), access };
        let layers = vec![layer("/a\") (allow default", Access::Write), layer("/a/keys", Access::Hidden)];
        let args = Profile::of_sandbox(&Setup { layers, ..Setup::default() }, "/p".as_ref()).into_arguments();
        assert_eq!(args[..3], ["-DP0=/a\") (allow default", "-DP1=/a/keys", "-p"]);
        assert!(!args[3].contains("allow default") && !args[3].contains("network"));
        assert!(args[3].ends_with("(deny file-read-data file-write* (subpath (param \"P1\")))\n"));
    }

    #[test]
    fn a_plugin_in_the_sandbox_gains_nothing_and_loses_the_listed_ports() {
        let layers = vec![Layer { path: "/a".into(), access: Access::Write }];
        let mut setup = Setup { layers, ports: vec![8080], ..Setup::default() };
        let of_tools = Profile::of_sandbox(&setup, "/p".as_ref()).text;
        assert!(of_tools.contains("(allow network-outbound (remote tcp \"localhost:8080\"))"));

        let confinement =
            Confinement { writable: vec!["/b".into()], hidden: vec!["/b/c".into()], ..Default::default() };
        let alone = Profile::of_plugin(&confinement, "/p".as_ref()).text;
        setup.confinement = Some(confinement);
        let inside = Profile::of_sandbox(&setup, "/p".as_ref()).text;
        let added = inside.strip_prefix(&of_tools).unwrap();
        assert!(!added.contains("(allow") && added.contains("(deny network-outbound"), "{added}");
        for text in [alone, inside] {
            assert_eq!(text.matches('(').count(), text.matches(')').count(), "{text}");
        }
    }
}
