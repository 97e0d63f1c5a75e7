//! A file's change as the stretches that differ, which is all of it that a log keeps.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};

pub const CONTEXT_LINES: usize = 3;
/// Limit: the old lines that a session keeps of one call's diffs, and the new ones, in bytes. Past it: only counted.
const MAX_BYTES: usize = 32 << 10;
/// A turn waits for this. After it the stretches are still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(50);

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileDiff {
    pub path: PathBuf,
    pub is_new: bool,
    pub stretches: Vec<Stretch>,
    /// How many changed lines there was no room for.
    pub left_out: u32,
}

/// Changed lines, and a few around them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stretch {
    /// The numbers of its first line, before and after the change.
    pub old_line: u32,
    pub new_line: u32,
    pub before: String,
    pub after: String,
}

impl Stretch {
    /// Each line with its sign: a space, `-` or `+`.
    pub fn lines(&self) -> Vec<(similar::ChangeTag, &str)> {
        let [old, new] = [&self.before, &self.after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let operations = operations(&old, &new, PATIENCE);
        operations.iter().flat_map(|it| it.iter_changes(&old, &new)).map(|it| (it.tag(), it.value())).collect()
    }
}

/// The bytes that the diffs of one call may still take.
pub struct Room {
    old: usize,
    new: usize,
}

impl Default for Room {
    fn default() -> Self {
        Self { old: MAX_BYTES, new: MAX_BYTES }
    }
}

impl FileDiff {
    pub fn between(path: PathBuf, before: Option<&str>, after: &str, room: &mut Room) -> Self {
        let [old, new] = [before.unwrap_or_default(), after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let mut diff = Self { path, is_new: before.is_none(), ..Self::default() };
        let mut is_full = false;
        for hunk in similar::group_diff_ops(operations(&old, &new, PATIENCE), CONTEXT_LINES) {
            let Some(first) = hunk.first() else { continue };
            let [old_line, new_line] = [first.old_range(), first.new_range()].map(|range| range.start as u32 + 1);
            let mut stretch = Stretch { old_line, new_line, ..Stretch::default() };
            for operation in &hunk {
                let [old, new] = [&old[operation.old_range()], &new[operation.new_range()]];
                let is_context = matches!(operation, DiffOp::Equal { .. });
                let mut kept = if is_full { [0, 0] } else { [fitting(old, room.old), fitting(new, room.new)] };
                if is_context {
                    // On one side alone, a line would look changed.
                    kept = [kept[0].min(kept[1]); 2];
                }
                take(&old[..kept[0]], &mut stretch.before, &mut room.old);
                take(&new[..kept[1]], &mut stretch.after, &mut room.new);
                let missing = old.len() + new.len() - kept[0] - kept[1];
                if missing > 0 && is_context && stretch.before == stretch.after {
                    // Long lines above the change must not take its place.
                    let [old_line, new_line] =
                        [operation.old_range(), operation.new_range()].map(|range| range.end as u32 + 1);
                    stretch = Stretch { old_line, new_line, ..Stretch::default() };
                    continue;
                }
                is_full |= missing > 0;
                if !is_context {
                    diff.left_out += missing as u32;
                }
            }
            if stretch.before != stretch.after {
                diff.stretches.push(stretch);
            }
        }
        diff
    }
}

/// How many of the first `lines` fit in `room` bytes.
fn fitting(lines: &[&str], room: usize) -> usize {
    let mut size = 0;
    let too_many = lines.iter().position(|line| {
        size += line.len();
        size > room
    });
    too_many.unwrap_or(lines.len())
}

fn take(lines: &[&str], text: &mut String, room: &mut usize) {
    for line in lines {
        text.push_str(line);
        *room -= line.len();
    }
}

/// Plain Myers. The crate's front door links every algorithm that it has, which is half a megabyte.
pub fn operations(old: &[&str], new: &[&str], patience: Duration) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + patience);
    let Ok(()) = myers::diff_deadline_raw(&mut hook, old, 0..old.len(), new, 0..new.len(), deadline);
    hook.into_inner().into_inner().into_ops()
}
