//! The secrets that the user has stored here, as against those of variables, a policy and goose.

use brant_base::files;
use brant_sdk::Result;

use super::keyring::Failure;
use super::{Changes, Place, Saved, Secrets, Values};

impl Secrets {
    /// Where the user's own value of `name` is stored, whether or not a variable overrides it.
    pub fn own_place(&self, name: &str) -> Result<Option<Place>> {
        Ok(self.find_with_place(name, self.own_places()?)?.map(|(_, place)| place))
    }

    /// What [`get`](Self::get) would give if the user had stored no value of their own.
    pub fn inherited(&self, name: &str) -> Result<Option<String>> {
        if self.policy.locker(name).is_some() || self.mask_variable(name).is_some() {
            return self.get(name);
        }
        let own = self.own_places()?;
        self.find(name, self.places()?.into_iter().filter(|place| !own.contains(place)).collect())
    }

    /// The changes that would bring `names` back to what they are now.
    pub(crate) fn own_values<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<Changes> {
        self.refresh();
        names.map(|name| Ok((name.clone(), self.find(name, self.own_places()?)?))).collect()
    }

    /// Stores and forgets several secrets in one write. It gives where the new ones went, if there are any.
    pub(crate) fn change_all(&self, changes: &Changes) -> Result<Option<Saved>> {
        if changes.is_empty() {
            return Ok(None);
        }
        let saved = self.write_changes(changes)?;
        Ok(changes.values().any(Option::is_some).then_some(saved))
    }

    pub(super) fn write_changes(&self, changes: &Changes) -> Result<Saved> {
        let mut new_names = Vec::new();
        for (name, value) in changes {
            let Some(value) = value else { continue };
            self.policy.check_unlocked(name)?;
            self.mask(name, value);
            new_names.push(name.clone());
        }
        let _lock = files::lock(&self.file())?;
        let file = Place::File(self.file());
        let keyring = Place::Keyring(self.brand.name.clone());
        let mut notice = None;
        if self.keyring_is_on()? {
            match self.change(&keyring, |values| apply(changes, values)) {
                Ok(_) => {
                    let removals = changes.keys().map(|name| (name.clone(), None)).collect();
                    self.change(&file, |values| apply(&removals, values))?;
                    return Ok(Saved { place: keyring, notice });
                }
                Err(Failure::Absent(error)) => {
                    let names = new_names.join(", ");
                    let verb = if new_names.len() == 1 { "goes" } else { "go" };
                    notice = Some(format!("{error}; {names} {verb} to {file}, in plain text that only you can read"));
                }
                Err(failure) => return Err(failure.into()),
            }
        }
        self.change(&file, |values| apply(changes, values))?;
        Ok(Saved { place: file, notice })
    }
}

/// Tells whether that changed anything.
fn apply(changes: &Changes, values: &mut Values) -> bool {
    let mut has_changed = false;
    for (name, value) in changes {
        let earlier = match value {
            Some(value) => values.insert(name.clone(), value.clone()),
            None => values.remove(name),
        };
        has_changed |= earlier != *value;
    }
    has_changed
}
