//! The sheets of a plugin that is here, and of what an install or a rollback would make of it.

use brant_base::artifact::Version;
use brant_sdk::{Error, Result};

use crate::install::changes_to_installed;
use crate::sheet::Sheet;
use crate::site::Installed;
use crate::{Catalogue, Plugin, Source, Step, grants};

/// What a rollback would put into use.
pub struct Rollback {
    /// None for the plugin that comes with the program.
    pub hash: Option<String>,
    pub sheet: Sheet,
}

impl Catalogue {
    /// Who signed a plugin, and what it asks for.
    pub fn describe(&self, plugin: &Plugin) -> Result<Sheet> {
        let mut sheet = Sheet::default();
        match plugin.source {
            // There is no signature to find, and looking would unpack it.
            Source::Bundled => sheet.add("Signed by", "nobody apart: it is inside the program"),
            Source::Installed => {
                let current = self.versions(&plugin.manifest.name)?.and_then(|item| item.into_current());
                sheet.add_signer(current.and_then(|current| current.signer).as_ref(), self.publishers());
            }
            _ => sheet.add_signer(plugin.file_signer().as_ref(), self.publishers()),
        }
        sheet.add_needs(&plugin.manifest, plugin.trusted);
        Ok(sheet)
    }

    pub fn describe_step(&self, step: &Step) -> Sheet {
        let mut sheet = Sheet::default();
        sheet.add_identity(step.manifest());
        if let Some((version, source)) = &step.replaces {
            sheet.add("Replaces", format_args!("{version} ({source})"));
        }
        sheet.add_signer(step.request.candidate.signer.as_ref(), self.publishers());
        sheet.add_needs(step.manifest(), step.is_trusted());
        sheet.add_changes(&step.changes);
        if let Some(folder) = &step.withheld_data {
            let folder = folder.display();
            sheet.add(
                "Data",
                format_args!(
                    "its own. It gets neither the earlier plugin's folder ({folder}), nor its sign-ins or approvals. \
                     They are kept, and `plugin install --inherit-data` hands them over"
                ),
            );
        } else if step.request.inherit_data {
            sheet.add("Data", "the folder, sign-ins and approvals of the earlier plugin of this name");
        }
        sheet
    }

    /// A kept version, as it would run.
    pub fn describe_version(&self, version: &Version<Installed>) -> Result<Sheet> {
        let manifest = version.details.manifest()?;
        let has_publisher = version.signer.as_ref().is_some_and(|key| self.publishers().find(key).is_some());
        let is_isolated = self.site.isolated_names()?.contains(&manifest.name);
        let mut sheet = Sheet::default();
        sheet.add_identity(&manifest);
        sheet.add_signer(version.signer.as_ref(), self.publishers());
        sheet.add_needs(&manifest, (version.details.trusted || has_publisher) && !is_isolated);
        Ok(sheet)
    }

    /// What [`roll_back`](Self::roll_back) would do with the same arguments.
    pub fn describe_rollback(&self, name: &str, to: Option<&str>) -> Result<Rollback> {
        let item = self.installed_item(name)?;
        let target = self.rollback_target(name, &item, to)?.and_then(|position| item.versions.get(position));
        let mut sheet = match target {
            Some(target) => self.describe_version(target)?,
            None => self.describe_shipped(name)?,
        };
        if let Some(current) = item.current() {
            sheet.add("Replaces", format_args!("{} ({})", current.version, Source::Installed));
        }
        let Some(target) = target else { return Ok(Rollback { hash: None, sheet }) };
        let manifest = target.details.manifest()?;
        let signer = target.signer.as_ref();
        if let Some(current) = item.current() {
            sheet.add_changes(&changes_to_installed(&manifest, signer, current, None));
        } else if let Some(shipped) = self.shipped(name) {
            let is_makers = signer.is_some_and(|key| shipped.is_made_by(key, &self.site));
            sheet.add_changes(&self.changes_to_shipped(&manifest, &shipped, is_makers));
        }
        Ok(Rollback { hash: Some(target.hash.clone()), sheet })
    }

    /// What becomes of the installed plugins if a publisher is no longer trusted.
    pub fn describe_distrust(&self, name: &str) -> Result<Sheet> {
        let publisher = self.publishers().read().into_iter().flatten().find(|publisher| publisher.name == name);
        let missing = || Error::not_found(format_args!("no trusted publisher is called `{name}`"));
        let key = publisher.ok_or_else(missing)?.key;
        let mut sheet = Sheet::default();
        sheet.add("Publisher", name);
        sheet.add("Key", key.id());
        for plugin in self.installed()?.iter().filter(|plugin| plugin.signer.as_ref() == Some(&key)) {
            let outcome = match grants::check_isolable(&plugin.manifest) {
                _ if plugin.trusted => "stays trusted, as that very file is".into(),
                Ok(()) => "runs isolated, with only what it asks for".into(),
                Err(error) => format!("stops working: {error}"),
            };
            sheet.add(Sheet::CHANGED, format_args!("{} {} {outcome}", plugin.name, plugin.version));
        }
        Ok(sheet)
    }

    fn describe_shipped(&self, name: &str) -> Result<Sheet> {
        let missing = || Error::not_found(format_args!("no plugin called {name} comes with the program"));
        let plugin = self.shipped_plugin(name).ok_or_else(missing)?;
        let mut sheet = Sheet::default();
        sheet.add_identity(&plugin.manifest);
        sheet.add("Source", plugin.source);
        sheet.0.extend(self.describe(&plugin)?.0);
        Ok(sheet)
    }
}
