//! What a distribution has to read: the manual, man pages and completions.

use std::collections::BTreeMap;
use std::io::read_to_string;

use brant_dist::{Plan, Tree};
use brant_sdk::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use flate2::bufread::DeflateDecoder;

use super::manual;
use crate::commands::completion::built_whole;
use crate::commands::{definition, offered};

/// The manual's pages and the licences, by path.
pub struct Papers(pub BTreeMap<String, String>);

impl Papers {
    pub fn unpack(deflated: &[u8]) -> Result<Self> {
        Ok(Self(serde_json::from_str(&read_to_string(DeflateDecoder::new(deflated))?)?))
    }

    pub fn documents(&self, plan: &Plan) -> Result<Tree> {
        let brand = &plan.brand;
        let name = &plan.brand.name;
        let mut tree = Tree::default();
        let sources = self.0.iter().filter_map(|(path, text)| Some((path.strip_prefix("manual/")?, text.as_str())));
        for (file, page) in manual::edition(sources, plan)? {
            tree.add(format!("share/{name}/manual/{file}"), page)?;
        }

        let manifests = plan.plugins.iter().map(|library| &library.manifest);
        let command = manifests.fold(definition(brand), offered::extend_with);
        let mut completed = built_whole(command.clone(), name);
        for (shell, path) in [
            (Shell::Bash, format!("share/bash-completion/completions/{name}")),
            (Shell::Zsh, format!("share/zsh/site-functions/_{name}")),
            (Shell::Fish, format!("share/fish/vendor_completions.d/{name}.fish")),
            (Shell::PowerShell, format!("share/{name}/completions.ps1")),
        ] {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut completed, name, &mut script);
            tree.add(path, script)?;
        }
        let mut command = command.disable_help_subcommand(true);
        command.build();
        add_man_pages(&command, &format!("{name} {}", brand.version), &mut tree)?;
        Ok(tree)
    }
}

fn add_man_pages(command: &Command, source: &str, tree: &mut Tree) -> Result<()> {
    let man = Man::new(command.clone()).source(source);
    let mut page = Vec::new();
    man.render(&mut page)?;
    tree.add(format!("share/man/man1/{}", man.get_filename()), page)?;
    for it in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        add_man_pages(it, source, tree)?;
    }
    Ok(())
}
