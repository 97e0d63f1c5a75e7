//! Hint files such as `AGENTS.md`: the user's, the project's, and those of subfolders once a tool touches them.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use brant_config::claude_code;
use brant_config::paths::repository_root;
use brant_sdk::Result;
use brant_sdk::path::RealPath;
use ignore::gitignore::Gitignore;

use crate::Scope;

/// Limit: a hint file with all that it includes, in bytes. Past it: cut, with a warning.
const MAX_BYTES: usize = 128 << 10;
/// Limit: nesting of `@path` includes in a hint file, in levels. Past it: left out.
const MAX_DEPTH: usize = 3;

pub struct Hints {
    names: Vec<String>,
    /// Whether `CLAUDE.md` stands in for a missing `AGENTS.md`.
    reads_claude_code: bool,
    /// The git root, or else the working folder. A project's hints reach nothing outside it.
    root: PathBuf,
    /// The subfolders whose hints the model has had.
    visited: HashSet<PathBuf>,
    /// The hints that go in the system prompt.
    pub text: String,
    /// The files that have been read, without those that they include.
    pub files: Vec<PathBuf>,
}

impl Hints {
    pub fn load(scope: &Scope) -> Result<Self> {
        let paths = &scope.app.paths;
        let working_dir = scope.working_dir.as_path();
        let goose_hints = scope.app.brand.reads_goose.then_some(brant_config::goose::HINTS_FILE);
        let usual = || goose_hints.into_iter().chain(["AGENTS.md"]).map(String::from).collect();
        let root = repository_root(working_dir).unwrap_or(working_dir);
        let chosen: Option<Vec<String>> = scope.settings.get("CONTEXT_FILE_NAMES")?;
        let reads_claude_code =
            chosen.is_none() && scope.app.brand.reads_claude_code && scope.settings.flag("READ_CLAUDE_CODE")?;
        let mut hints = Self {
            names: chosen.unwrap_or_else(usual),
            reads_claude_code,
            root: root.into(),
            visited: HashSet::new(),
            text: String::new(),
            files: Vec::new(),
        };

        let mut text = String::new();
        for folder in paths.all_folders().rev().map(|folders| &folders.config).chain([&paths.agents]) {
            text += &hints.read_files(scope, folder, &hints.names.clone(), None);
        }
        if reads_claude_code && !hints.files.iter().any(|file| file.ends_with("AGENTS.md")) {
            text += &hints.read_files(scope, &paths.home.join(claude_code::FOLDER), &["CLAUDE.md".into()], None);
        }
        let project: Vec<_> = working_dir.ancestors().take_while(|folder| folder.starts_with(root)).collect();
        for folder in project.into_iter().rev() {
            text += &hints.of_project_folder(scope, folder);
        }
        hints.text = text;
        Ok(hints)
    }

    /// The hints, not yet given, of the subfolders that hold `paths`.
    pub fn for_paths(&mut self, scope: &Scope, paths: &[PathBuf]) -> Option<String> {
        let mut text = String::new();
        for path in paths {
            let below = |folder: &&Path| folder.starts_with(&scope.working_dir) && *folder != scope.working_dir;
            let existing = path.ancestors().find_map(|path| path.real_path().ok()).unwrap_or_default();
            let folders: Vec<_> = existing.ancestors().take_while(below).filter(|path| path.is_dir()).collect();
            for folder in folders.into_iter().rev() {
                if self.visited.insert(folder.into()) {
                    text += &self.of_project_folder(scope, folder);
                }
            }
        }
        (!text.is_empty()).then(|| text.trim_start().to_owned())
    }

    /// The model has forgotten the subfolders' hints, so they are given again when needed.
    pub fn forget_subfolders(&mut self) {
        self.visited.clear();
    }

    fn of_project_folder(&mut self, scope: &Scope, folder: &Path) -> String {
        let mut names = self.names.clone();
        if self.reads_claude_code && !folder.join("AGENTS.md").is_file() {
            names.extend(claude_code::HINTS_FILES.map(String::from));
        }
        self.read_files(scope, folder, &names, Some(&self.root.clone()))
    }

    /// `project` is the folder that a project's files must stay in. The user's own may be links to anywhere.
    fn read_files(&mut self, scope: &Scope, folder: &Path, names: &[String], project: Option<&Path>) -> String {
        let mut text = String::new();
        let mut seen = HashSet::new();
        for shown in names.iter().map(|name| folder.join(name)) {
            let Some(path) = shown.real_path().ok().filter(|path| path.is_file()) else { continue };
            if project.is_some_and(|root| !path.starts_with(root)) {
                scope.warn(format_args!("{} is not read, as it links to a file outside the project", shown.display()));
                continue;
            }
            if project.is_some() && is_kept_from_model(scope, &path) {
                continue;
            }
            let boundary = project.or(path.parent()).unwrap_or(folder);
            let mut reader = Reader { boundary, guarded_by: project.map(|_| scope), seen: &mut seen, room: MAX_BYTES };
            match reader.read(&path, 0) {
                Ok(body) if body.trim().is_empty() => {}
                Ok(body) => {
                    text += &format!("\n\n# Hints from {}\n{}", shown.display(), body.trim());
                    if !self.files.contains(&shown) {
                        self.files.push(shown.clone());
                    }
                }
                Err(error) => scope.warn(format_args!("cannot read {}: {error}", shown.display())),
            }
            if reader.room == 0 {
                scope.warn(format_args!("only the first {} KB of {} are used", MAX_BYTES >> 10, shown.display()));
            }
        }
        scope.app.secrets.redact(&text).into_owned()
    }
}

fn is_kept_from_model(scope: &Scope, path: &Path) -> bool {
    scope.sandbox().is_some_and(|sandbox| sandbox.hides(path)) || !scope.gate.withheld(None, &[path.into()]).is_empty()
}

/// Reads one hint file and the files that it names as `@path`.
struct Reader<'a> {
    boundary: &'a Path,
    /// Tools can write a project's hints, which must not bring them what is hidden or banned.
    guarded_by: Option<&'a Scope>,
    seen: &'a mut HashSet<PathBuf>,
    room: usize,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, depth: usize) -> std::io::Result<String> {
        let mut bytes = Vec::new();
        if self.seen.insert(path.into()) {
            std::fs::File::open(path)?.take(self.room as u64).read_to_end(&mut bytes)?;
        }
        self.room -= bytes.len();
        let mut text = brant_sdk::text::decode_start(&bytes).replace("\r\n", "\n");
        let mentions = text.split_whitespace().filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
        let names: Vec<_> = mentions.map(|name| name.trim_end_matches(['.', ',', ';', ':', ')']).to_owned()).collect();
        let names = if depth < MAX_DEPTH { names.as_slice() } else { &[] };
        for name in names {
            let target = path.parent().and_then(|folder| folder.join(name).real_path().ok());
            if let Some(target) = target.filter(|target| self.may_include(target)) {
                self.guarded_by.inspect(|scope| scope.app.secrets.learn_from_file(&target));
                let body = self.read(&target, depth + 1)?;
                if !body.is_empty() {
                    text += &format!("\n\n## {name}\n{}", body.trim());
                }
            }
        }
        Ok(text)
    }

    /// A project must not be able to send the model a file from elsewhere, nor one that git keeps private.
    fn may_include(&self, path: &Path) -> bool {
        let ignored_in = |folder: &Path| {
            path.starts_with(folder.join(".git"))
                || Gitignore::new(folder.join(".gitignore")).0.matched_path_or_any_parents(path, false).is_ignore()
        };
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(self.boundary));
        let is_hidden = || self.guarded_by.is_some_and(|scope| is_kept_from_model(scope, path));
        path.is_file() && path.starts_with(self.boundary) && !is_hidden() && !folders.any(ignored_in)
    }
}
