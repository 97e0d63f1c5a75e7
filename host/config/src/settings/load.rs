//! Finding, reading and checking the sources of settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_base::files;
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};
use serde_json::Map;

use super::layer::{self, Layer, Owner};
use super::{ExtensionConfig, Loaded, Mode, Project, Settings, Trust, known, near_miss};
use crate::brand::{Brand, FILE_NAME};
use crate::claude_code::Setup;
use crate::names::Names;
use crate::paths::Paths;
use crate::policy::Policy;
use crate::values::document::Document;
use crate::{Config, goose};

/// What is to be said of the projects' configs that do not count.
#[derive(Default)]
struct PassedOver {
    warnings: Vec<String>,
    lapse: Option<Error>,
}

impl Settings {
    /// Reads and checks everything that applies in `working_dir`.
    pub fn load(config: &Config, working_dir: impl AsRef<Path>) -> Result<Self> {
        let working_dir = working_dir.as_ref();
        let settings = Self::load_with(config, working_dir, Setup::find(config, working_dir))?;
        if settings.claude_code.is_empty() || settings.flag("READ_CLAUDE_CODE")? {
            return Ok(settings);
        }
        Self::load_with(config, working_dir, Setup::default())
    }

    fn load_with(config: &Config, working_dir: &Path, claude_code: Setup) -> Result<Self> {
        let mut passed_over = PassedOver::default();
        let mut documents = Vec::new();
        for project in Project::at_and_above(config, working_dir)? {
            passed_over.warnings.extend(project.warning(config));
            passed_over.lapse = project.check_not_lapsed(config).err();
            if project.trust == Trust::Trusted {
                documents.push(Document::parse(project.text, &project.file)?);
            }
        }
        let projects = documents.len();
        documents.extend(users_documents(&config.paths)?);
        for servers in claude_code.servers.iter().rev() {
            let values = Map::from_iter([("extensions".into(), servers.entries.clone().into())]);
            documents.push(Document::new(servers.file.clone(), String::new(), values));
        }
        passed_over.warnings.extend(claude_code.warnings.iter().cloned());
        let mut settings = Self::assemble(&config.brand, &config.paths, &config.policy, documents, passed_over)?;
        settings.projects = projects;
        settings.claude_code = Arc::new(claude_code);
        for layer in &settings.loaded.layers {
            near_miss::check_document(config, &layer.document)?;
        }
        near_miss::check_variables(config)?;
        settings.with_variables_checked()
    }

    /// What applies in every folder.
    pub(crate) fn outside_projects(brand: &Brand, paths: &Paths, policy: &Policy) -> Result<Self> {
        Self::assemble(brand, paths, policy, users_documents(paths)?, PassedOver::default())
    }

    /// Without the user's files: enough to know what policy allows, even while those are broken.
    pub(super) fn managed(config: &Config) -> Result<Self> {
        Self::assemble(&config.brand, &config.paths, &config.policy, Vec::new(), PassedOver::default())
    }

    fn assemble(
        brand: &Brand,
        paths: &Paths,
        policy: &Policy,
        users: Vec<Document>,
        PassedOver { warnings, lapse }: PassedOver,
    ) -> Result<Self> {
        let names = Names::new(brand);
        let system = Document::read(&paths.system.join("config.yaml"))?.map(|document| (document, Owner::System));
        let goose_system = paths.goose.as_ref().map(|_| goose::system_config(&paths.system));
        let goose_system = read_all(goose_system)?.into_iter().map(|document| (document, Owner::User));
        let users = users.into_iter().map(|document| (document, Owner::User));
        let brands = defaults(brand, Some(policy));
        let documents = users.chain(system).chain(goose_system).chain([(brands, Owner::Brand)]);
        let layers = documents.map(|(document, owner)| Layer::new(document, owner, &names)).collect::<Result<_>>()?;
        let mut loaded = Loaded {
            names,
            policy: policy.clone(),
            own_file: paths.config_file(),
            layers,
            extensions: vec![],
            warnings: vec![],
            lapse,
        };
        let (extensions, skipped) = layer::extensions(&loaded.layers_for("EXTENSIONS"));
        loaded.warnings = warnings.into_iter().chain(skipped).chain(overruled(&loaded)).collect();
        loaded.extensions = extensions;
        Ok(Self {
            flags: Default::default(),
            cleared: Default::default(),
            tried_secrets: Default::default(),
            loaded: Arc::new(loaded),
            projects: 0,
            claude_code: Arc::default(),
        })
    }

    fn with_variables_checked(self) -> Result<Self> {
        for known in known::KNOWN {
            if let Some((value, source)) = self.above_files(known.name) {
                known.kind.check(&value).context(source)?;
            }
        }
        Ok(self)
    }
}

impl Brand {
    /// The brand of the running program: `OUT/share/NAME` for `OUT/bin/NAME`, or else the stock one.
    pub fn load() -> Result<Self> {
        // A link to the command, as an installer puts on the PATH, must lead to the distribution.
        let program = std::env::current_exe().and_then(|path| path.real_path()).context("cannot find this program")?;
        let name = program.file_stem().unwrap_or_default();
        let dir = program.ancestors().nth(2).map(|root| root.join("share").join(name));
        let Some(dir) = dir.filter(|dir| !files::is_absent(&dir.join(FILE_NAME))) else { return Self::stock() };
        let brand = Self::from_dir(&dir)?;
        if name != brand.name.as_str() {
            return Err(brand.fault(&["name"], format!("expected `{}`, the name of the command", name.display())));
        }
        Ok(brand)
    }

    /// Reads and checks the brand in a folder: an author's, or a distribution's `share/NAME`.
    pub fn from_dir(dir: &Path) -> Result<Self> {
        let brand = Self::read(dir)?;
        // This fails on a default that its key does not take.
        Layer::new(defaults(&brand, None), Owner::Brand, &Names::new(&brand))?;
        Ok(brand)
    }
}

/// What a brand chooses for a user who has set nothing.
pub struct Defaults {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    /// Those that are on.
    pub extensions: Vec<ExtensionConfig>,
}

impl Defaults {
    /// Fails on an entry that a run would only warn of.
    pub fn of(brand: &Brand) -> Result<Self> {
        let layer = Layer::new(defaults(brand, None), Owner::Brand, &Names::new(brand))?;
        let (mut extensions, skipped) = layer::extensions(&[&layer]);
        skipped.first().map_or(Ok(()), |why| Err(Error::invalid(why)))?;
        extensions.retain(|extension| extension.enabled);
        let text = |key: &str| layer.values.get(key).map(|written| super::as_text(&written.value));
        let provider = text("PROVIDER");
        let model = provider.as_ref().and_then(|provider| layer.model(provider));
        Ok(Self { provider, model, mode: text("MODE").map(|mode| mode.parse()).transpose()?, extensions })
    }
}

/// A live policy may forbid the brand's mode for some of its users, who then get one that `policy` allows.
fn defaults(brand: &Brand, policy: Option<&Policy>) -> Document {
    let names = Names::new(brand);
    let mut values = brand.defaults.clone();
    for (key, value) in &mut values {
        brand.anchor_default(&key.to_lowercase(), value);
        if let Some(policy) = policy.filter(|policy| policy.live().is_some() && names.canonical(key) == "MODE")
            && let Some(allowed) = super::as_text(value).parse().ok().and_then(|mode| policy.mode_in_place_of(mode))
        {
            *value = allowed.as_str().into();
        }
    }
    if let Some(gateway) = brand.gateway_id()
        && !values.keys().any(|key| names.canonical(key) == "PROVIDER")
    {
        values.insert("provider".into(), gateway.into());
    }
    Document::new(brand.file(), brand.yaml.clone(), values).under("defaults")
}

/// Strongest first.
fn users_documents(paths: &Paths) -> Result<Vec<Document>> {
    let mut files = vec![paths.config_file()];
    if let Some(folders) = &paths.goose {
        files.extend(goose::users_configs(&folders.config));
    }
    read_all(files)
}

fn read_all(files: impl IntoIterator<Item = PathBuf>) -> Result<Vec<Document>> {
    files.into_iter().filter_map(|file| Document::read(&file).transpose()).collect()
}

/// A warning for each variable and each line of a user's file that a lock makes void.
fn overruled(loaded: &Loaded) -> Vec<String> {
    if loaded.policy.parts().iter().all(|part| part.rules.locked.is_empty() && part.rules.sandbox.is_none()) {
        return Vec::new();
    }
    let refusal = |key: &str, value| {
        let agrees = loaded.in_files(key).is_some_and(|(locked, _)| super::as_text(&locked) == super::as_text(value));
        if agrees { None } else { loaded.policy.check_unlocked(key).err() }
    };
    let variables: Vec<_> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| loaded.names.variables(&loaded.names.canonical(name)).contains(name))
        .filter_map(|name| Some((super::read_variable(&name)?, name)))
        .collect();
    let mut warnings: Vec<_> = variables
        .iter()
        .filter_map(|(value, name)| Some(format!("the variable {name} is ignored: {}", refusal(name, value)?)))
        .collect();
    for layer in loaded.layers.iter().filter(|layer| layer.owner == Owner::User) {
        for written in layer.values.values() {
            if let Some(refusal) = refusal(&written.key, &written.value) {
                warnings.push(format!("{} is ignored: {refusal}", layer.document.place(&[&written.key])));
            }
        }
    }
    warnings
}
