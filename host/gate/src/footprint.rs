//! The paths that a call names, and what it does to each. Bans, checkpoints and the check for stale files go by this.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use crate::expand::Expander;
use crate::places::Place;
use crate::shell::{Command, Filter, Line, Operand, Word, among};
use crate::{Gate, walk};
use brant_config::paths::repository_root;
use brant_sdk::Preview;
use brant_store::rewind::{self, Unseen};

pub use super::shell::Access;

/// The most folders that a line is followed into.
const MAX_FOLDERS: usize = 16;
/// Limit: paths that a shell line names, with globs expanded. Past it: the rest count as unknown.
const MAX_TARGETS: usize = 200_000;
/// Limit: the paths that a shell line names together, in bytes. Past it: the rest count as unknown.
const MAX_PATH_BYTES: usize = 16 << 20;
/// Programs whose output is often the paths for another to work on.
const LISTERS: &str = "fd find grep ls rg";
/// Programs that read all their operands.
const READERS: &str = "cat cp grep mv rsync zip";
const EXCLUSIONS: [&str; 2] = ["--exclude", "--exclude-dir"];

#[derive(Default)]
pub struct Footprint {
    pub targets: Vec<Target>,
    /// Each argument of each command, taken for a path.
    pub arguments: Vec<Argument>,
    pub unseen: Unseen,
    /// It changes a path that is only known at run time.
    pub has_unknown_operand: bool,
    /// PowerShell or cmd reads a file whose name is only known at run time. Their variables are not followed.
    pub reads_unknown: bool,
    /// It runs a program that may bring files in from anywhere, and leave no other copy.
    pub may_move_in: bool,
    /// It throws away work that is not committed.
    pub discards_work: bool,
}

#[derive(Clone)]
pub struct Target {
    pub place: Place,
    /// The file that is acted on: for a removal a link itself, and otherwise what it leads to.
    pub path: PathBuf,
    pub access: Access,
    /// Set if it is a folder with what lies beneath.
    pub beneath: Option<Filter>,
    /// It is only one of the files that a command such as `git clean` may get to.
    pub is_incidental: bool,
}

impl From<&Target> for rewind::Target {
    fn from(target: &Target) -> Self {
        Self {
            written: target.place.written.clone(),
            path: target.path.clone(),
            is_folder: target.beneath.is_some(),
            is_incidental: target.is_incidental,
        }
    }
}

pub struct Argument {
    pub place: Place,
    pub program: String,
    /// Nothing is known of what the program does to it.
    pub may_be_changed: bool,
    /// The program only signs in with it, though it may send its other arguments away.
    pub is_sign_in_key: bool,
}

impl Footprint {
    /// `line` is the preview's command, taken apart.
    pub(super) fn of(gate: &Gate, preview: &Preview, line: Option<&Line>) -> Self {
        let mut footprint = Self::default();
        let start = Place::of(&gate.working_dir);
        for path in &preview.reads {
            footprint.add(&start, path, if preview.excerpts_only { Access::Reads } else { Access::Shows }, None);
        }
        for path in &preview.writes {
            let access = if preview.replaces.contains(path) { Access::Overwrites } else { Access::Changes };
            footprint.add(&start, path, access, None);
        }
        if let (Some(line), Some(text)) = (line, &preview.command) {
            let expander = Expander { line, text };
            let project = &gate.shared.project;
            let mut reader = Reader {
                footprint: &mut footprint,
                expander,
                project,
                folders: vec![start],
                is_lost: line.wanders,
                path_bytes: Cell::new(0),
            };
            reader.line();
        }
        footprint
    }

    pub fn changed(&self) -> impl Iterator<Item = &Target> + Clone {
        self.targets.iter().filter(|target| target.access >= Access::Changes)
    }

    fn add(&mut self, folder: &Place, path: &Path, access: Access, beneath: Option<Filter>) {
        let place = folder.join(path);
        let ends_in_slash = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let path = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if access >= Access::Moves && !ends_in_slash && path != Path::new("~") => {
                folder.join(parent).real.join(name)
            }
            _ => place.real.clone(),
        };
        self.targets.push(Target { place, path, access, beneath, is_incidental: false });
    }
}

/// Goes through a line's commands in order.
struct Reader<'a> {
    footprint: &'a mut Footprint,
    expander: Expander<'a>,
    /// The folder that checkpoints scan.
    project: &'a Path,
    /// Where the command in hand may run, the likeliest first.
    folders: Vec<Place>,
    /// It may run somewhere else too.
    is_lost: bool,
    /// The length of all paths so far.
    path_bytes: Cell<usize>,
}

impl Reader<'_> {
    fn line(&mut self) {
        let line = self.expander.line;
        let mut visited = self.folders.clone();
        if line.unreadable.is_some() {
            self.note(Unseen::Maybe);
            self.footprint.may_move_in = true;
        }
        for command in line.all_commands() {
            let operands = command.operands();
            self.arguments(command, !operands.is_complete);
            if matches!(command.program(), Some("cd" | "pushd" | "popd")) {
                self.change_folder(command);
                visited.extend(self.folders.first().cloned());
                continue;
            }
            if !operands.is_complete {
                self.note(Unseen::Maybe);
                self.footprint.may_move_in |= !matches!(command.program(), Some("tar" | "unzip"));
            }
            for operand in operands.list {
                self.operand(operand);
            }
        }
        for word in &line.mentions {
            self.argument(word, "", false, false);
        }
        if self.footprint.has_unknown_operand {
            self.footprint.may_move_in = true;
            self.suspect_arguments_outside();
        }
        // What goes on into a pipe or a file is not what the model is shown.
        if self.expander.text.contains('|') || line.redirections.iter().any(|redirection| redirection.writes) {
            for target in self.footprint.targets.iter_mut().filter(|target| target.access == Access::Shows) {
                target.access = Access::Reads;
            }
        }
        // Nothing says which command a redirection belongs to.
        visited.truncate(MAX_FOLDERS);
        self.folders = visited;
        for redirection in line.redirections.iter().filter(|redirection| redirection.writes) {
            let access = if redirection.appends { Access::Changes } else { Access::Overwrites };
            for (folder, path) in self.paths(&redirection.target).unwrap_or_default() {
                self.footprint.add(&folder, &path, access, None);
            }
            if self.is_lost || self.paths(&redirection.target).is_none() {
                self.note(Unseen::Maybe);
            }
        }
    }

    /// In `find ~/old | xargs rm`, what is removed lies beneath an argument, where no scan would see it.
    fn suspect_arguments_outside(&mut self) {
        let Footprint { targets, arguments, .. } = self.footprint;
        let listed = arguments.iter().filter(|argument| among(LISTERS, &argument.program));
        for Argument { place, .. } in
            listed.filter(|it| !it.place.real.starts_with(self.project) && it.place.real.exists())
        {
            let beneath = Some(Filter::default());
            targets.push(Target {
                place: place.clone(),
                path: place.real.clone(),
                access: Access::Removes,
                beneath,
                is_incidental: true,
            });
        }
    }

    fn arguments(&mut self, command: &Command, is_unknown: bool) {
        let program = command.program().unwrap_or_default();
        if !command.inner.is_empty() || matches!(program, "echo" | "printf") {
            return;
        }
        let key_options = match program {
            "scp" | "sftp" => "-i",
            "ansible" | "ansible-playbook" => "--key-file --private-key",
            _ => "",
        };
        let mut previous = "";
        let mut is_left_out = false;
        for word in command.arguments() {
            let own_option = if word.is_option() { word.text.split_once('=').map(|(name, _)| name) } else { None };
            let is_sign_in_key = among(key_options, own_option.unwrap_or(previous));
            previous = &word.text;
            // Naming a file to `--exclude` is how a ban on it is obeyed.
            let follows_exclusion = std::mem::replace(&mut is_left_out, EXCLUSIONS.contains(&word.text.as_str()));
            if follows_exclusion || word.text.split_once('=').is_some_and(|(name, _)| EXCLUSIONS.contains(&name)) {
                continue;
            }
            // As in `--file=x`, `if=x` and curl's `@x`.
            let is_keyed = word.is_option() || program == "dd";
            let text = if is_keyed { word.text.split_once('=').unwrap_or_default().1 } else { &word.text };
            let word = Word { text: text.trim_start_matches('@').into(), kind: word.kind };
            let reads_it = among(READERS, program) && !self.expander.line.windows_scripts.is_empty();
            self.footprint.reads_unknown |= reads_it && !word.is_plain() && self.paths(&word).is_none();
            self.argument(&word, program, is_unknown && program != "git", is_sign_in_key);
        }
    }

    fn argument(&mut self, word: &Word, program: &str, may_be_changed: bool, is_sign_in_key: bool) {
        let as_written = || self.paths(&Word::plain(&word.text));
        for (folder, path) in self.paths(word).or_else(as_written).unwrap_or_default() {
            let place = folder.join(&path);
            self.footprint.arguments.push(Argument { place, program: program.into(), may_be_changed, is_sign_in_key });
        }
    }

    fn change_folder(&mut self, command: &Command) {
        let home = Word::plain("~");
        let target = command.arguments().iter().find(|word| !word.is_option() || word.text == "-").unwrap_or(&home);
        let goes_back = target.text == "-" || command.program() == Some("popd");
        let found = if goes_back { None } else { self.paths(target) };
        let Some(found) = found.filter(|found| found.len() + self.folders.len() <= MAX_FOLDERS) else {
            self.is_lost = true;
            return;
        };
        let mut folders: Vec<_> = found.iter().map(|(folder, path)| Place::of(&folder.join(path).written)).collect();
        // A `cd` may fail, be skipped, or hold only within brackets.
        let text = self.expander.text;
        let is_plain_list = !text.contains(['(', '|', '`']) && !text.contains("then") && !text.contains(" -c ");
        let is_plain_list = is_plain_list && self.expander.line.windows_scripts.is_empty();
        let goes_back_later = text.contains("cd -") || text.contains("popd");
        if !is_plain_list || goes_back_later || !folders.iter().all(|folder| folder.real.is_dir()) {
            folders.append(&mut self.folders);
        }
        self.folders = folders;
    }

    fn operand(&mut self, operand: Operand) {
        let is_known = match operand {
            // What `find` hands to its command is among `find`'s own operands.
            Operand::Path { word, .. } if word.text == "{}" && self.expander.text.contains("-exec") => true,
            Operand::Path { word, access, beneath } => {
                self.path(&word, access, beneath.as_ref()) || access < Access::Changes
            }
            Operand::Destination { word, sources, merges } => self.destination(&word, &sources, merges),
            Operand::Renamed { word, strips_ending, adds } => {
                for (folder, path) in self.paths(&word).unwrap_or_default() {
                    let mut renamed = if strips_ending { path.with_extension("") } else { path }.into_os_string();
                    renamed.push(adds);
                    self.footprint.add(&folder, Path::new(&renamed), Access::Overwrites, None);
                }
                true
            }
            Operand::Repository { folder, with_ignored, is_stashed } => {
                self.footprint.discards_work |= !is_stashed;
                for (start, path) in self.paths(&folder).unwrap_or_default() {
                    self.repository(&start.join(&path).real, with_ignored);
                }
                true
            }
        };
        if !is_known {
            self.footprint.has_unknown_operand = true;
            self.note(Unseen::Surely);
        }
    }

    /// False if it is not known what `word` names.
    fn path(&mut self, word: &Word, access: Access, beneath: Option<&Filter>) -> bool {
        let Some(paths) = self.paths(word) else { return false };
        let picks = beneath.filter(|filter| access >= Access::Changes && **filter != Filter::default());
        for (folder, path) in &paths {
            let root = folder.join(path).real;
            let picked = match picks {
                Some(filter) if root.is_dir() => walk::beneath(&root, filter),
                _ => None,
            };
            match picked {
                Some(picked) => {
                    for path in picked {
                        self.footprint.add(folder, &path, access, Some(Filter::default()));
                    }
                }
                None => self.footprint.add(folder, path, access, beneath.cloned()),
            }
        }
        if self.is_lost && access >= Access::Changes && paths.iter().any(|(_, path)| path.is_relative()) {
            self.note(Unseen::Surely);
        }
        true
    }

    fn destination(&mut self, word: &Word, sources: &[Word], merges: bool) -> bool {
        let Some(destinations) = self.paths(word) else { return false };
        for (folder, path) in destinations {
            if !folder.join(&path).real.is_dir() {
                self.footprint.add(&folder, &path, Access::Overwrites, Some(Filter::default()));
                continue;
            }
            for source in sources {
                let Some(found) = self.expander.paths(source, &folder) else {
                    self.footprint.add(&folder, &path, Access::Changes, None);
                    self.note(Unseen::Surely);
                    continue;
                };
                let own_names = found.iter().filter_map(|source| Some(source.file_name()?.to_owned()));
                let merged = if merges { &found[..] } else { &[] };
                let entries = merged.iter().flat_map(|source| folder.join(source).real.read_dir());
                let inner_names = entries.flatten().flatten().map(|entry| entry.file_name());
                for name in own_names.chain(inner_names) {
                    self.footprint.add(&folder, &path.join(name), Access::Overwrites, Some(Filter::default()));
                }
                // An earlier command of the line makes it, or it is on another machine.
                if merges && !found.iter().all(|source| folder.join(source).real.exists()) {
                    self.footprint.add(&folder, &path, Access::Overwrites, Some(Filter::default()));
                }
            }
        }
        true
    }

    fn repository(&mut self, folder: &Path, with_ignored: bool) {
        let Some(root) = repository_root(folder) else { return };
        let files = if with_ignored {
            let entries = brant_base::files::entries(root);
            entries.filter(|entry| entry.file_name() != ".git").map(|entry| entry.path()).collect()
        } else if root.starts_with(self.project) {
            return self.note(Unseen::Surely);
        } else {
            let not_ignored = Filter { skips_ignored: true, ..Filter::default() };
            walk::beneath(root, &not_ignored).unwrap_or_else(|| vec![root.into()])
        };
        for path in files {
            let place = Place { written: path.clone(), real: path.clone() };
            let beneath = Some(Filter::default());
            self.footprint.targets.push(Target { place, path, access: Access::Removes, beneath, is_incidental: true });
        }
    }

    /// What `word` names in each folder that the command may run in.
    fn paths(&self, word: &Word) -> Option<Vec<(Place, PathBuf)>> {
        if self.footprint.targets.len() + self.footprint.arguments.len() > MAX_TARGETS {
            return None;
        }
        let mut all = Vec::new();
        for (index, folder) in self.folders.iter().enumerate() {
            if index > 0 && word.text.starts_with(['/', '~']) {
                break;
            }
            if self.path_bytes.get() > MAX_PATH_BYTES {
                return None;
            }
            for path in self.expander.paths(word, folder)? {
                self.path_bytes.update(|bytes| bytes + folder.written.as_os_str().len() + path.as_os_str().len());
                if self.path_bytes.get() > MAX_PATH_BYTES {
                    return None;
                }
                all.push((folder.clone(), path));
            }
        }
        Some(all)
    }

    fn note(&mut self, unseen: Unseen) {
        self.footprint.unseen = self.footprint.unseen.max(unseen);
    }
}
