//! `brand`: making a distribution under another name.

mod manual;
mod papers;

use std::fs;
use std::path::{Path, PathBuf};

use brant_config::brand::{self, Brand};
use brant_context::App;
use brant_dist::{Format, Plan, Publication, Release};
use brant_sdk::{Context, Error, Result};
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use self::papers::Papers;
use super::plugin::{indexes, keys};
use crate::{Status, out};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a brand in the folder ./NAME
    New {
        /// The name of its command
        name: String,
    },
    /// Check a brand, and list what it ships and what in it can run commands
    Check(Input),
    /// Make a brand's distribution, with its archive, signature, install script and packages
    Build(Build),
    /// List what a plugin in Rust is built from, for the brand's bill of materials
    Bill {
        /// The folder with the plugin's Cargo.toml
        #[arg(value_name = "CRATE")]
        dir: PathBuf,
        /// Its library in the brand's folder. The bill is written beside it, as LIBRARY.cdx.json
        library: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Input {
    /// The folder that holds brand.yaml
    dir: PathBuf,
    /// Take the host and the stock plugins from this release, of any platform [default: this program]
    #[arg(long, value_name = "DIR|ARCHIVE")]
    release: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    input: Input,
    /// The folder for the distribution
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// The folder for the files to put on a server; share one between platforms [default: OUT/publish]
    #[arg(long, value_name = "DIR")]
    publish: Option<PathBuf>,
    /// The secret key that signs the archive [default: signing.key in the config folder, if there is one]
    #[arg(short, long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Also make these packages, with commas between them
    #[arg(long, value_name = "FORMATS", value_delimiter = ',', value_parser = format_parser())]
    package: Vec<Format>,
    /// Make only the distribution's folder, to try a change without raising the version
    #[arg(long, conflicts_with_all = ["publish", "package"])]
    no_publish: bool,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let find = |name: String| Format::ALL.into_iter().find(|format| format.name() == name).ok_or("no such format");
    PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(find)
}

impl Command {
    /// `papers` are the manual and the licences, as the build script packed them.
    pub fn run(self, app: &App, papers: &[u8]) -> Result<Status> {
        let report = match self {
            Self::New { name } => new(app, &name),
            Self::Check(input) => describe(&input.plan(app, &Papers::unpack(papers)?)?),
            Self::Build(build) => build.run(app, &Papers::unpack(papers)?),
            Self::Bill { dir, library } => {
                brant_dist::write_plugin_bill(&dir, &library).map(|file| format!("Wrote {}\n", file.display()))
            }
        };
        out::write(out::inert(&report?).as_bytes()).map(|()| Status::DONE)
    }
}

impl Input {
    fn plan(&self, app: &App, papers: &Papers) -> Result<Plan> {
        let release = match &self.release {
            Some(path) => Release::open(path, &papers.0)?,
            None => Release::running(&app.plugins, &papers.0)?,
        };
        let dir = match self.dir.parent() {
            Some(parent) if self.dir.ends_with(brand::FILE_NAME) => parent,
            _ => &self.dir,
        };
        let from_index =
            |brand: &Brand, entry: &str, platform: &str| indexes::library_for_brand(app, brand, entry, platform);
        let plan = Plan::new(&Path::new(".").join(dir), release, &from_index)?;
        indexes::check_brand(&plan.brand)?;
        for warning in plan.warnings().iter().chain(&plan.gaps_in_bill) {
            out::warning(warning);
        }
        Ok(plan)
    }
}

impl Build {
    fn run(self, app: &App, papers: &Papers) -> Result<String> {
        let plan = self.input.plan(app, papers)?;
        let has_key = self.key.is_some() || keys::default_key(app).exists();
        let key = has_key.then(|| keys::signing_key(app, self.key)).transpose()?;
        let brand = plan.brand.clone();
        let platform = plan.release.platform.clone();
        let documents = papers.documents(&plan)?;
        let tree = plan.assemble(documents, key.as_ref().map(|key| key.public()).transpose()?)?;

        let heading = format!("Built {} {} for {platform}.", brand.name, brand.version);
        let row = |label: &str, path: &Path| vec![label.to_owned(), path.display().to_string()];
        let mut rows = vec![row("Folder", &self.out)];
        if self.no_publish {
            tree.write_out(&self.out)?;
            return Ok(format!("{heading}\n{}", out::columns("  ", rows)));
        }

        let dir = self.publish.unwrap_or_else(|| self.out.join("publish"));
        let publication = Publication::new(&tree, &brand, key.as_ref(), &self.package, &dir)?;
        tree.write_out(&self.out)?;
        publication.write()?;
        for warning in &publication.warnings {
            out::warning(warning);
        }
        if key.is_none() {
            out::warning(format_args!(
                "the archive is not signed, so `update` will refuse it; make a key with `{} plugin keygen`",
                app.brand.name
            ));
        }
        if let Some(note) = &publication.note {
            out::note(note);
        }
        let install = publication.install_script.map(|script| match brand.update_url {
            Some(address) if script.ends_with(".ps1") => {
                format!("irm {}/{script} | iex", address.trim_end_matches('/'))
            }
            None if script.ends_with(".ps1") => {
                format!("powershell -ExecutionPolicy Bypass -File {}", dir.join(script).display())
            }
            Some(address) => format!("curl -fsSL {}/{script} | sh", address.trim_end_matches('/')),
            None => format!("sh {}", dir.join(script).display()),
        });
        rows.push(row("Archive", &publication.archive));
        rows.extend(publication.packages.iter().map(|path| row("Package", path)));
        rows.extend(install.map(|command| vec!["Install".into(), command]));
        Ok(format!("{heading}\n{}", out::columns("  ", rows)))
    }
}

fn describe(plan: &Plan) -> Result<String> {
    let section = |title: &str, rows: Vec<Vec<String>>| {
        if rows.is_empty() {
            format!("\n{title}\n  nothing\n")
        } else {
            format!("\n{title}\n{}", out::columns("  ", rows))
        }
    };
    let manifests = plan.plugins.iter().map(|library| &library.manifest);
    let plugins = manifests.map(|it| vec![it.name.clone(), it.version.clone(), it.description.clone()]);
    let routes = plan.command_routes()?.into_iter().map(|(what, how)| vec![what, how]);
    let glibc = plan.glibc()?.map(|version| format!(" It needs glibc {version} or later.")).unwrap_or_default();
    Ok(format!(
        "{} {} can be built for {}.{glibc}\n{}{}",
        plan.brand.name,
        plan.brand.version,
        plan.release.platform,
        section("Plugins", plugins.collect()),
        section("Can run commands", routes.collect())
    ))
}

fn new(app: &App, name: &str) -> Result<String> {
    Brand::check_name(name).context(format_args!("the name {name:?}"))?;
    let dir = Path::new(name);
    if dir.exists() {
        return Err(Error::invalid(format_args!("./{name} exists; pick another name, or move it away")));
    }
    let yaml = include_str!("template.yaml").replace("NAME", name);
    let write = || {
        fs::create_dir(dir)?;
        fs::write(dir.join(brand::FILE_NAME), yaml)?;
        fs::write(dir.join("prompt.md"), brand::STOCK_PROMPT)
    };
    write().context(format_args!("cannot write ./{name}"))?;
    let command = &app.brand.name;
    Ok(format!("Wrote ./{name}. Edit {name}/brand.yaml, then run:\n  {command} brand build {name} --out {name}-out\n"))
}
