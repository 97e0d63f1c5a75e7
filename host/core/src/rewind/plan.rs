//! Working out what each file would be had some changes never been made, with the user's own edits kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::os;
use super::store::Store;
use super::version::{self, Change, Kind, Version};
use crate::Result;

/// The largest text that is merged or shown. Comparing lines takes time with the square of the differences.
const MAX_TEXT_BYTES: usize = 512 << 10;
/// How much text one plan holds for showing.
const MAX_SHOWN_BYTES: usize = 8 << 20;

/// A path that would not be as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileChange {
    /// Within the working folder.
    pub path: PathBuf,
    /// What is there, if anything.
    pub now: Option<Side>,
    /// What a rewind leaves there.
    pub then: Option<Side>,
    /// Why a rewind does not take it all the way back.
    pub kept: Option<Kept>,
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

/// `changes` are oldest first. The result is in the order of its paths, so a folder comes before what it holds.
pub fn undo(root: &Path, store: &Store, changes: Vec<Change>) -> Result<Vec<FileChange>> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for Change { path, from, to } in changes {
        let steps = by_path.entry(path).or_default();
        // Steps with no edit of the user's between them are one.
        let earlier = steps.pop_if(|(_, end)| *end == from);
        steps.push((earlier.map_or(from, |(start, _)| start), to));
    }
    let (mut files, mut room) = (Vec::new(), MAX_SHOWN_BYTES);
    for (path, steps) in by_path {
        let found = Version::read(root, &os::path(&path));
        found.iter().filter(|(it, _)| it.has_bytes()).try_for_each(|(it, bytes)| store.put(&it.hash, bytes))?;
        let now = found.map(|(version, _)| version);
        let (mut then, mut kept) = (now, None);
        for &(from, to) in steps.iter().rev() {
            match step_back(store, then, from, to)? {
                Ok(earlier) => then = earlier,
                Err(reason) => kept = Some(reason),
            }
            if kept.is_some() {
                break;
            }
        }
        if now != then || kept.is_some() {
            let change = Change { path, from: now, to: then };
            let [now, then] = [now, then].map(|version| version.map(|version| side(store, version, &mut room)));
            files.push(FileChange { path: os::path(&change.path), now, then, kept, change });
        }
    }
    Ok(files)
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
    let lines = |version: Version| text(store, version).filter(|_| version.kind == Kind::File);
    diffy::merge_bytes(&lines(base)?, &lines(ours)?, &lines(theirs)?).ok()
}

fn text(store: &Store, version: Version) -> Option<Vec<u8>> {
    store.get(&version.hash).ok().filter(|bytes| bytes.len() <= MAX_TEXT_BYTES && !bytes.contains(&0))
}

fn side(store: &Store, version: Version, room: &mut usize) -> Side {
    let text = (*room > 0 && version.has_bytes()).then(|| text(store, version)).flatten();
    *room = room.saturating_sub(text.as_ref().map_or(0, Vec::len));
    Side { kind: version.kind, mode: version.mode, text: text.map(|bytes| String::from_utf8_lossy(&bytes).into()) }
}
