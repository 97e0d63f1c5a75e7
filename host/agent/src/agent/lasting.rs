//! What outlasts a compaction word for word: the user's own messages, loaded skills, and the hints of subfolders.

use brant_sdk::Result;
use brant_sdk::chat::Role;
use brant_store::entry::Entry;

use super::log::Log;
use crate::scope::head_and_tail;

/// Less than this of a text is not worth keeping.
const SHORTEST_PART: usize = 1_000;

pub fn is_lasting(entry: &Entry) -> bool {
    let is_typed = entry.starts_turn() && entry.message.role == Role::User && entry.model_sees();
    is_typed || entry.meta.is_lasting
}

/// The lasting texts of the conversation that `log` ends in, oldest first. One that was repeated stands where it last did.
pub fn texts(log: &Log) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in log.window()? {
        let entry = &entry?;
        texts.extend_from_slice(&entry.meta.lasting);
        if is_lasting(entry) {
            let text = entry.message.tool_outputs().next().map_or_else(|| entry.message.text(), |output| output.text());
            texts.retain(|earlier| *earlier != text);
            texts.push(text);
        }
    }
    texts.retain(|text| !text.trim().is_empty());
    Ok(texts)
}

/// As many of `texts` as fit in `room` bytes, in their order. The last and the first come before the others, as
/// they are most often the present request and the task.
pub fn fitting(texts: &[String], mut room: usize) -> Vec<String> {
    let mut by_need: Vec<_> = (0..texts.len()).rev().collect();
    if by_need.len() > 2 {
        by_need[1..].rotate_right(1);
    }
    let mut kept = vec![None; texts.len()];
    // Whole texts go first, so that one long paste does not push out many short instructions.
    for &at in &by_need {
        if texts[at].len() <= room {
            room -= texts[at].len();
            kept[at] = Some(texts[at].clone());
        }
    }
    if let Some(&at) = by_need.iter().find(|at| kept[**at].is_none())
        && room >= SHORTEST_PART
    {
        kept[at] = Some(head_and_tail(&texts[at], room, "").into_owned());
    }
    kept.into_iter().flatten().collect()
}
