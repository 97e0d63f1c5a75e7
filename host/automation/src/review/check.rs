//! A repository's own checks and notes, in `.agents` folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_config::settings::{Kind, as_text};
use brant_sdk::front_matter::{self, FrontMatter};
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use super::{Diff, FileDiff, Severity};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Check {
    pub name: String,
    pub model: Option<String>,
    pub(super) body: String,
    pub(super) turn_limit: Option<u64>,
    pub(super) severity: Option<Severity>,
    /// Those of `developer`'s that only read. A check comes with the code under review, so it gets no others.
    pub(super) tools: Vec<String>,
    /// The folder whose files it covers, from the top of the repository.
    scope: PathBuf,
}

impl Check {
    /// Those in the folders above the changed files; or else those in `elsewhere`, which cover all.
    pub fn find(diff: &Diff, elsewhere: Option<&Path>) -> Result<Vec<Self>> {
        let places: Vec<_> = match elsewhere {
            Some(folder) => vec![(folder.real_path().context(folder.display())?, Path::new(""))],
            None => folders(&diff.files).into_iter().map(|scope| (diff.root.clone(), scope)).collect(),
        };
        let mut checks = Vec::new();
        for (top, scope) in places {
            let folder = top.join(scope).join(".agents/checks");
            if files::is_absent(&folder) {
                continue;
            }
            let mut paths = BTreeSet::new();
            for entry in fs::read_dir(&folder).context(folder.display())? {
                paths.insert(entry.context(folder.display())?.path());
            }
            for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))) {
                checks.push(Self { scope: scope.into(), ..Self::parse(&read(&top, path)?, path)? });
            }
        }
        Ok(checks)
    }

    pub(super) fn covers(&self, file: &FileDiff) -> bool {
        Path::new(&file.path).starts_with(&self.scope)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let (head, body) = match front_matter::split(text) {
            // The blank line stands for the first `---`, so that an error gives the right line.
            FrontMatter::Found { head, body } => (format!("\n{}", head.trim_end()), body),
            FrontMatter::Absent => (String::new(), text),
            FrontMatter::Unclosed => {
                return Err(Error::invalid(format_args!("{}: no `---` line closes its head", path.display())));
            }
        };
        let head: Option<BTreeMap<String, Value>> = files::parse_yaml(&head, path)?;
        let field = |name: &str, kind: Kind| {
            let is_named = |(key, _): &(&String, &Value)| key.replace('_', "-").eq_ignore_ascii_case(name);
            let value = head.iter().flatten().find(is_named).filter(|(_, value)| !value.is_null());
            value.map(|(_, value)| kind.check(value).context(format_args!("{}: {name}", path.display()))).transpose()
        };
        let text = |name, kind| Ok::<_, Error>(field(name, kind)?.as_ref().map(as_text).filter(|it| !it.is_empty()));
        let tools = field("tools", Kind::List)?.unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self {
            name: text("name", Kind::Text)?.unwrap_or_else(|| stem.into()),
            model: text("model", Kind::Text)?,
            body: body.trim().replace("\r\n", "\n"),
            turn_limit: field("turn-limit", Kind::Count(1))?.and_then(|count| count.as_u64()),
            severity: text("severity-default", Kind::Choice(&Severity::NAMES))?.and_then(|name| name.parse().ok()),
            tools: tools.as_array().into_iter().flatten().filter_map(|tool| reading_tool(&as_text(tool))).collect(),
            scope: PathBuf::new(),
        })
    }
}

fn reading_tool(name: &str) -> Option<String> {
    match name.to_lowercase().trim_start_matches("developer__") {
        "read" => Some("read".into()),
        "search" | "grep" => Some("search".into()),
        "tree" | "glob" => Some("tree".into()),
        _ => None,
    }
}

/// What the `REVIEW.md` files above `files` say, outermost first.
pub(super) fn notes(root: &Path, files: &[&FileDiff]) -> Result<String> {
    let mut notes = Vec::new();
    for folder in folders(files.iter().copied()) {
        let note = files::optional(read(root, &root.join(folder).join(".agents/REVIEW.md")))?;
        notes.extend(note.map(|note| format!("For the files in ./{}:\n{}", folder.display(), note.trim())));
    }
    Ok(notes.join("\n\n"))
}

fn folders<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> BTreeSet<&'a Path> {
    files.into_iter().flat_map(|file| Path::new(&file.path).ancestors().skip(1)).collect()
}

/// A link must not bring a file from outside the repository before the model.
fn read(top: &Path, path: &Path) -> Result<String> {
    if files::is_absent(path) {
        return Err(Error::not_found(path.display()));
    }
    if !path.real_path().context(path.display())?.starts_with(top.real_path()?) {
        return Err(Error::denied(format_args!("{}: it leads out of {}", path.display(), top.display())));
    }
    files::read_text(path)
}
