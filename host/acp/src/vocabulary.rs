//! What to suggest in a message box: commands, their arguments, and files.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brant_agent::Scope;
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_slash::{Listed, Place, files};
use serde_json::{Value, json};

/// How long the extensions have to list their prompts.
const PROMPTS_TIMEOUT: Duration = Duration::from_secs(1);
/// For how long a list serves the letters of one word.
const FRESH_FOR: Duration = Duration::from_secs(3);

/// The lists that suggestions come from, which are slow to make.
#[derive(Default)]
pub struct Vocabulary {
    commands: Recent<Vec<Listed>>,
    files: Recent<Vec<String>>,
    /// With the part of the line that they follow.
    arguments: Recent<(String, Vec<String>)>,
}

#[derive(Default)]
struct Recent<T>(Mutex<Option<(Instant, Arc<T>)>>);

impl<T> Recent<T> {
    fn get(&self, fits: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> Arc<T> {
        let mut last = lock(&self.0);
        if let Some((_, value)) = last.as_ref().filter(|(made, value)| made.elapsed() < FRESH_FOR && fits(value)) {
            return value.clone();
        }
        let value = Arc::new(make());
        *last = Some((Instant::now(), value.clone()));
        value
    }
}

pub fn all_commands(scope: &Scope) -> Vec<Listed> {
    brant_slash::list_with_prompts(scope, Place::App, &Cancel::after(PROMPTS_TIMEOUT))
}

impl Vocabulary {
    /// What could stand in place of the last word of `line`, which ends at the cursor.
    pub fn suggest(&self, scope: &Scope, line: &str) -> Value {
        let word = line.rsplit(char::is_whitespace).next().unwrap_or_default();
        let items = if brant_slash::is_in_name(line) {
            self.commands_for(scope, line)
        } else if let Some(wanted) = word.strip_prefix('@') {
            self.files_for(scope, wanted)
        } else {
            self.arguments_for(scope, line, word)
        };
        json!({"word": word, "items": items})
    }

    fn commands_for(&self, scope: &Scope, line: &str) -> Vec<Value> {
        let all = self.commands.get(|_| true, || all_commands(scope));
        let item = |Listed { names, usage, about }: &Listed| json!({"value": format!("{} ", names[0]), "label": names[0], "usage": usage, "about": about});
        brant_slash::named_like(&all, line, |command| &command.names[0]).into_iter().map(item).collect()
    }

    fn files_for(&self, scope: &Scope, wanted: &str) -> Vec<Value> {
        let folder = &scope.working_dir;
        let all = OnceCell::new();
        let listed = || Some(all.get_or_init(|| self.files.get(|_| true, || files::list(folder))).as_slice());
        let paths = files::offered(folder, &scope.app.paths.home, wanted, listed).unwrap_or_default();
        paths.into_iter().map(|path| json!({"value": files::mention(&path), "label": path})).collect()
    }

    fn arguments_for(&self, scope: &Scope, line: &str, word: &str) -> Vec<Value> {
        let Some((name, rest)) = line.split_once(' ').filter(|(name, _)| brant_slash::is_in_name(name)) else {
            return Vec::new();
        };
        let before_word = &line[..line.len() - word.len()];
        let complete = || (before_word.into(), brant_slash::complete(scope, &name.to_lowercase(), rest.trim_start()));
        let all = self.arguments.get(|(made_for, _)| made_for == before_word, complete);
        all.1.iter().filter(|it| it.starts_with(word)).map(|it| json!({"value": it, "label": it})).collect()
    }
}
