//! `plugin new`: a plugin that builds and passes its tests as it stands.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use brant_config::brand::Brand;
use brant_context::App;
use brant_loader::manifest;
use brant_sdk::{Error, Result};
use clap::ValueEnum;

use super::templates::{self, Language, word};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// What the plugin offers
    kind: Kind,
    /// Its name, and that of the folder to make
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, ignore_case = true, default_value_t = Language::Rust)]
    lang: Language,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Provider,
    Extension,
    Middleware,
    Guard,
    Command,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let name = &self.name;
        if !manifest::is_name(name) || !name.starts_with(|first: char| first.is_ascii_lowercase()) {
            return Err(Error::invalid(format_args!(
                "{name:?} cannot name a plugin; use up to 64 lower-case letters, digits, `-` or `_`, a letter first"
            )));
        }
        if self.lang != Language::Rust && !matches!(self.kind, Kind::Provider | Kind::Extension) {
            let language = if self.lang == Language::C { "C" } else { "Go" };
            return Err(Error::invalid(format_args!(
                "{language} has templates for a provider and an extension; start from one, or use Rust"
            )));
        }
        fs::create_dir(name).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Error::invalid(format_args!("./{name} already exists; choose another name")),
            _ => Error::other(format_args!("cannot make ./{name}: {error}")),
        })?;
        self.write(&app.brand).inspect_err(|_| drop(fs::remove_dir_all(name)))?;
        let test = match self.lang {
            Language::Rust => "cargo test",
            Language::C => "make test",
            Language::Go => "go test",
        };
        out::note(format_args!("Made ./{name}. Try `cd {name} && {test}`; its README.md goes on from there."));
        Ok(Status::DONE)
    }

    fn write(&self, brand: &Brand) -> Result<()> {
        let kind = word(self.kind);
        let blanks = self.blanks(brand, &kind);
        let groups = [templates::common()?, templates::of(self.lang, None)?, templates::of(self.lang, Some(&kind))?];
        for mut template in groups.into_iter().flatten() {
            if !template.is_of_the_sdk(self.lang) {
                for (blank, value) in &blanks {
                    template.text = template.text.replace(blank, value);
                }
                template.path = template.path.replace("NAME", &self.name);
            }
            template.write_into(Path::new(&self.name))?;
        }
        Ok(())
    }

    fn blanks(&self, brand: &Brand, kind: &str) -> [(&'static str, String); 10] {
        let program = brand.name.as_str();
        let name = &self.name;
        let stem = self.name.replace('-', "_");
        let upper = stem.to_uppercase();
        let trial = match self.kind {
            Kind::Provider => format!(
                "export {upper}_HOST=https://gateway.example {upper}_API_KEY=...\n\
                 {program} run --provider {name} --model MODEL -t 'Hello'"
            ),
            Kind::Extension => format!("{program} run --with-builtin {name} -t 'How many words are in README.md?'"),
            Kind::Middleware => format!("{program}    # type `/{name} Answer in French`, and then a question"),
            Kind::Guard => format!("{program} run -t 'Add a comment to Cargo.lock'"),
            Kind::Command => format!("{program} {name} world    # a subcommand cannot run isolated, hence --trust"),
        };
        // A subcommand takes over the whole process.
        let can_be_isolated = !matches!(self.kind, Kind::Command) && brant_os::confine::available().is_ok();
        let build_steps: Vec<_> = self.lang.build_steps().iter().map(|line| format!("      {line}")).collect();
        [
            // First, as the steps have blanks of their own.
            ("{{build steps}}", build_steps.join("\n")),
            ("{{key password}}", brand.variable("KEY_PASSWORD")),
            ("{{stem}}", stem.clone()),
            ("{{name}}", name.clone()),
            ("{{NAME}}", upper),
            ("{{kind}}", kind.into()),
            ("{{program}}", program.into()),
            ("{{library}}", format!("{DLL_PREFIX}{stem}{DLL_SUFFIX}")),
            ("{{trust}}", if can_be_isolated { String::new() } else { " --trust".into() }),
            ("{{try}}", trial),
        ]
    }
}
