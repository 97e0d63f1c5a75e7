//! Going back through what was typed before.

#[derive(Default)]
pub struct Recall {
    /// Oldest first.
    entries: Vec<String>,
    /// The entry in the box, and the draft that it has displaced.
    shown: Option<(usize, String)>,
    /// What is being searched for.
    pub search: Option<String>,
}

impl Recall {
    pub fn new(entries: Vec<String>) -> Self {
        Self { entries, ..Self::default() }
    }

    /// Adds an entry, and starts from the end again. A draft that was displaced becomes one too, so that it is not lost.
    pub fn add(&mut self, entry: &str) {
        let displaced = self.shown.take().map(|(_, draft)| draft);
        for entry in displaced.iter().map(String::as_str).chain([entry]) {
            if !entry.trim().is_empty() && self.entries.last().is_none_or(|last| last != entry) {
                self.entries.push(entry.into());
            }
        }
    }

    /// The entry before the one in the box that holds what is searched for. `draft` is what the box holds.
    pub fn older(&mut self, draft: String) -> Option<&str> {
        let end = self.shown.as_ref().map_or(self.entries.len(), |(at, _)| *at);
        self.show_last_before(end, draft)
    }

    /// The same from the end, for when the search has changed.
    pub fn newest(&mut self, draft: String) -> Option<&str> {
        self.show_last_before(self.entries.len(), draft)
    }

    /// The entry after the one in the box, and after the last one the draft.
    pub fn newer(&mut self) -> Option<String> {
        let (at, _) = self.shown.as_mut()?;
        *at += 1;
        self.entries.get(*at).cloned().or_else(|| self.give_up())
    }

    /// The draft that was displaced, if one was.
    pub fn give_up(&mut self) -> Option<String> {
        self.search = None;
        self.shown.take().map(|(_, draft)| draft)
    }

    fn show_last_before(&mut self, end: usize, draft: String) -> Option<&str> {
        let wanted = self.search.as_deref().unwrap_or_default().to_lowercase();
        let at = self.entries[..end].iter().rposition(|entry| entry.to_lowercase().contains(&wanted))?;
        self.shown.get_or_insert((at, draft)).0 = at;
        Some(&self.entries[at])
    }
}
