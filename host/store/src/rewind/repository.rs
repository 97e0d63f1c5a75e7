//! Version control's own files. Half of them would be worse than all or none, and a commit is not rewound.

use std::path::{Path, PathBuf};

use brant_config::paths::repository_root;

pub const FOLDERS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// The folder of version control that `path` is, or lies in.
pub fn folder_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))
}

/// Where git's `HEAD` was at one moment.
pub struct Head {
    git: PathBuf,
    text: Vec<u8>,
    log_bytes: usize,
}

impl Head {
    pub fn of(folder: &Path) -> Option<Self> {
        let git = repository_root(folder)?.join(".git");
        // In a worktree or a submodule, `.git` is a file that names the folder.
        let named =
            read(&git).and_then(|text| Some(String::from_utf8(text).ok()?.strip_prefix("gitdir:")?.trim().to_owned()));
        let git = named.map_or(git.clone(), |named| git.with_file_name("").join(named));
        let log_bytes = git.join("logs/HEAD").metadata().map_or(0, |log| log.len() as usize);
        Some(Self { text: read(&git.join("HEAD"))?, log_bytes, git })
    }

    /// Whether a checkout has since brought another commit's files. A new branch brings none, and nor does a commit.
    pub fn has_switched(&self) -> bool {
        if read(&self.git.join("HEAD")).is_none_or(|text| text == self.text) {
            return false;
        }
        let log = read(&self.git.join("logs/HEAD")).unwrap_or_default();
        let news = String::from_utf8_lossy(log.get(self.log_bytes..).unwrap_or_default());
        // Each line is the old commit, the new one, who and when, and after a tab what was done.
        let is_switch = |line: &str| {
            let mut commits = line.split(' ');
            line.contains("\tcheckout: ") && commits.next() != commits.next()
        };
        news.is_empty() || news.lines().any(is_switch)
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok()).flatten()
}
