//! Finding the shells that are installed.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Dialect;

/// Where Git for Windows is usually installed: a variable, and a folder beneath what it names.
const GIT_FOLDERS: [(&str, &str); 5] = [
    ("ProgramFiles", "Git"),
    ("ProgramW6432", "Git"),
    ("ProgramFiles(x86)", "Git"),
    ("LOCALAPPDATA", "Programs/Git"),
    ("USERPROFILE", "scoop/apps/git/current"),
];
/// The folders within it that have a `bin/git.exe` of their own.
const GIT_SUBSYSTEMS: [&str; 5] = ["clangarm64", "mingw32", "mingw64", "ucrt64", "usr"];
/// A `bash.exe` in one of these starts WSL, which is another machine with other paths.
const WSL_FOLDERS: [&str; 3] = ["system32", "sysnative", "windowsapps"];
/// Named where there is no bash, so that the error says what is missing and WSL's is not found.
const USUAL_GIT_BASH: &str = r"C:\Program Files\Git\bin\bash.exe";

pub struct Installed<'a> {
    is_windows: bool,
    variable: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Installed<'_> {
    pub fn here() -> Self {
        Self { is_windows: cfg!(windows), variable: &|name| env::var_os(name) }
    }

    pub fn for_commands(&self, chosen: Option<&str>) -> String {
        match chosen.filter(|chosen| !chosen.is_empty()) {
            Some(name) if self.is_windows && matches!(name.to_lowercase().trim_end_matches(".exe"), "bash" | "sh") => {
                self.posix_shell_of_windows().unwrap_or_else(|| USUAL_GIT_BASH.into())
            }
            Some(program) => program.into(),
            None if self.is_windows => self.git_bash().unwrap_or_else(|| self.powershell()),
            None => "bash".into(),
        }
    }

    pub fn for_scripts(&self, chosen: Option<&str>) -> String {
        let other = chosen.filter(|chosen| matches!(Dialect::of(chosen), Dialect::PowerShell | Dialect::Cmd));
        if self.is_windows {
            let chosen = chosen.filter(|chosen| Dialect::of(chosen) == Dialect::Posix).or(other);
            return self.posix_shell_of_windows().unwrap_or_else(|| self.for_commands(chosen));
        }
        match other {
            Some(other) if (self.variable)("PATH").is_some() && self.in_path("sh").is_none() => other.into(),
            _ => "sh".into(),
        }
    }

    /// Version 7 if it is there, as only that knows `&&`.
    pub fn powershell(&self) -> String {
        if self.is_windows && self.in_path("pwsh.exe").is_none() { "powershell".into() } else { "pwsh".into() }
    }

    fn posix_shell_of_windows(&self) -> Option<String> {
        self.git_bash().or_else(|| self.in_path("bash.exe")).or_else(|| self.in_path("sh.exe"))
    }

    /// The one in `bin`, which puts Git's other programs on the `PATH` as the one in `usr/bin` does not.
    fn git_bash(&self) -> Option<String> {
        let with_git = self.path().into_iter().filter(|folder| folder.join("git.exe").is_file());
        let usual = GIT_FOLDERS.iter().filter_map(|(name, folder)| {
            let base = PathBuf::from((self.variable)(name)?);
            Some(folder.split('/').fold(base, |path, part| path.join(part)))
        });
        let roots = with_git.filter_map(|folder| git_root(&folder).map(PathBuf::from)).chain(usual);
        first_file(roots.map(|root| root.join("bin").join("bash.exe")))
    }

    fn in_path(&self, file: &str) -> Option<String> {
        let folders = self.path().into_iter().filter(|folder| !is_named(folder, &WSL_FOLDERS));
        first_file(folders.map(|folder| folder.join(file)))
    }

    /// A relative folder would let a project bring its own shell.
    fn path(&self) -> Vec<PathBuf> {
        env::split_paths(&(self.variable)("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
    }
}

/// The top folder of Git for Windows, if `folder` is one of those in which it has a `git.exe`.
fn git_root(folder: &Path) -> Option<&Path> {
    let parent = folder.parent().filter(|_| is_named(folder, &["bin", "cmd"]))?;
    if is_named(parent, &GIT_SUBSYSTEMS) { parent.parent() } else { Some(parent) }
}

fn is_named(folder: &Path, names: &[&str]) -> bool {
    folder.file_name().is_some_and(|own| names.iter().any(|name| own.eq_ignore_ascii_case(name)))
}

fn first_file(mut paths: impl Iterator<Item = PathBuf>) -> Option<String> {
    paths.find(|path| path.is_file())?.into_os_string().into_string().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The shells for commands and for scripts on a Windows with these files, and these folders on its `PATH`.
    fn shells(files: &str, path: &str, chosen: Option<&str>) -> String {
        let disk = tempfile::tempdir().unwrap();
        for file in files.split_whitespace().map(|file| disk.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let variable = |name: &str| match name {
            "PATH" => env::join_paths(path.split(' ').map(|folder| disk.path().join(folder))).ok(),
            "ProgramFiles" => Some(disk.path().join("Programs").into()),
            _ => None,
        };
        let installed = Installed { is_windows: true, variable: &variable };
        let both = format!("{} {}", installed.for_commands(chosen), installed.for_scripts(chosen));
        both.replace(disk.path().to_str().unwrap(), "").replace('\\', "/")
    }

    #[test]
    fn gits_bash_is_found_beside_git_or_in_its_usual_folder() {
        let files = "G/cmd/git.exe G/mingw64/bin/git.exe G/bin/bash.exe System32/bash.exe Programs/Git/bin/bash.exe";
        for path in ["System32 G/cmd", "G/mingw64/bin"] {
            assert_eq!(shells(files, path, None), "/G/bin/bash.exe /G/bin/bash.exe");
        }
        assert_eq!(shells(files, "System32", Some("bash")), "/Programs/Git/bin/bash.exe /Programs/Git/bin/bash.exe");
        assert_eq!(shells(files, "G/cmd", Some("pwsh")), "pwsh /G/bin/bash.exe");
    }

    #[test]
    fn without_it_there_is_powershell_and_never_wsl() {
        let files = "System32/bash.exe WindowsApps/bash.exe tools/git.exe bin/bash.exe 7/pwsh.exe msys/sh.exe";
        assert_eq!(shells(files, "System32 WindowsApps tools", None), "powershell powershell");
        assert_eq!(shells(files, "System32 7", None), "pwsh pwsh");
        assert_eq!(shells(files, "System32", Some("cmd")), "cmd cmd");
        assert_eq!(shells(files, "System32", Some("nu")), "nu powershell");
        assert_eq!(shells(files, "System32 msys", None), "powershell /msys/sh.exe");
        assert!(shells(files, "System32", Some("bash")).starts_with("C:/Program Files/Git/bin/bash.exe"));
    }
}
