//! `plugin update-sdk`: replaces the copy of the SDK that `plugin new` left in a plugin's folder.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_context::App;
use brant_sdk::{Context, Error, Result};

use super::templates::{self, Language, Template};
use crate::{Status, out};

/// A file of each language's SDK that no other has.
const MARKERS: [(&str, Language); 3] =
    [("vendor/brant-sdk/Cargo.toml", Language::Rust), ("brant/brant.go", Language::Go), ("brant.h", Language::C)];

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let Some((_, language)) = MARKERS.into_iter().find(|(marker, _)| self.folder.join(marker).is_file()) else {
            return Err(Error::not_found(format_args!(
                "{} has no copy of the SDK; name a folder that `{} plugin new` made",
                self.folder.display(),
                app.brand.name
            )));
        };
        let mut sdk = templates::of(language, None)?;
        sdk.retain(|template| template.is_of_the_sdk(language));
        if sdk.iter().all(|template| self.has(template)) {
            out::note("The SDK is up to date.");
            return Ok(Status::DONE);
        }
        let kept = self.replace(language, &sdk)?;
        out::note(format_args!("Updated the SDK. The old one, with any changes of yours, is in {}.", kept.display()));
        Ok(Status::DONE)
    }

    /// A checkout may have changed the line endings.
    fn has(&self, template: &Template) -> bool {
        files::read_text(&self.folder.join(&template.path)).is_ok_and(|text| text.lines().eq(template.text.lines()))
    }

    /// Gives the folder that holds what was there. Nothing moves until the new files are whole.
    fn replace(&self, language: Language, sdk: &[Template]) -> Result<PathBuf> {
        let fresh = tempfile::tempdir_in(&self.folder).context(self.folder.display())?;
        for template in sdk {
            template.write_into(fresh.path())?;
        }
        let kept = self.unused_folder();
        for name in language.sdk_paths() {
            let place = self.folder.join(name);
            if !files::is_absent(&place) {
                move_to(&place, &kept.join(name))?;
            }
            move_to(&fresh.path().join(name), &place)?;
        }
        Ok(kept)
    }

    /// Go's tools pass over a folder whose name starts with `_`.
    fn unused_folder(&self) -> PathBuf {
        let mut folder = self.folder.join("_old-sdk");
        let mut number = 1;
        while !files::is_absent(&folder) {
            number += 1;
            folder = self.folder.join(format!("_old-sdk-{number}"));
        }
        folder
    }
}

fn move_to(from: &Path, to: &Path) -> Result<()> {
    let moved = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to));
    moved.context(format_args!("cannot move {} to {}", from.display(), to.display()))
}
