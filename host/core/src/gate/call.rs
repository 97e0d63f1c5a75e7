//! A call as the rules see it: its commands, and the files that it names. Each is worked out when a rule first asks.

use std::cell::OnceCell;
use std::path::Path;

use super::Subject;
use super::places::Place;
use super::shell::{Command, Kind, Line, SHELLS, Word, among};
use crate::scope::Scope;

/// The most folders that a line is followed into.
const MAX_FOLDERS: usize = 16;
/// The most bytes in their paths together, as every argument is joined to each.
const MAX_FOLDER_BYTES: usize = 4096;

pub struct Call<'a> {
    pub subject: &'a Subject<'a>,
    scope: &'a Scope,
    folder: OnceCell<Place>,
    line: OnceCell<Option<Line>>,
    files: OnceCell<Vec<File>>,
    arguments: OnceCell<Vec<Place>>,
}

pub struct File {
    pub writes: bool,
    /// Whether a redirection opens it, rather than the tool.
    pub is_redirected: bool,
    /// Each place where it may be, as a `cd` may or may not have happened. Empty if its name is not known.
    pub places: Vec<Place>,
    /// Whether it can be nowhere else.
    pub is_certain: bool,
}

impl<'a> Call<'a> {
    pub fn new(subject: &'a Subject<'a>, scope: &'a Scope) -> Self {
        let (folder, line, files, arguments) = Default::default();
        Self { subject, scope, folder, line, files, arguments }
    }

    /// Where relative patterns start, wherever a subagent works.
    pub fn folder(&self) -> &Place {
        self.folder.get_or_init(|| Place::of(&self.scope.root().working_dir))
    }

    pub fn text(&self) -> Option<&str> {
        self.subject.action.preview.command.as_deref()
    }

    pub fn line(&self) -> Option<&Line> {
        let parse = |text: &str| {
            let mut line = Line::parse(text);
            // Only bare words mean the same to every shell.
            line.intricate |= !self.is_posix() && !text.chars().all(|c| c.is_alphanumeric() || " -_./=".contains(c));
            line
        };
        self.line.get_or_init(|| self.text().map(parse)).as_ref()
    }

    /// Whether the session's shell has the grammar that we read.
    fn is_posix(&self) -> bool {
        let is_known =
            |shell: String| Path::new(&shell).file_stem().is_some_and(|it| among(SHELLS, &it.to_string_lossy()));
        self.scope.settings.text("SHELL").map_or(cfg!(unix), is_known)
    }

    pub fn commands(&self) -> Vec<&Command> {
        self.line().map(Line::all_commands).unwrap_or_default()
    }

    pub fn files(&self) -> &[File] {
        self.files.get_or_init(|| {
            let preview = &self.subject.action.preview;
            let own = preview.reads.iter().map(|path| (false, path)).chain(preview.writes.iter().map(|it| (true, it)));
            let own = own.map(|(writes, path)| File {
                writes,
                is_redirected: false,
                places: vec![Place::of(&self.scope.working_dir.join(path))],
                is_certain: true,
            });
            let (folders, is_lost) = self.folders();
            let redirected = self.line().into_iter().flat_map(|line| &line.redirections).map(|redirection| {
                let target = &redirection.target;
                let places = if target.is_plain() { places(&folders, &target.text) } else { Vec::new() };
                let is_certain = target.is_plain() && (!is_lost || Path::new(&target.text).is_absolute());
                File { writes: redirection.writes, is_redirected: true, places, is_certain }
            });
            own.chain(redirected).collect()
        })
    }

    /// Each argument of each command, taken for a path.
    pub fn arguments(&self) -> &[Place] {
        self.arguments.get_or_init(|| {
            let (folders, _) = self.folders();
            let commands = self.commands().into_iter();
            let opening = commands.filter(|it| it.inner.is_empty() && !matches!(it.program(), Some("echo" | "printf")));
            let as_path = |word: &Word| match word.text.strip_prefix("$HOME").or(word.text.strip_prefix("${HOME}")) {
                Some(rest) if word.kind > Kind::FileNames => format!("~{rest}"),
                _ if word.is_option() => word.text.split_once('=').unwrap_or_default().1.into(),
                _ => word.text.clone(),
            };
            let paths = opening.flat_map(Command::arguments).map(as_path).filter(|path| !path.is_empty());
            paths.flat_map(|path| places(&folders, &path)).collect()
        })
    }

    /// The folders that the line may work in, and whether there may be others.
    fn folders(&self) -> (Vec<Place>, bool) {
        let (mut folders, mut is_lost) =
            (vec![Place::of(&self.scope.working_dir)], self.line().is_some_and(|it| it.wanders));
        for command in self.commands().into_iter().filter(|it| matches!(it.program(), Some("cd" | "pushd"))) {
            match command.arguments().iter().find(|word| !word.is_option()) {
                Some(target) if target.is_plain() && has_room(&folders, &target.text) => {
                    // In a loop, `cd ..` goes on climbing.
                    is_lost |= target.text.contains("..");
                    folders.extend(places(&folders, &target.text).into_iter().map(|place| Place::of(&place.written)));
                }
                _ => is_lost = true,
            }
        }
        (folders, is_lost)
    }
}

fn has_room(folders: &[Place], target: &str) -> bool {
    let bytes: usize = folders.iter().map(|folder| folder.written.as_os_str().len() + target.len()).sum();
    folders.len() < MAX_FOLDERS && bytes <= MAX_FOLDER_BYTES
}

fn places(folders: &[Place], path: &str) -> Vec<Place> {
    let folders = if path.starts_with(['/', '~']) { &folders[..1] } else { folders };
    folders.iter().map(|folder| folder.join(Path::new(path))).collect()
}
