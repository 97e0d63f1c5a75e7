//! The many ways to write one path on Windows and macOS, brought to one.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use brant_sdk::path::RealPath;
use brant_shell::of_git_bash;

/// macOS shows the user's volume here as well as at the top.
const DATA_VOLUME: &str = "/System/Volumes/Data";

/// `path` as rules compare it, by its text alone.
pub fn plain(path: &Path) -> Cow<'_, Path> {
    if cfg!(windows) {
        let computer = std::env::var("COMPUTERNAME").unwrap_or_default();
        let path = of_git_bash(&path.to_string_lossy(), &std::env::temp_dir().to_string_lossy());
        Cow::Owned(without_endings(&with_plain_start(&path, &computer)).into())
    } else {
        Cow::Borrowed(path)
    }
}

/// The same for a pattern, whose names may end in anything.
pub fn plain_pattern(pattern: &str) -> String {
    if cfg!(windows) { with_plain_start(pattern, "") } else { pattern.into() }
}

/// `path` with the names that the disk has for the part of it that exists. They may differ in letter case or accents,
/// and on Windows be the long ones for `PROGRA~1`, or on the drive that `subst` stands for.
pub fn as_stored(path: PathBuf) -> PathBuf {
    if !cfg!(any(windows, target_os = "macos")) {
        return path;
    }
    let stored = path.ancestors().find_map(|start| {
        let mut stored = plain(&start.real_path().ok()?).into_owned();
        stored.extend(path.strip_prefix(start).ok()?);
        Some(stored.strip_prefix(DATA_VOLUME).map_or_else(|_| stored.clone(), |rest| Path::new("/").join(rest)))
    });
    stored.unwrap_or(path)
}

/// Whether `path` is `folder` or lies beneath it, in any letter case.
pub fn is_beneath(path: &Path, folder: &Path) -> bool {
    let mut names = path.iter();
    folder.iter().all(|wanted| names.next().is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
}

/// With forward slashes, no `\\?\`, and a drive in place of this `computer`'s share for it.
fn with_plain_start(path: &str, computer: &str) -> String {
    let mut path = path.replace('\\', "/");
    if let Some(rest) = ["//?/", "//./", "/??/"].iter().find_map(|prefix| path.strip_prefix(prefix)) {
        path = match rest.split_once('/') {
            Some((first, share)) if first.eq_ignore_ascii_case("UNC") => format!("//{share}"),
            Some((drive, _)) if drive.ends_with(':') => rest.into(),
            // A volume or a device, which only the system can name.
            _ => format!("//./{rest}"),
        };
    }
    let mut parts = path.strip_prefix("//").unwrap_or_default().splitn(3, '/');
    if let (Some(host), Some(share)) = (parts.next(), parts.next())
        && ["localhost", "127.0.0.1", computer].iter().any(|own| host.eq_ignore_ascii_case(own))
        && let Some(drive) = share.strip_suffix('$').filter(|drive| is_drive_letter(drive))
    {
        return format!("{drive}:/{}", parts.next().unwrap_or_default());
    }
    path
}

/// Windows opens `a` for `a.`, for `a ` and for its streams, such as `a::$DATA`.
fn without_endings(path: &str) -> String {
    let has_drive = path.split_once(':').is_some_and(|(drive, _)| is_drive_letter(drive));
    let (drive, rest) = path.split_at(if has_drive { 2 } else { 0 });
    let plain = |name| match str::split(name, ':').next().unwrap_or(name).trim_end_matches(' ') {
        dots @ ("." | "..") => dots,
        name => name.trim_end_matches(['.', ' ']),
    };
    let names = rest.split('/').map(|name| if plain(name).is_empty() && !name.is_empty() { "." } else { plain(name) });
    drive.to_uppercase() + &names.collect::<Vec<_>>().join("/")
}

fn is_drive_letter(text: &str) -> bool {
    matches!(text.as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_windows(path: &str) -> String {
        without_endings(&with_plain_start(&of_git_bash(path, r"C:\Temp"), "DESK"))
    }

    #[test]
    fn one_file_has_one_spelling() {
        for path in [
            r"c:\Temp\.env",
            r"\\?\C:\Temp\.env",
            r"\\.\C:\Temp/.env",
            r"\??\C:\Temp\.env",
            r"\\localhost\c$\Temp\.env",
            r"\\?\UNC\desk\C$\Temp\.env",
            r"C:\Temp.\.env. .",
            r"C:\Temp::$INDEX_ALLOCATION\.env::$DATA",
            r"C:\Temp\.env:stream",
            "/c/Temp/.env",
            "/cygdrive/c/Temp/.env",
            "/tmp/.env",
        ] {
            assert_eq!(on_windows(path), "C:/Temp/.env", "{path}");
        }
    }

    #[test]
    fn other_paths_keep_their_meaning() {
        for (path, plain) in [
            (r"\\?\UNC\server\c$\a", "//server/c$/a"),
            (r"..\a\.\b\", "../a/./b/"),
            (r"\c\a", "/c/a"),
            (r"d:a", "D:a"),
            (r"~\.ssh", "~/.ssh"),
            (":a/b", "./b"),
        ] {
            assert_eq!(on_windows(path), plain);
        }
    }
}
