//! `plugin publish`, `withdraw` and `renew`.

use std::path::PathBuf;

use brant_base::artifact::SigningKey;
use brant_config::plugin_lock::Kind;
use brant_context::App;
use brant_index::{Location, Outcome, Package, Publication, Wanted};
use brant_sdk::{Context, Error, Result};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::location;
use crate::commands::plugin::{check, done, keys};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Publish {
    /// Libraries, with those of all platforms of a version at once, or the folders of bundles
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// Pass over a version that the index has, where other files would be an error
    #[arg(long)]
    skip_published: bool,
    /// For the check: a value for a setting or secret
    #[arg(long, value_name = "NAME=VALUE", value_parser = check::assignment)]
    set: Vec<(String, String)>,
    /// Run the check unconfined
    #[arg(long)]
    trust: bool,
}

#[derive(clap::Args)]
pub struct Withdraw {
    /// The version to refuse from now on
    #[arg(value_name = "NAME@VERSION")]
    version: String,
    /// What its users are told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Target {
    /// oci://HOST/NAME, a folder, or the name of an index that you have added
    #[arg(long, visible_alias = "from", value_name = "INDEX")]
    to: String,
    /// The secret key that signs the catalogue [default: signing.key in the config folder]
    #[arg(short, long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// When the catalogue expires: a date, or a time from now such as 30d or 5y [default: in 90d, or later if it did]
    #[arg(long, value_name = "WHEN", value_parser = expiry)]
    expires: Option<Timestamp>,
}

impl Publish {
    pub fn run(self, app: &App) -> Result<Status> {
        let (location, key) = self.target.open(app)?;
        let mut packages = Package::read_all(&self.files, &key, &app.plugins.publishers().keys())?;
        if self.skip_published {
            let publication = begin(app, &location, &key)?;
            packages.retain(|package| {
                let is_new = publication.outcome(package) == Outcome::New;
                if !is_new {
                    out::note(format_args!("Passing over {package}, which the index has."));
                }
                is_new
            });
        }
        // Before the index is touched, so that a failure makes no folder and no other publisher has to wait.
        for package in &packages {
            self.check(package)?;
        }

        let mut publication = begin(app, &location, &key)?;
        let mut lines = Vec::new();
        for package in &packages {
            publication.check(package)?;
            lines.push(match publication.outcome(package) {
                Outcome::New if package.kind == Kind::Bundle => format!("Published the bundle {package}."),
                Outcome::New => format!("Published {package} for {}.", package.platforms().join(", ")),
                _ => format!("{package} was published before, with the same files."),
            });
        }
        for package in &packages {
            publication.add(package).context(&location)?;
        }
        if publication.is_of_a_new_index() {
            let command = &app.brand.name;
            let key = key.public()?;
            lines.push(format!(
                "Users add the new index with:\n  {command} plugin index add NAME {location} --key {key}"
            ));
        }
        self.target.commit(publication, &location, lines)
    }

    fn check(&self, package: &Package) -> Result<()> {
        match package.own_library() {
            Some(library) => check::library(library, &self.set, self.trust).context("nothing was published"),
            None => {
                if package.kind == Kind::Plugin {
                    out::warning(format_args!(
                        "{package} is not built for this machine, so only its manifest is checked"
                    ));
                }
                Ok(())
            }
        }
    }
}

impl Withdraw {
    pub fn run(self, app: &App) -> Result<Status> {
        let wanted = Wanted::parse(&self.version).filter(|wanted| wanted.index.is_none());
        let wanted = wanted.ok_or_else(|| Error::invalid("expected NAME@VERSION, such as gateway@1.2.0"))?;
        let version = wanted.exact_version()?;
        let (location, key) = self.target.open(app)?;
        let mut publication = begin_on_existing(app, &location, &key)?;
        publication.withdraw(&wanted.name, &version, self.reason.as_deref().unwrap_or_default())?;
        self.target.commit(publication, &location, vec![format!("Withdrew {wanted}.")])
    }
}

impl Target {
    /// `plugin renew`.
    pub fn renew(self, app: &App) -> Result<Status> {
        let (location, key) = self.open(app)?;
        self.commit(begin_on_existing(app, &location, &key)?, &location, Vec::new())
    }

    fn open(&self, app: &App) -> Result<(Location, SigningKey)> {
        Ok((location(app, &self.to)?, keys::signing_key(app, self.key.clone())?))
    }

    fn commit(&self, publication: Publication<'_>, location: &Location, mut lines: Vec<String>) -> Result<Status> {
        let catalogue = publication.commit(self.expires).context(location)?;
        let date = catalogue.expires.strftime("%F");
        lines.push(format!("The catalogue of {location} has the serial {}, and expires on {date}.", catalogue.serial));
        lines.push("Before then, publish again or use `plugin renew`.".into());
        done(lines.join("\n"))
    }
}

fn begin<'a>(app: &App, location: &Location, key: &'a SigningKey) -> Result<Publication<'a>> {
    Publication::begin(location, key, &app.paths.own.state, &app.http).context(location)
}

fn begin_on_existing<'a>(app: &App, location: &Location, key: &'a SigningKey) -> Result<Publication<'a>> {
    let absent = || Error::not_found(format_args!("{location}: there is no index; check the place"));
    if matches!(location, Location::Folder(folder) if !folder.is_dir()) {
        return Err(absent());
    }
    Some(begin(app, location, key)?).filter(|publication| !publication.is_of_a_new_index()).ok_or_else(absent)
}

fn expiry(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let after = |span: Span| now.to_zoned_datetime(TimeZone::UTC).checked_add(span);
    let on = || text.parse::<Date>()?.to_zoned_datetime(TimeZone::UTC);
    let time = text.parse().or_else(|_| text.parse().and_then(after).or_else(|_| on()).map(|time| time.timestamp()));
    match time {
        Ok(time) if time > now => Ok(time),
        Ok(_) => Err("that is in the past"),
        Err(_) => Err("give a date such as 2031-06-30, or a time from now such as 30d or 5y"),
    }
}
