//! A call as the rules see it: its commands, and the files that it names. Each is worked out when a rule first asks.

use std::cell::OnceCell;
use std::path::Path;

use brant_shell::{Dialect, Shell};

use crate::footprint::{Access, Footprint};
use crate::places::{Listing, Place};
use crate::shell::{Command, Line};
use crate::{Gate, Subject, walk};

/// Limit: folders that the `cd`s of a shell line are followed into. Past it: its relative paths count as unknown.
const MAX_FOLDERS: usize = 16;
/// Limit: the paths of a shell line's `cd`s together, in bytes. Past it: its relative paths count as unknown.
/// Every argument is joined to each.
const MAX_FOLDER_BYTES: usize = 4096;

pub struct Call<'a> {
    pub subject: &'a Subject<'a>,
    pub gate: &'a Gate,
    folder: OnceCell<Place>,
    line: OnceCell<Option<Line>>,
    files: OnceCell<Vec<File>>,
    footprint: OnceCell<Footprint>,
    read_beneath: OnceCell<Listing>,
    changed_beneath: OnceCell<Listing>,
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
    pub fn new(subject: &'a Subject<'a>, gate: &'a Gate) -> Self {
        let folder = Default::default();
        let line = Default::default();
        let files = Default::default();
        let footprint = Default::default();
        let read_beneath = Default::default();
        let changed_beneath = Default::default();
        Self { subject, gate, folder, line, files, footprint, read_beneath, changed_beneath }
    }

    /// Where relative patterns start, wherever a subagent works.
    pub fn folder(&self) -> &Place {
        self.folder.get_or_init(|| Place::of(&self.gate.shared.project))
    }

    pub fn text(&self) -> Option<&str> {
        self.subject.action.preview.command.as_deref()
    }

    pub fn line(&self) -> Option<&Line> {
        let parse = |text: &str| {
            let shells = self.shells();
            let mut line = Line::parse(text, &shells);
            // Only bare words mean the same to every shell.
            let is_bare = text.chars().all(|c| c.is_alphanumeric() || " -_./=".contains(c));
            line.intricate |= shells.iter().any(|shell| shell.dialect == Dialect::Other) && !is_bare;
            if self.subject.action.preview.is_typed {
                line.intricate = true;
                line.wanders = true;
            }
            line
        };
        self.line.get_or_init(|| self.text().map(parse)).as_ref()
    }

    /// Those that its line may be meant for.
    fn shells(&self) -> Vec<Shell> {
        let named = &self.subject.action.preview.shell;
        if !named.is_empty() {
            return vec![Shell::exactly(named)];
        }
        let own = Shell::for_commands(self.gate.shared.shell.as_deref());
        match own.dialect {
            Dialect::Posix | Dialect::Other => vec![own],
            Dialect::PowerShell | Dialect::Cmd => vec![own, Shell::exactly("bash")],
        }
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
                places: vec![Place::of(&self.gate.working_dir.join(path))],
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

    pub fn footprint(&self) -> &Footprint {
        self.footprint.get_or_init(|| Footprint::of(self.gate, &self.subject.action.preview, self.line()))
    }

    /// The files in the folders that its commands read through, as `grep -r` does.
    pub fn read_beneath(&self) -> &Listing {
        self.read_beneath.get_or_init(|| self.beneath(|access| access <= Access::Shows))
    }

    /// The files in the folders that its commands change or remove whole.
    pub fn changed_beneath(&self) -> &Listing {
        self.changed_beneath.get_or_init(|| self.beneath(|access| access >= Access::Changes))
    }

    fn beneath(&self, counts: impl Fn(Access) -> bool) -> Listing {
        let mut listing = Listing::default();
        for target in self.footprint().targets.iter().filter(|it| counts(it.access) && !it.is_incidental) {
            if let Some(filter) = &target.beneath
                && target.path.symlink_metadata().is_ok_and(|it| it.is_dir())
            {
                listing.extend(walk::beneath(&target.path, filter));
            }
        }
        listing
    }

    /// Whether it is a command line that may run something in a folder outside the project.
    pub fn may_work_outside_project(&self) -> bool {
        if self.text().is_none() {
            return false;
        }
        let project = self.gate.app.paths.project(&self.folder().real);
        let (folders, is_lost) = self.folders();
        is_lost || folders.iter().any(|folder| !folder.real.starts_with(project))
    }

    /// The folders that the line may work in, and whether there may be others.
    fn folders(&self) -> (Vec<Place>, bool) {
        let mut folders = vec![Place::of(&self.gate.working_dir)];
        let mut is_lost = self.line().is_some_and(|it| it.wanders);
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
