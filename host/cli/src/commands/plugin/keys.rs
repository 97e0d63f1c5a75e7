//! `plugin keygen`, `sign` and `trust`.

use std::io::{IsTerminal, stderr, stdin};
use std::path::PathBuf;

use brant_base::artifact::{self, PublicKey, SigningKey};
use brant_base::files;
use brant_context::App;
use brant_loader::manifest;
use brant_sdk::{Context, Error, Result};

use super::done;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Keygen {
    /// Where to write the secret key; the public key gets the ending `.pub` [default: signing.key in the config folder]
    file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sign {
    /// The library
    file: PathBuf,
    /// The secret key, which may be one of minisign's [default: signing.key in the config folder]
    #[arg(short, long, value_name = "FILE")]
    key: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Trust {
    /// The publisher's public key. The plugins that it signs run in the host's process, unconfined
    file: Option<PathBuf>,
    /// What to call the publisher [default: the file's name]
    #[arg(long, requires = "file")]
    name: Option<String>,
}

impl Keygen {
    pub fn run(self, app: &App) -> Result<Status> {
        let secret_file = self.file.unwrap_or_else(|| default_key(app));
        let public_file = secret_file.with_extension("pub");
        if secret_file == public_file {
            return Err(Error::invalid("name the secret key's file, such as acme.key; the .pub is made beside it"));
        }
        if let Some(taken) = [&secret_file, &public_file].into_iter().find(|file| file.exists()) {
            return Err(Error::invalid("it exists, and a key is never overwritten; name another file"))
                .context(taken.display());
        }
        let password = password(app, "A password for the key (Enter for none)")?.filter(|it| !it.is_empty());
        if password.is_some() && self::password(app, "Once more")? != password {
            return Err(Error::invalid("the passwords differ; nothing was written"));
        }
        let protection = if password.is_some() { "" } else { " It has no password." };
        let (secret, public) = SigningKey::generate(password)?;
        files::write_atomic(&secret_file, secret)?;
        std::fs::write(&public_file, public.file_text()).context(public_file.display())?;
        done(format_args!(
            "Secret key: {}\nKeep it to yourself.{protection}\nPublic key: {}\nIts id is {}. Users trust it with `{} plugin trust FILE`.",
            secret_file.display(),
            public_file.display(),
            public.id(),
            app.brand.name
        ))
    }
}

impl Sign {
    pub fn run(self, app: &App) -> Result<Status> {
        let bytes = artifact::read_file(&self.file).context(self.file.display())?;
        let manifest = manifest::read_for_any_system(&bytes).context(self.file.display())?;
        let key = signing_key(app, self.key)?;
        let signature = key.sign(&bytes, &format!("{} {}", manifest.name, manifest.version))?;
        let path = artifact::signature_path(&self.file);
        std::fs::write(&path, signature).context(path.display())?;
        done(format_args!("Wrote {} with the key {}.", path.display(), key.public()?.id()))
    }
}

impl Trust {
    pub fn run(self, app: &App) -> Result<Status> {
        let publishers = app.plugins.publishers();
        let Some(file) = self.file else {
            for publisher in publishers.read() {
                let publisher = publisher?;
                out::line(format_args!("{}  {}", publisher.key.id(), out::inert(&publisher.name)))?;
            }
            return Ok(Status::DONE);
        };
        let key = PublicKey::read(&file)?;
        let name = self.name.unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into());
        publishers.add(&name, &key)?;
        done(format_args!("Trusting {name} (key {}). The plugins that it signs run unconfined.", key.id()))
    }
}

/// The key in `file`, or else the user's default one, unlocked.
pub fn signing_key(app: &App, file: Option<PathBuf>) -> Result<SigningKey> {
    let key_file = file.unwrap_or_else(|| default_key(app));
    let missing = || {
        let variable = app.brand.variable("KEY_PASSWORD");
        Error::invalid(format_args!("the key has a password; use a terminal, or set {variable}"))
    };
    let read = SigningKey::read(&key_file, || password(app, "The key's password")?.ok_or_else(missing));
    files::optional(read)?.ok_or_else(|| {
        let file = key_file.display();
        let command = &app.brand.name;
        Error::not_found(format_args!("{file}: no such key; run `{command} plugin keygen`, or give one with --key"))
    })
}

pub fn default_key(app: &App) -> PathBuf {
    app.paths.own.config.join("signing.key")
}

/// From the environment, else from the user, if there is one to ask.
fn password(app: &App, question: &str) -> Result<Option<String>> {
    match std::env::var(app.brand.variable("KEY_PASSWORD")) {
        Ok(password) => Ok(Some(password)),
        Err(_) if stdin().is_terminal() && stderr().is_terminal() => {
            Ok(Some(cliclack::password(question).allow_empty().interact()?))
        }
        Err(_) => Ok(None),
    }
}
