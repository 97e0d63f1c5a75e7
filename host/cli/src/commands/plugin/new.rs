//! `plugin new`: a plugin that builds and passes its tests as it stands.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use brant_context::App;
use brant_loader::manifest;
use brant_sdk::{Context, Error, Result};
use clap::ValueEnum;

use crate::{Status, out};

/// Paths and texts, each ended by a NUL. A path starts with a language, or with `LANGUAGE-KIND`.
const TEMPLATES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/templates.deflate"));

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

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Rust,
    C,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let name = &self.name;
        if !manifest::is_name(name) || !name.starts_with(|first: char| first.is_ascii_lowercase()) {
            return Err(Error::invalid(format_args!(
                "{name:?} cannot name a plugin; use up to 64 lower-case letters, digits, `-` or `_`, a letter first"
            )));
        }
        if matches!(self.lang, Language::C) && !matches!(self.kind, Kind::Provider | Kind::Extension) {
            return Err(Error::invalid("C has templates for a provider and an extension; start from one, or use Rust"));
        }
        fs::create_dir(name).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Error::invalid(format_args!("./{name} already exists; choose another name")),
            _ => Error::other(format_args!("cannot make ./{name}: {error}")),
        })?;
        self.write(&app.brand.name).inspect_err(|_| drop(fs::remove_dir_all(name)))?;
        let test = match self.lang {
            Language::Rust => "cargo test",
            Language::C => "make test",
        };
        out::note(format_args!("Made ./{name}. Try `cd {name} && {test}`; its README.md goes on from there."));
        Ok(Status::DONE)
    }

    fn write(&self, program: &str) -> Result<()> {
        let archive = io::read_to_string(flate2::bufread::DeflateDecoder::new(TEMPLATES))?;
        let language = word(self.lang);
        let kind = word(self.kind);
        let blanks = self.blanks(program, &kind);
        let mut fields = archive.split('\0');
        while let (Some((folder, path)), Some(text)) = (fields.next().and_then(|it| it.split_once('/')), fields.next())
        {
            if folder != language && folder != format!("{language}-{kind}") {
                continue;
            }
            let blanks = if path.starts_with("vendor/") { &[][..] } else { &blanks };
            let text = blanks.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value));
            let path = Path::new(&self.name).join(path.replace("NAME", &self.name));
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
            written.context(path.display())?;
        }
        Ok(())
    }

    fn blanks(&self, program: &str, kind: &str) -> [(&'static str, String); 7] {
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
        [
            ("{{name}}", name.clone()),
            ("{{NAME}}", upper),
            ("{{kind}}", kind.into()),
            ("{{program}}", program.into()),
            ("{{library}}", format!("{DLL_PREFIX}{stem}{DLL_SUFFIX}")),
            // A subcommand takes over the whole process, so it cannot run isolated.
            ("{{trust}}", if matches!(self.kind, Kind::Command) { " --trust".into() } else { String::new() }),
            ("{{try}}", trial),
        ]
    }
}

/// A choice as the user types it.
fn word(choice: impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}
