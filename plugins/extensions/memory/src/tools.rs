//! The four tools. Their doc comments are sent to the model.

use brant_sdk::{Call, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Memory;
use crate::entry::{self, Entry};
use crate::store::Store;

/// Save a memory for later sessions.
#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    /// A short name, such as `style`.
    category: String,
    data: String,
    #[serde(default)]
    tags: Vec<String>,
    /// True for every project, false for this one.
    is_global: bool,
}

impl Tool<Memory> for Remember {
    const NAME: &'static str = "remember_memory";

    fn run(self, memory: &Memory, call: &Call) -> Result<ToolResult> {
        let (category, entry) = (checked(&self.category)?, Entry::new(&self.tags, &self.data));
        if entry.text.is_empty() {
            return Err(Error::invalid("`data` is empty; give the text to remember"));
        }
        memory.store(self.is_global).add(category, entry, call)?;
        Ok(ToolResult::text(format!("Remembered in `{category}`.")))
    }

    fn preview(self, memory: &Memory, _call: &Call) -> Result<Preview> {
        let path = memory.store(self.is_global).own_file(checked(&self.category)?);
        Ok(Preview { writes: vec![path], ..Preview::default() })
    }
}

/// Read the memories in a category, or in all with `*`.
#[derive(Deserialize, JsonSchema)]
pub struct Retrieve {
    category: String,
    is_global: bool,
}

impl Tool<Memory> for Retrieve {
    const NAME: &'static str = "retrieve_memories";
    const READ_ONLY: bool = true;

    fn run(self, memory: &Memory, call: &Call) -> Result<ToolResult> {
        let (store, mut text) = (memory.store(self.is_global), String::new());
        for category in chosen(store, &self.category)? {
            call.check_cancelled()?;
            match store.entries(&category) {
                Ok(entries) => text += &entry::show(&category, &entries),
                Err(error) if self.category == ALL => text += &format!("[{category}]\n{error}\n"),
                Err(error) => return Err(error),
            }
        }
        Ok(ToolResult::text(if text.is_empty() { nothing_in(store, &self.category) } else { text }))
    }

    fn preview(self, memory: &Memory, _call: &Call) -> Result<Preview> {
        let store = memory.store(self.is_global);
        let reads = chosen(store, &self.category)?.iter().flat_map(|category| store.sources(category)).collect();
        Ok(Preview { reads, ..Preview::default() })
    }
}

/// Remove every memory in a category, or in all with `*`.
#[derive(Deserialize, JsonSchema)]
pub struct RemoveCategory {
    category: String,
    is_global: bool,
}

impl Tool<Memory> for RemoveCategory {
    const NAME: &'static str = "remove_memory_category";

    fn run(self, memory: &Memory, call: &Call) -> Result<ToolResult> {
        let store = memory.store(self.is_global);
        // All are read first, so that a bad file stops the call before anything is removed.
        let read = |category: String| Ok((store.entries(&category)?, category));
        let found: Vec<_> = chosen(store, &self.category)?.into_iter().map(read).collect::<Result<_>>()?;
        let mut count = 0;
        for (entries, category) in found.iter().filter(|(entries, _)| !entries.is_empty()) {
            store.remove(category, entries, call)?;
            count += entries.len();
        }
        match count {
            0 => Err(Error::not_found(nothing_in(store, &self.category))),
            _ => Ok(ToolResult::text(format!("Memories removed: {count}."))),
        }
    }

    fn preview(self, memory: &Memory, _call: &Call) -> Result<Preview> {
        let store = memory.store(self.is_global);
        Ok(removal(store, &chosen(store, &self.category)?))
    }
}

/// Remove one memory.
#[derive(Deserialize, JsonSchema)]
pub struct RemoveOne {
    category: String,
    /// Its text, or a part that no other memory has.
    memory_content: String,
    is_global: bool,
}

impl Tool<Memory> for RemoveOne {
    const NAME: &'static str = "remove_specific_memory";

    fn run(self, memory: &Memory, call: &Call) -> Result<ToolResult> {
        let (store, category) = (memory.store(self.is_global), checked(&self.category)?);
        let (wanted, mut found) = (words(&self.memory_content), store.entries(category)?);
        found.retain(|entry| !wanted.is_empty() && words(&entry.text).contains(&wanted));
        let is_whole = |entry: &Entry| words(&entry.text) == wanted;
        if found.iter().any(is_whole) {
            found.retain(is_whole);
        } else if found.is_empty() {
            return Err(Error::not_found(format_args!("no memory in `{category}` has that text; retrieve them first")));
        } else if found.len() > 1 {
            let (count, shown) = (found.len(), entry::show(category, &found));
            return Err(Error::invalid(format_args!("{count} memories match; give the whole text of one:\n{shown}")));
        }
        store.remove(category, &found, call)?;
        Ok(ToolResult::text(format!("Removed:\n{}", entry::show(category, &found))))
    }

    fn preview(self, memory: &Memory, _call: &Call) -> Result<Preview> {
        Ok(removal(memory.store(self.is_global), &[checked(&self.category)?.into()]))
    }
}

const ALL: &str = "*";

/// A category becomes a file's name, on any system that the project is checked out on.
fn checked(category: &str) -> Result<&str> {
    let is_barred = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
    if category.trim().is_empty() || category.len() > 100 || category.starts_with('.') || category.contains(is_barred) {
        return Err(Error::invalid("a category must be a short, plain file name, such as `style`"));
    }
    Ok(category)
}

fn chosen(store: &Store, category: &str) -> Result<Vec<String>> {
    Ok(if category == ALL { store.categories() } else { vec![checked(category)?.into()] })
}

fn nothing_in(store: &Store, category: &str) -> String {
    let mut others = store.categories();
    others.retain(|other| store.entries(other).is_ok_and(|entries| !entries.is_empty()));
    match others.as_slice() {
        [] => "There are no memories in this scope.".into(),
        _ => format!("There are no memories in `{category}`. The categories are: {}.", others.join(", ")),
    }
}

fn removal(store: &Store, categories: &[String]) -> Preview {
    let reads = categories.iter().flat_map(|category| store.sources(category)).collect();
    let writes = categories.iter().flat_map(|category| store.targets(category)).collect();
    Preview { reads, writes, ..Preview::default() }
}

/// Spacing is ignored, as the model quotes a memory from an indented list.
fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
