//! A text of any length, in a keyring whose entries are small.
//!
//! A text that fits is in the head entry. A longer one is cut into parts, and the head says where they are. There are two
//! sets of parts: the one not in use is written first and the head last, so a kill leaves the old text or the new.

use brant_base::artifact;
use brant_sdk::{Error, Result};

const HEAD: &str = "secrets";
const SETS: [&str; 2] = ["a", "b"];
/// Readers take no lock, so a writer may get in between their steps.
const READ_ATTEMPTS: usize = 5;

/// The entries of one service, by their account names.
pub trait Entries {
    fn get(&self, account: &str) -> Result<Option<String>>;
    fn set(&self, account: &str, text: &str) -> Result<()>;
    fn delete(&self, account: &str) -> Result<()>;
}

/// The set, its number of parts, and the text's hash. As JSON it is a list, where a text that fits is an object.
type Head = (String, usize, String);

pub fn read(entries: &impl Entries) -> Result<Option<String>> {
    for _ in 0..READ_ATTEMPTS {
        let Some(head) = entries.get(HEAD)? else { return Ok(None) };
        let Ok((set, count, hash)) = serde_json::from_str::<Head>(&head) else { return Ok(Some(head)) };
        let mut text = String::new();
        for number in 0..count {
            let Some(part) = entries.get(&account(&set, number))? else { break };
            text += &part;
        }
        if artifact::hash(text.as_bytes()) == hash {
            return Ok(Some(text));
        }
    }
    Err(Error::other(format_args!("a part of its entry `{HEAD}` is missing; delete that entry to start anew")))
}

/// An entry takes `limit` units of UTF-16. Only one writer may be at work.
pub fn write(entries: &impl Entries, text: &str, limit: usize) -> Result<()> {
    let parts = cut(text, limit);
    let mut kept = [0, 0];
    if parts.len() > 1 {
        let head = entries.get(HEAD)?.and_then(|head| serde_json::from_str::<Head>(&head).ok());
        let free = usize::from(head.is_some_and(|(set, ..)| set == SETS[0]));
        for (number, part) in parts.iter().enumerate() {
            entries.set(&account(SETS[free], number), part)?;
        }
        entries.set(HEAD, &serde_json::to_string(&(SETS[free], parts.len(), artifact::hash(text.as_bytes())))?)?;
        kept[free] = parts.len();
    } else {
        entries.set(HEAD, text)?;
    }
    for (set, kept) in SETS.into_iter().zip(kept) {
        delete_from(entries, set, kept)?;
    }
    Ok(())
}

/// The last goes first, so that a kill leaves no gap, beyond which the next writer would not look.
fn delete_from(entries: &impl Entries, set: &str, first: usize) -> Result<()> {
    let mut end = first;
    while entries.get(&account(set, end))?.is_some() {
        end += 1;
    }
    (first..end).rev().try_for_each(|number| entries.delete(&account(set, number)))
}

fn account(set: &str, number: usize) -> String {
    format!("{HEAD}-{set}{number}")
}

fn cut(text: &str, limit: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut units = 0;
    for (at, c) in text.char_indices() {
        if units + c.len_utf16() > limit {
            parts.push(&text[start..at]);
            start = at;
            units = 0;
        }
        units += c.len_utf16();
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};
    use std::collections::BTreeMap;

    use super::*;

    const LIMIT: usize = 100;

    /// A keyring whose user is killed after so many changes.
    #[derive(Default)]
    struct Fake {
        entries: RefCell<BTreeMap<String, String>>,
        changes_left: Cell<usize>,
    }

    impl Fake {
        fn write(&self, text: &str, changes: usize) -> bool {
            self.changes_left.set(changes);
            write(self, text, LIMIT).is_ok()
        }

        fn survive(&self) -> Result<()> {
            self.changes_left.set(self.changes_left.get().checked_sub(1).ok_or_else(|| Error::other("killed"))?);
            Ok(())
        }
    }

    impl Entries for Fake {
        fn get(&self, account: &str) -> Result<Option<String>> {
            Ok(self.entries.borrow().get(account).cloned())
        }

        fn set(&self, account: &str, text: &str) -> Result<()> {
            assert!(text.encode_utf16().count() <= LIMIT);
            self.survive().map(|()| drop(self.entries.borrow_mut().insert(account.into(), text.into())))
        }

        fn delete(&self, account: &str) -> Result<()> {
            self.survive().map(|()| drop(self.entries.borrow_mut().remove(account)))
        }
    }

    #[test]
    fn a_kill_at_any_step_leaves_the_old_text_or_the_new_and_the_next_write_clears_up() {
        let texts = ["{}".to_owned(), "a🔑".repeat(70), "b".repeat(450)];
        for (old, new) in texts.iter().flat_map(|old| texts.iter().map(move |new| (old, new))) {
            for changes in 0..12 {
                let keyring = Fake::default();
                assert!(keyring.write(old, usize::MAX));
                let is_done = keyring.write(new, changes);
                let found = read(&keyring).unwrap().unwrap();
                assert!(found == *new || (found == *old && !is_done), "after {changes} changes: {found}");
                assert!(keyring.write("{}", usize::MAX));
                assert_eq!(keyring.entries.take(), BTreeMap::from([("secrets".into(), "{}".into())]));
            }
        }
    }

    #[test]
    fn a_missing_part_is_an_error_and_not_fewer_secrets() {
        let keyring = Fake::default();
        assert!(keyring.write(&"a".repeat(250), usize::MAX));
        keyring.entries.borrow_mut().remove("secrets-a1");
        assert!(read(&keyring).unwrap_err().message.contains("is missing"));
    }
}
