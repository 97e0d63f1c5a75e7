//! A distribution in the forms that package managers take. Only the msi needs outside programs.
//!
//! A new format is a module with an `architecture`, a `file_name` and a `build`, and a variant of [`Format`].

mod about;
mod apparmor;
pub mod brew;
mod deb;
mod dependencies;
mod files;
mod launcher;
mod layout;
mod msi;
pub mod npm;
mod rpm;

use brant_sdk::Result;

pub use self::about::{About, check_keys};
use crate::packaged::Format;
use crate::tree::Tree;

pub fn exists_for(format: Format, platform: &str) -> bool {
    match format {
        Format::Deb => deb::architecture(platform).is_some(),
        Format::Rpm => rpm::architecture(platform).is_some(),
        Format::Npm => npm::architecture(platform).is_some(),
        Format::Brew => brew::architecture(platform).is_some(),
        Format::Msi => msi::architecture(platform).is_some(),
    }
}

/// The name of each package that this version can have for `platform`.
pub fn file_names(about: &About, platform: &str) -> Vec<String> {
    let names = [deb::file_name, rpm::file_name, npm::file_name, msi::file_name].map(|name| name(about, platform));
    names.into_iter().flatten().chain([npm::main_file_name(about)]).collect()
}

/// The packages of one format, each after its file's name.
pub fn build(
    format: Format,
    about: &About,
    distribution: &Tree,
    warnings: &mut Vec<String>,
) -> Result<Vec<(String, Vec<u8>)>> {
    let platform = about.platform;
    // No error, so that one list of formats can serve a loop over platforms.
    if !exists_for(format, platform) {
        warnings.push(format!("there is no {} package for {platform}, so none was made", format.name()));
        return Ok(Vec::new());
    }
    let named = |name: Option<String>, bytes| (name.unwrap_or_default(), bytes);
    Ok(match format {
        Format::Deb => vec![named(deb::file_name(about, platform), deb::build(about, distribution, warnings)?)],
        Format::Rpm => vec![named(rpm::file_name(about, platform), rpm::build(about, distribution)?)],
        Format::Npm => vec![
            named(npm::file_name(about, platform), npm::build(about, distribution)?),
            (npm::main_file_name(about), npm::build_main(about)?),
        ],
        Format::Msi => vec![named(msi::file_name(about, platform), msi::build(about, distribution)?)],
        // A formula only points to the archives.
        Format::Brew => Vec::new(),
    })
}
