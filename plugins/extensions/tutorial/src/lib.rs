//! The `tutorial` extension: lessons that the model takes the user through. A brand's `tutorials` folder adds more.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;

use brant_sdk::service::{HostInfo, Level};
use brant_sdk::{Call, Error, Extension, Host, Open, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

brant_sdk::export!(include_str!("../manifest.json"), extension: Tutorials);

const STOCK: &[(&str, &str)] = &[
    ("first-game", include_str!("../lessons/first-game.md")),
    ("first-recipe", include_str!("../lessons/first-recipe.md")),
    ("build-mcp-extension", include_str!("../lessons/build-mcp-extension.md")),
    ("build-plugin", include_str!("../lessons/build-plugin.md")),
    ("build-brand", include_str!("../lessons/build-brand.md")),
];

const TEACHING: &str = "Teach this lesson one step at a time: say what the step is for, do it, show what happened, \
    and wait for the user before the next. Follow their ideas where they differ. A name after a code fence's language \
    is the file to write. Start each block of commands in the working folder; a `text` block after it is part of what \
    it prints. If a file or folder is there already, choose another name.";

/// Limit: a lesson of the tutorial, in bytes. Past it: refused.
const MAX_BYTES: u64 = 64 << 10;

struct Tutorials {
    host: HostInfo,
    lessons: BTreeMap<String, Cow<'static, str>>,
}

impl Extension for Tutorials {
    fn open(host: &Host, _open: Open) -> Result<Self> {
        let info = host.info()?;
        let mut lessons: BTreeMap<_, _> = STOCK.iter().map(|(name, text)| (name.to_string(), (*text).into())).collect();
        let entries = info.brand_dir.iter().flat_map(|dir| fs::read_dir(dir.join("tutorials"))).flatten().flatten();
        for path in entries.map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
                match read(&path) {
                    Ok(text) if text.trim().is_empty() => drop(lessons.remove(&name)),
                    Ok(text) => drop(lessons.insert(name, text.into())),
                    Err(error) => host.log(Level::Warning, format!("skipped {}: {error}", path.display())),
                }
            }
        }
        Ok(Self { host: info, lessons })
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<LoadTutorial>()
    }

    fn instructions(&self, _call: &Call) -> Result<String> {
        Ok(format!("When the user wants to learn, or is new here, offer one of these tutorials:{}", self.list()))
    }
}

impl Tutorials {
    fn list(&self) -> String {
        let line = |(name, text): (&String, &Cow<str>)| {
            let heading = text.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(name);
            format!("\n- {name}: {:.200}", self.fill_in(heading))
        };
        self.lessons.iter().map(line).collect()
    }

    fn fill_in(&self, text: &str) -> String {
        let blanks = [
            ("{{program}}", self.host.name.as_str()),
            ("{{product}}", &self.host.display_name),
            ("{{lib}}", DLL_PREFIX),
            ("{{.so}}", DLL_SUFFIX),
        ];
        blanks.iter().fold(text.into(), |text, (blank, value)| text.replace(blank, value))
    }
}

fn read(path: &Path) -> Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(Error::invalid("a lesson is a file of at most 64 KiB"));
    }
    Ok(brant_sdk::text::read(path)?.replace("\r\n", "\n"))
}

/// Load a tutorial, to take the user through it.
#[derive(Deserialize, JsonSchema)]
struct LoadTutorial {
    name: String,
}

impl Tool<Tutorials> for LoadTutorial {
    const NAME: &'static str = "load_tutorial";
    const READ_ONLY: bool = true;

    fn run(self, tutorials: &Tutorials, _call: &Call) -> Result<ToolResult> {
        let name = self.name.trim().to_lowercase();
        match tutorials.lessons.get(&name) {
            Some(text) => Ok(ToolResult::text(format!("{}\n\n{TEACHING}", tutorials.fill_in(text.trim())))),
            None => {
                Err(Error::not_found(format_args!("there is no tutorial `{name}`; there are:{}", tutorials.list())))
            }
        }
    }
}
