//! `policy`: publishing a brand's live policy, and looking at the one that holds here.

use std::path::{Path, PathBuf};

use brant_config::brand::Brand;
use brant_config::identity::Identity;
use brant_config::live_policy::LivePolicy;
use brant_context::App;
use brant_dist::PolicyDraft;
use brant_sdk::{Error, Result};
use clap::Subcommand;
use jiff::Timestamp;

use super::info::sections;
use super::plugin::keys;
use crate::{Status, out};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the policies that bind you, and how fresh the live one is
    Show,
    /// Fetch the live policy now
    Refresh,
    /// Sign a brand's live policy, and write the file to put on its server
    Publish(Publish),
}

#[derive(clap::Args)]
pub struct Publish {
    /// The folder that holds brand.yaml
    dir: PathBuf,
    /// The folder for the files to put on the server
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// The policy [default: policy.yaml in the brand's folder]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The secret key that signs it [default: signing.key in the config folder]
    #[arg(short, long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        match self {
            Self::Show => show(app),
            Self::Refresh => {
                let none = || Error::not_found(format_args!("{} has no live policy", app.brand.name));
                app.policy.live().ok_or_else(none)?.fetch(&app.http)?;
                app.policy.refresh(&app.brand)?;
                show(app)
            }
            Self::Publish(publish) => publish.run(app),
        }
    }
}

impl Publish {
    fn run(self, app: &App) -> Result<Status> {
        let brand = Brand::from_dir(&Path::new(".").join(&self.dir))?;
        let draft = PolicyDraft::read(&brand, &self.file.unwrap_or_else(|| self.dir.join("policy.yaml")))?;
        let plugins = app.plugins.all();
        for warning in draft.warnings(&Vec::from_iter(plugins.iter().map(|plugin| &plugin.manifest)))? {
            out::warning(warning);
        }
        let published = draft.publish(&keys::signing_key(app, self.key)?, &self.to)?;
        let rows = [
            ["File", &published.file.display().to_string()],
            ["Serve it at", &published.url],
            ["Expires", &format!("{}; publish it again before then", time(published.expires_at))],
        ];
        let rows = out::columns("  ", rows.map(|row| row.map(String::from).to_vec()));
        out::write(out::inert(&format!("Signed policy {} of {}.\n{rows}", published.serial, brand.name)).as_bytes())?;
        Ok(Status::DONE)
    }
}

/// It fails as a session would, if the live policy allows no work.
fn show(app: &App) -> Result<Status> {
    let mut tables = Vec::from_iter(app.policy.live().map(|live| ("Live policy".to_owned(), live_rows(app, live))));
    tables.extend(app.policy.parts().iter().map(|part| (format!("Rules in {}", part.place()), sections::policy(part))));
    tables.retain(|(_, rows)| !rows.is_empty());
    let tables =
        Vec::from_iter(tables.into_iter().map(|(title, rows)| format!("{title}\n{}", out::columns("  ", rows))));
    let text = if tables.is_empty() { "No policy binds you.\n".into() } else { tables.join("\n") };
    out::write(out::inert(&app.secrets.redact(&text)).as_bytes())?;
    app.policy.live().map_or(Ok(()), |live| live.check())?;
    Ok(Status::DONE)
}

fn live_rows(app: &App, live: &LivePolicy) -> sections::Rows {
    let mut rows = vec![vec!["address".into(), live.url.clone()]];
    let mut add = |name: &str, value: String| rows.push(vec![name.into(), value]);
    add("fetched", time(live.fetched_at()));
    if let Some(signed) = live.held() {
        add("serial", signed.serial.to_string());
        if let Ok(document) = &signed.document {
            add("expires", time(signed.expires_at()));
            add("refresh", document.refresh.to_string());
            add("grace", document.grace.to_string());
        }
    }
    for notice in live.notices() {
        add("notice", notice);
    }
    if app.brand.sign_in.is_some() {
        let identity = Identity::read(&app.paths);
        add("user", identity.as_ref().map_or_else(|| "not signed in".into(), |identity| identity.name.clone()));
        let groups = match identity.and_then(|identity| identity.groups) {
            Some(groups) if groups.is_empty() => "none".into(),
            Some(groups) => groups.join(", "),
            None => "not known".into(),
        };
        add("groups", groups);
    }
    rows
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or_else(|| "never".into(), |time| time.strftime("%F %T UTC").to_string())
}
