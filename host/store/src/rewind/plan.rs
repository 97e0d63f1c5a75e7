//! Working out what each file would be had some changes never been made, with the user's own edits kept.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use brant_sdk::Result;
use brant_system::files::{bytes_of, path_of};

use super::repository;
use super::store::Store;
use super::version::{self, Cause, Change, Hash, Kind, Record, Version};

/// Limit: a text that `/rewind` merges or shows, in bytes. Past it: treated as binary.
/// Comparing lines takes time with the square of the differences.
const MAX_TEXT_BYTES: usize = 512 << 10;
/// Limit: all the text that one `/rewind` shows, in bytes. Past it: the rest is treated as binary.
const MAX_SHOWN_BYTES: usize = 8 << 20;

/// A path that would not be as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative within the working folder, and absolute elsewhere.
    pub path: PathBuf,
    /// What is there, if anything.
    pub now: Option<Side>,
    /// What a rewind leaves there.
    pub then: Option<Side>,
    /// Why a rewind does not take it all the way back.
    pub kept: Option<Kept>,
    /// No call named it. It changed while a program ran, which the user's own editor may have been doing too.
    pub is_presumed: bool,
    pub(super) change: Change,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Side {
    pub kind: Kind,
    /// Its permissions.
    pub mode: u32,
    /// A file's text or a link's target; none if it is no text, or too much.
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kept {
    /// Someone else's edit overlaps the one to undo.
    Edited,
    /// There is no copy to put back, or none could be made of what would be replaced.
    NoCopy,
    /// It may hold all that is left of something: it was moved in, or made as something else was lost.
    OnlyCopy,
    /// It came with another git branch, and a rewind does not go back to the earlier one.
    OtherBranch,
}

impl std::fmt::Display for Kept {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Edited => "your own edit is in the way, and is kept",
            Self::NoCopy => "there is no earlier copy, so it cannot go back",
            Self::OnlyCopy => "it may be the only copy of something, and is kept",
            Self::OtherBranch => "it came with a switch of branch, and is kept",
        })
    }
}

impl FileChange {
    /// Whether a rewind writes or deletes it.
    pub fn acts(&self) -> bool {
        self.change.from != self.change.to
    }

    /// Whether its bytes differ, and not only its permissions.
    pub fn contents_differ(&self) -> bool {
        let contents = |version: Option<Version>| version.map(|version| (version.kind, version.hash));
        contents(self.change.from) != contents(self.change.to)
    }
}

type RecordsByPath = BTreeMap<Vec<u8>, Vec<Record>>;

/// How far back one path can go.
struct Outcome {
    then: Option<Version>,
    kept: Option<Kept>,
    /// How many of its records, from the oldest, are not undone.
    standing: usize,
    /// The calls that read it in a state which does not come back.
    outdated_readers: Vec<i64>,
    /// A file that was moved in over the one that comes back, and so needs another name.
    set_aside: Option<Version>,
}

/// `records` are oldest first. The result is in the order of its paths, so a folder comes before what it holds.
pub fn undo(root: &Path, store: &Store, records: Vec<Record>) -> Result<Vec<FileChange>> {
    let mut by_path = RecordsByPath::new();
    for record in records {
        by_path.entry(record.change.path.clone()).or_default().push(record);
    }
    keep_repositories_in_use(root, &mut by_path);
    let mut present = Vec::new();
    for path in by_path.keys() {
        let found = Version::read(root, &path_of(path));
        if let Some((version, bytes)) = found.as_ref().filter(|(version, _)| version.has_bytes()) {
            store.put(&version.hash, bytes)?;
        }
        present.push(found.map(|(version, _)| version));
    }
    // Keeping one file can leave another loss standing, for which a further file must be kept.
    let mut losses = Losses::default();
    let outcomes = loop {
        let paths = by_path.values().zip(&present);
        let outcomes =
            paths.map(|(records, now)| go_back(store, *now, records, &losses)).collect::<Result<Vec<_>>>()?;
        let mut has_more = false;
        for ((records, now), outcome) in by_path.values().zip(&present).zip(&outcomes) {
            for record in &records[..outcome.standing] {
                has_more |= losses.add(record, *now);
            }
            // An earlier call may have packed the folder that it lay in.
            if outcome.then.is_none() && outcome.kept == Some(Kept::NoCopy) {
                for step in readers_above(root, &by_path, &records[0].change.path) {
                    has_more |= losses.add_total(step);
                }
            }
            for step in &outcome.outdated_readers {
                has_more |= losses.add_total(*step);
            }
        }
        if !has_more {
            break outcomes;
        }
    };

    let mut files = Vec::new();
    let mut room = MAX_SHOWN_BYTES;
    let mut add = |change: Change, kept: Option<Kept>, is_presumed: bool| {
        let [now, then] =
            [change.from, change.to].map(|version| version.map(|version| side(store, version, &mut room)));
        files.push(FileChange { path: path_of(&change.path), now, then, kept, is_presumed, change });
    };
    for (((path, records), now), outcome) in by_path.into_iter().zip(present).zip(outcomes) {
        if let Some(newcomer) = outcome.set_aside {
            add(Change { path: free_name_beside(root, &path), from: None, to: Some(newcomer) }, None, false);
        }
        if now != outcome.then || outcome.kept.is_some() {
            let is_presumed = records[outcome.standing..].iter().any(|record| record.cause == Cause::Scanned);
            add(Change { path, from: now, to: outcome.then }, outcome.kept, is_presumed);
        }
    }
    files.sort_by(|a, b| a.change.path.cmp(&b.change.path));
    Ok(files)
}

/// A repository that a call made or moved, and that has been committed to since, stays whole.
fn keep_repositories_in_use(root: &Path, by_path: &mut RecordsByPath) {
    let is_in_use = |key: &Vec<u8>| {
        let files = ignore::WalkBuilder::new(root.join(path_of(key))).standard_filters(false).build().flatten();
        let mut keys = files.map(|file| bytes_of(file.path().strip_prefix(root).unwrap_or(file.path())));
        keys.any(|key| !by_path.contains_key(&key))
    };
    let is_new_repository = |(key, records): &(&Vec<u8>, &Vec<Record>)| {
        let path = path_of(key);
        repository::folder_of(&path) == Some(&path) && records[0].change.from.is_none()
    };
    let in_use: Vec<_> = by_path.iter().filter(is_new_repository).map(|it| it.0.clone()).filter(is_in_use).collect();
    for folder in in_use {
        let prefix = [&folder[..], b"/"].concat();
        by_path.retain(|key, _| !key.starts_with(&prefix));
        for record in by_path.get_mut(&folder).into_iter().flatten() {
            record.cause = Cause::MovedIn;
        }
    }
}

/// The calls that read a folder above the path `key`.
fn readers_above(root: &Path, by_path: &RecordsByPath, key: &[u8]) -> Vec<i64> {
    let path = path_of(key);
    // The working folder's own key is its whole path.
    let whole = root.join(&path);
    let folders = path.ancestors().chain(whole.ancestors()).filter_map(|folder| by_path.get(&bytes_of(folder)));
    folders.flatten().filter(|record| record.cause == Cause::Source).map(|record| record.step).collect()
}

fn free_name_beside(root: &Path, key: &[u8]) -> Vec<u8> {
    let mut name = [key, b".kept"].concat();
    while !brant_base::files::is_absent(&root.join(path_of(&name))) {
        name.extend(b".kept");
    }
    name
}

/// Takes the changes of one path out of it, the latest first, until one cannot be.
fn go_back(store: &Store, now: Option<Version>, records: &[Record], losses: &Losses) -> Result<Outcome> {
    let mut outcome =
        Outcome { then: now, kept: None, standing: records.len(), outdated_readers: Vec::new(), set_aside: None };
    let is_file = |version: Option<Version>| version.is_some_and(|version| version.kind == Kind::File);
    while let Some(last) = records[..outcome.standing].last() {
        // Changes with no edit of the user's between them are one.
        let mut first = outcome.standing - 1;
        while first > 0
            && records[first - 1].change.to == records[first].change.from
            && losses.reason_to_keep(&records[first - 1]).is_none()
        {
            first -= 1;
        }
        let from = records[first].change.from;
        let earlier = match losses.reason_to_keep(last) {
            Some(_) if outcome.then == last.change.from => {
                outcome.standing -= 1;
                continue;
            }
            Some(_)
                if last.cause == Cause::MovedIn
                    && outcome.set_aside.is_none()
                    && is_file(outcome.then)
                    && is_file(last.change.from) =>
            {
                outcome.set_aside = outcome.then;
                outcome.then = last.change.from;
                outcome.standing -= 1;
                continue;
            }
            Some(reason) => Err(reason),
            None => step_back(store, outcome.then, from, last.change.to)?,
        };
        match earlier {
            Ok(earlier) => {
                if from.is_some() && earlier.map(|it| it.hash) != from.map(|it| it.hash) {
                    let read = records[first..outcome.standing].iter().filter(|record| record.cause == Cause::Source);
                    outcome.outdated_readers.extend(read.map(|record| record.step));
                }
                outcome.then = earlier;
                outcome.standing = first;
            }
            Err(reason) => return Ok(Outcome { kept: Some(reason), ..outcome }),
        }
    }
    Ok(outcome)
}

/// What each call destroyed that a rewind does not bring back. Its other files may hold what is left of that.
#[derive(Default)]
struct Losses {
    by_step: HashMap<i64, Loss>,
}

#[derive(Default)]
struct Loss {
    /// Something is gone, and may have gone into any file.
    is_total: bool,
    /// Something too large to copy has changed, and may have been packed into a new file first.
    may_be_in_new_file: bool,
    /// What was overwritten.
    contents: HashSet<Hash>,
}

impl Losses {
    /// Notes a change that stands, at a path where `now` is. Says whether that is news.
    fn add(&mut self, record: &Record, now: Option<Version>) -> bool {
        let Change { from: Some(from), to, .. } = record.change else { return false };
        let is_empty_folder = from.kind == Kind::Folder && record.cause != Cause::Source;
        if is_empty_folder || now == Some(from) || record.cause == Cause::BranchSwitch {
            return false;
        }
        let was_large = from.kind == Kind::Opaque;
        if record.cause == Cause::Source || to.is_none_or(|to| was_large && to.kind != Kind::Opaque) {
            return self.add_total(record.step);
        }
        let loss = self.by_step.entry(record.step).or_default();
        loss.may_be_in_new_file |= was_large;
        loss.contents.insert(from.hash)
    }

    fn add_total(&mut self, step: i64) -> bool {
        !std::mem::replace(&mut self.by_step.entry(step).or_default().is_total, true)
    }

    fn reason_to_keep(&self, record: &Record) -> Option<Kept> {
        match record.cause {
            Cause::MovedIn => return Some(Kept::OnlyCopy),
            Cause::BranchSwitch => return Some(Kept::OtherBranch),
            _ => {}
        }
        let loss = self.by_step.get(&record.step)?;
        let Change { from, to: Some(to), .. } = record.change else { return None };
        let is_own_loss = from.is_some_and(|from| from.kind == Kind::Opaque || from.hash == to.hash);
        let may_hold_it =
            loss.is_total || (loss.may_be_in_new_file && from.is_none()) || loss.contents.contains(&to.hash);
        (to.has_bytes() && !is_own_loss && may_hold_it).then_some(Kept::OnlyCopy)
    }
}

/// What `now` becomes if the change from `from` to `to` is taken out of it.
fn step_back(
    store: &Store,
    now: Option<Version>,
    from: Option<Version>,
    to: Option<Version>,
) -> Result<Result<Option<Version>, Kept>> {
    if now == from || from == to {
        return Ok(Ok(now));
    }
    if [now, from, to].iter().flatten().any(|version| version.kind == Kind::Opaque) {
        return Ok(Err(Kept::NoCopy));
    }
    if now == to {
        return Ok(Ok(from));
    }
    let (Some(now), Some(from), Some(to)) = (now, from, to) else { return Ok(Err(Kept::Edited)) };
    if now.kind != from.kind || now.kind != to.kind {
        return Ok(Err(Kept::Edited));
    }
    let mode = if now.mode == to.mode { from.mode } else { now.mode };
    let hash = if now.hash == to.hash || now.hash == from.hash {
        from.hash
    } else if from.hash == to.hash {
        now.hash
    } else {
        let Some(merged) = merge(store, to, now, from) else { return Ok(Err(Kept::Edited)) };
        let hash = version::hash(&merged);
        store.put(&hash, &merged)?;
        hash
    };
    Ok(Ok(Some(Version { kind: now.kind, mode, hash })))
}

fn merge(store: &Store, base: Version, ours: Version, theirs: Version) -> Option<Vec<u8>> {
    let lines = |version: Version| if version.kind == Kind::File { text(store, version) } else { None };
    diffy::merge_bytes(&lines(base)?, &lines(ours)?, &lines(theirs)?).ok()
}

fn text(store: &Store, version: Version) -> Option<Vec<u8>> {
    store.get(&version.hash).ok().filter(|bytes| bytes.len() <= MAX_TEXT_BYTES && !bytes.contains(&0))
}

fn side(store: &Store, version: Version, room: &mut usize) -> Side {
    let text = (*room > 0 && version.has_bytes()).then(|| text(store, version)).flatten();
    *room = room.saturating_sub(text.as_ref().map_or(0, Vec::len));
    Side { kind: version.kind, mode: version.mode, text: text.map(|bytes| brant_sdk::text::decode(&bytes).into()) }
}
