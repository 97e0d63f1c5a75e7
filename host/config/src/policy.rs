//! What an organisation allows, which nothing that a user sets can loosen.
//!
//! Several policies may be in force. Each must allow a thing, so a further one can only tighten.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use brant_base::artifact::PublicKey;
use brant_base::files;
use brant_base::watch::Watched;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};

use crate::brand::Brand;
use crate::live_policy::LivePolicy;
use crate::names::Names;
use crate::paths::Paths;
use crate::plugin_lock::Lock;
use crate::policy_rules::also_locks;
pub use crate::policy_rules::{Audit, ExtensionPattern, PluginSource, Rules, Sandbox, wildcard};
use crate::values::{ExtensionConfig, ExtensionKind, Mode, known};

/// The endings under which one address can be set: locking `X_HOST` locks `X_BASE_URL` too.
const ADDRESS_ENDINGS: [&str; 7] =
    ["_BASE_URL", "_BASE_PATH", "_API_BASE", "_ENDPOINT_URL", "_ENDPOINT", "_HOST", "_URL"];

/// The settings that widen the sandbox, which a policy that requires one therefore locks.
const SANDBOX_OPENINGS: [&str; 3] = ["SANDBOX_WRITABLE", "SANDBOX_NETWORK", "SANDBOX_HOSTS"];

/// All policies in force. Clones share one state, so a [`refresh`](Self::refresh) reaches them all.
#[derive(Clone, Debug)]
pub struct Policy {
    first: Arc<Edition>,
    /// The system's file, and then any that a variable adds.
    files: Vec<PathBuf>,
    live: Option<Arc<LivePolicy>>,
    /// Those files, and the live policy's.
    watched: Arc<Mutex<Watched>>,
    names: Names,
}

/// The policies as they were at one time. Earlier editions stay, as their parts may still be borrowed.
#[derive(Debug)]
struct Edition {
    /// The brand's first.
    parts: Vec<Part>,
    next: OnceLock<Box<Edition>>,
}

/// One policy, and where it is written.
#[derive(Debug)]
pub struct Part {
    /// Its paths start beside this file, which for a part of the live policy is the brand's.
    pub file: PathBuf,
    /// Where it is written, if not in that file.
    elsewhere: Option<String>,
    pub rules: Rules,
    /// What `plugin_lock` names, read on first use.
    lock: OnceLock<Result<Lock>>,
}

impl Policy {
    /// The brand's policy, its live one as cached, the system's `policy.yaml`, and the file that the `POLICY_FILE`
    /// variable adds.
    pub fn load(brand: &Brand, paths: &Paths) -> Result<Self> {
        let added = std::env::var_os(brand.variable("POLICY_FILE")).and_then(|file| std::path::absolute(file).ok());
        let files = Vec::from_iter([paths.system.join("policy.yaml")].into_iter().chain(added));
        let live = LivePolicy::of(brand, paths).map(Arc::new);
        let watched = Watched::new(files.iter().cloned().chain(live.iter().flat_map(|live| live.files())).collect());
        let parts = read_parts(brand, live.as_deref(), &files)?;
        Ok(Self { files, live, watched: Arc::new(Mutex::new(watched)), ..Self::of_parts(brand, parts) })
    }

    /// The brand's policy alone, whatever this machine adds.
    pub fn of_brand(brand: &Brand) -> Self {
        Self::of_parts(brand, vec![Part::of_brand(brand, None, brand.policy.clone())])
    }

    /// Some rules for a brand alone, which refusals say to be in `place`.
    pub fn of_rules(brand: &Brand, place: String, rules: Rules) -> Self {
        Self::of_parts(brand, vec![Part::of_brand(brand, Some(place), rules)])
    }

    /// The policies as they are now, with the live one's rules left out but for its audit trail.
    pub fn with_only_audit_of_live(&self, brand: &Brand) -> Self {
        let copy = |Part { file, elsewhere, rules, .. }: &Part| {
            let only_audit = Rules { audit: rules.audit.clone(), contact: rules.contact.clone(), ..Rules::default() };
            let rules = if elsewhere.is_some() { only_audit } else { rules.clone() };
            Part { elsewhere: elsewhere.clone(), ..Part::new(file.clone(), rules) }
        };
        Self::of_parts(brand, self.parts().iter().map(copy).collect())
    }

    fn of_parts(brand: &Brand, parts: Vec<Part>) -> Self {
        Self {
            first: Arc::new(Edition { parts, next: OnceLock::new() }),
            files: Vec::new(),
            live: None,
            watched: Arc::new(Mutex::new(Watched::new(Vec::new()))),
            names: Names::new(brand),
        }
    }

    /// Its rules are among the [`parts`](Self::parts), but it alone knows whether work may go on under them.
    pub fn live(&self) -> Option<&Arc<LivePolicy>> {
        self.live.as_ref()
    }

    /// Takes up a change to the files, and says whether there was one. It fails for as long as one cannot be read.
    pub fn refresh(&self, brand: &Brand) -> Result<bool> {
        brant_base::sync::lock(&self.watched).if_changed(|_| {
            let parts = read_parts(brand, self.live.as_deref(), &self.files)?;
            let edition = Edition { parts, next: OnceLock::new() };
            self.latest().next.get_or_init(|| Box::new(edition));
            Ok(())
        })
    }

    /// The policies as they were after so many changes.
    pub fn parts_after(&self, changes: usize) -> &[Part] {
        &self.editions().nth(changes).unwrap_or(&self.first).parts
    }

    /// Fails if what takes effect only as a session starts is not as it was after so many changes.
    pub fn check_start_alike(&self, changes: usize) -> Result<()> {
        let at_start = |parts: &[Part]| {
            let rules = parts.iter().map(|Part { rules, .. }| {
                let versions = (rules.plugin_pins.clone(), rules.plugin_minimums.clone(), rules.plugin_bans.clone());
                let plugins = (rules.sources.clone(), rules.publishers.clone(), rules.conversation.clone());
                (rules.locked.clone(), plugins, versions, rules.plugin_lock.clone())
            });
            rules.filter(|rules| *rules != Default::default()).collect::<Vec<_>>()
        };
        if at_start(self.parts()) == at_start(self.parts_after(changes)) {
            return Ok(());
        }
        Err(Error::denied("the policy on settings or plugins has changed; close this session and resume it"))
    }

    /// How often they have changed since the process began.
    pub fn changes(&self) -> usize {
        self.editions().count() - 1
    }

    pub fn parts(&self) -> &[Part] {
        &self.latest().parts
    }

    fn latest(&self) -> &Edition {
        self.editions().last().unwrap_or(&self.first)
    }

    fn editions(&self) -> impl Iterator<Item = &Edition> {
        std::iter::successors(Some(&*self.first), |edition| edition.next.get().map(Box::as_ref))
    }

    pub fn check_provider(&self, id: &str) -> Result<()> {
        let what = format_args!("the provider `{id}`");
        self.check("providers", what, |rules| &rules.providers, |pattern| wildcard(&pattern.to_lowercase(), id))
    }

    /// A pattern names a model, or a provider and a model: `gpt-4*`, `openai/gpt-4*`.
    pub fn check_model(&self, provider: &str, model: &str) -> Result<()> {
        let full = format!("{provider}/{model}");
        let allows = |pattern: &String| wildcard(pattern, model) || wildcard(pattern, &full);
        self.check("models", format_args!("the model `{model}`"), |rules| &rules.models, allows)
    }

    /// For a provider that a user's file defines, which is one more way to set an address. `engine` is the plugin
    /// that would serve it, and `replaced` the one whose provider of this id it would stand in for.
    pub fn check_provider_file(&self, id: &str, engine: &Manifest, replaced: Option<&Manifest>) -> Result<()> {
        let what = format_args!("defining the provider `{id}` in a file");
        let manifests = [engine].into_iter().chain(replaced);
        let keys = manifests.flat_map(|it| it.providers.iter().flat_map(|provider| &provider.keys).chain(&it.settings));
        if let Some(part) = keys.filter(|key| address_owner(&key.name).is_some()).find_map(|key| self.locker(&key.name))
        {
            return Err(part.refusal("locked", what));
        }
        self.check("providers", what, |rules| &rules.providers, |_| replaced.is_none())
    }

    pub fn check_extension(&self, extension: &ExtensionConfig) -> Result<()> {
        let what = match &extension.kind {
            ExtensionKind::Builtin => format!("the extension `{}`", extension.name),
            ExtensionKind::Stdio { .. } => format!("the command of the extension `{}`", extension.name),
            ExtensionKind::StreamableHttp { .. } => format!("the address of the extension `{}`", extension.name),
        };
        self.check("extensions", what, |rules| &rules.extensions, |pattern| pattern.allows(extension))
    }

    pub fn check_mode(&self, mode: Mode) -> Result<()> {
        self.check("modes", format_args!("the mode `{mode}`"), |rules| &rules.modes, |allowed| *allowed == mode)
    }

    /// Whether [`check_plugin`](Self::check_plugin) may refuse anything.
    pub fn restricts_plugins(&self) -> bool {
        if self.parts().iter().any(|part| part.rules.limits_plugin_versions() || part.rules.plugin_lock.is_some()) {
            return true;
        }
        self.parts().iter().any(
            |Part { rules: Rules { sources, publishers, providers, extensions, conversation, .. }, .. }| {
                sources.is_some()
                    || publishers.is_some()
                    || providers.is_some()
                    || extensions.is_some()
                    || conversation.is_some()
            },
        )
    }

    /// Fails if a plugin is banned, pinned to another version or below its minimum, wherever it comes from.
    pub fn check_plugin_version(&self, name: &str, version: &str) -> Result<()> {
        for part in self.parts().iter().filter(|part| part.rules.limits_plugin_versions()) {
            let Rules { plugin_pins, plugin_minimums, plugin_bans, .. } = &part.rules;
            let what = format!("the plugin {name} {version}");
            let version = semver::Version::parse(version).context(&what)?;
            if plugin_bans.iter().any(|ban| ban.covers(name, &version)) {
                return Err(part.refusal("plugin_bans", what));
            }
            if plugin_pins.get(name).is_some_and(|pinned| version.cmp_precedence(&pinned.0).is_ne()) {
                return Err(part.refusal("plugin_pins", what));
            }
            if plugin_minimums.get(name).is_some_and(|lowest| version.cmp_precedence(&lowest.0).is_lt()) {
                return Err(part.refusal("plugin_minimums", what));
            }
        }
        Ok(())
    }

    /// Fails if a policy demands a lock that does not pin this file. No lock pins one without a `hash`.
    pub fn check_in_lock(&self, name: &str, hash: Option<&str>) -> Result<()> {
        for part in self.parts() {
            let Some(file) = part.lock_file() else { continue };
            let lock = part.lock.get_or_init(|| Lock::read(&file).context("cannot read the policy's lock"));
            let lock = lock.as_ref().map_err(Clone::clone)?;
            if !hash.is_some_and(|hash| lock.pins(name, hash)) {
                return Err(part.refusal(
                    "plugin_lock",
                    format_args!("the plugin {name}, in a build that the lock does not pin,"),
                ));
            }
        }
        Ok(())
    }

    /// The file of the lock that the last policy to have one demands.
    pub fn lock_file(&self) -> Option<PathBuf> {
        self.parts().iter().rev().find_map(Part::lock_file)
    }

    /// `is_signed_by` tells whether the plugin's file bears the signature of the public key in a file.
    pub fn check_plugin(
        &self,
        manifest: &Manifest,
        source: PluginSource,
        is_signed_by: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let name = &manifest.name;
        let what = format_args!("the plugin {name}, from the source `{source}`,");
        self.check("sources", what, |rules| &rules.sources, |allowed| *allowed == source)?;
        self.check_plugin_version(name, &manifest.version)?;
        if matches!(source, PluginSource::Bundled | PluginSource::Distribution) {
            return Ok(());
        }
        if manifest.sees_conversation() {
            let what = format_args!("the plugin {name}, which sees the conversation,");
            self.check("conversation", what, |rules| &rules.conversation, |pattern| wildcard(pattern, name))?;
        }
        let serves_models = !manifest.providers.is_empty() || !manifest.engines.is_empty();
        for part in self.parts() {
            let Rules { providers, extensions, conversation, publishers, .. } = &part.rules;
            // A list of names would mean nothing if any file could claim one of them.
            let needs_publisher = publishers.is_some()
                || (providers.is_some() && serves_models)
                || (conversation.is_some() && manifest.sees_conversation())
                || (extensions.is_some() && !manifest.extensions.is_empty());
            if needs_publisher && !part.publishers().any(|key| is_signed_by(&key)) {
                let what = format_args!("the plugin {name}, which no allowed publisher has signed,");
                return Err(part.refusal("publishers", what));
            }
        }
        Ok(())
    }

    /// For a bundle from an index, which is bound as an installed plugin is. `hash` is that of its archive.
    pub fn check_bundle(&self, name: &str, version: &str, hash: &str, signer: &PublicKey) -> Result<()> {
        let source = PluginSource::Installed;
        let what = format_args!("the bundle {name}, from the source `{source}`,");
        self.check("sources", what, |rules| &rules.sources, |allowed| *allowed == source)?;
        self.check_plugin_version(name, version)?;
        self.check_in_lock(name, Some(hash))?;
        for part in self.parts().iter().filter(|part| part.rules.publishers.is_some()) {
            if !part.publishers().any(|file| PublicKey::read(&file).is_ok_and(|key| key == *signer)) {
                let what = format_args!("the bundle {name}, which no allowed publisher has signed,");
                return Err(part.refusal("publishers", what));
            }
        }
        Ok(())
    }

    /// The files of the public keys that any policy allows.
    pub fn publishers(&self) -> Vec<PathBuf> {
        self.parts().iter().flat_map(Part::publishers).collect()
    }

    /// Fails if users may not set `key`.
    pub fn check_unlocked(&self, key: &str) -> Result<()> {
        let rule = |part: &Part| if self.widens_sandbox(part, key) { "sandbox" } else { "locked" };
        self.locker(key).map_or(Ok(()), |part| Err(part.refusal(rule(part), format_args!("setting {key}"))))
    }

    /// Each name in `locked` that locks nothing that the product or these plugins read, with its policy.
    pub fn idle_locks(&self, manifests: &[&Manifest]) -> Vec<(&str, &Part)> {
        let locked =
            self.parts().iter().flat_map(|part| part.rules.locked.iter().map(move |name| (name.as_str(), part)));
        locked.filter(|(name, _)| !self.is_read(name, manifests)).collect()
    }

    /// Whether the product or one of these plugins reads a setting of this name.
    pub fn is_read(&self, name: &str, manifests: &[&Manifest]) -> bool {
        let mut keys: Vec<String> = known::KNOWN
            .iter()
            .map(|it| it.name)
            .chain(["EXTENSIONS", "PROVIDERS", "SLASH_COMMANDS", "PLUGINS", "MCP_TOKEN"])
            .map(Into::into)
            .collect();
        for Manifest { providers, settings, needs, .. } in manifests {
            keys.extend(providers.iter().flat_map(|it| &it.keys).chain(settings).map(|key| key.name.clone()));
            keys.extend(providers.iter().map(|it| format!("{}_TIMEOUT", it.id)).chain(needs.secrets.iter().cloned()));
        }
        keys.iter().any(|key| self.locks(name, key))
    }

    /// The policy's `deny` rules, each with the policy to name in a [refusal](Part::refusal).
    pub fn denied_calls(&self) -> impl Iterator<Item = (&str, &Part)> {
        self.parts().iter().flat_map(|part| part.rules.deny.iter().map(move |rule| (rule.as_str(), part)))
    }

    /// The loosest sandbox allowed, and the policy that says so.
    pub fn sandbox(&self) -> Option<(Sandbox, &Part)> {
        self.parts().iter().filter_map(|part| Some((part.rules.sandbox?, part))).max_by_key(|(sandbox, _)| *sandbox)
    }

    pub fn check_sandbox(&self, sandbox: Sandbox) -> Result<()> {
        let stricter = self.sandbox().filter(|(loosest, _)| *loosest > sandbox);
        stricter.map_or(Ok(()), |(_, part)| Err(part.refusal("sandbox", format_args!("the sandbox `{sandbox}`"))))
    }

    /// Fails if a policy demands all that a sandbox can enforce. `gap` is what this system's leaves open.
    pub fn check_partial_sandbox(&self, gap: &str) -> Result<()> {
        let strict = self.parts().iter().find(|part| part.rules.full_sandbox);
        strict.map_or(Ok(()), |part| Err(part.refusal("full_sandbox", format_args!("a sandbox in which {gap},"))))
    }

    /// The mode for a user who has chosen none, if the `usual` one is not allowed: the first listed that is.
    pub(crate) fn mode_in_place_of(&self, usual: Mode) -> Option<Mode> {
        self.check_mode(usual).err()?;
        let listed = self.parts().iter().flat_map(|part| part.rules.modes.iter().flatten());
        listed.copied().find(|mode| self.check_mode(*mode).is_ok())
    }

    /// The first policy that locks `key`.
    pub(crate) fn locker(&self, key: &str) -> Option<&Part> {
        let lists = |part: &Part| part.rules.locked.iter().any(|locked| self.locks(locked, key));
        self.parts().iter().find(|part| lists(part) || self.widens_sandbox(part, key))
    }

    fn widens_sandbox(&self, part: &Part, key: &str) -> bool {
        part.rules.sandbox > Some(Sandbox::Off) && SANDBOX_OPENINGS.contains(&self.names.canonical(key).as_str())
    }

    fn locks(&self, locked: &str, key: &str) -> bool {
        if also_locks(&self.names.canonical(locked), &self.names.canonical(key)) {
            return true;
        }
        // A brand's own `ACME_HOST` is `HOST` once its prefix is gone, and must still have an ending.
        let [key, locked] = [key, locked].map(|name| format!("_{}", self.names.canonical(name)));
        key == locked || address_owner(&key).is_some_and(|owner| address_owner(&locked) == Some(owner))
    }

    fn check<T>(
        &self,
        rule: &str,
        what: impl Display,
        list: impl Fn(&Rules) -> &Option<Vec<T>>,
        allows: impl Fn(&T) -> bool,
    ) -> Result<()> {
        let refuses = |part: &&Part| list(&part.rules).as_ref().is_some_and(|list| !list.iter().any(&allows));
        self.parts().iter().find(refuses).map_or(Ok(()), |part| Err(part.refusal(rule, what)))
    }
}

impl Part {
    fn new(file: PathBuf, rules: Rules) -> Self {
        Self { file, elsewhere: None, rules, lock: OnceLock::new() }
    }

    /// The brand's own files are named in `rules` as they are in its defaults.
    fn of_brand(brand: &Brand, elsewhere: Option<String>, mut rules: Rules) -> Self {
        for pattern in rules.extensions.iter_mut().flatten() {
            pattern.replace_words(|word| brand.anchored(word));
        }
        Self { elsewhere, ..Self::new(brand.file(), rules) }
    }

    /// Where it is written, for messages.
    pub fn place(&self) -> String {
        self.elsewhere.clone().unwrap_or_else(|| self.file.display().to_string())
    }

    fn lock_file(&self) -> Option<PathBuf> {
        Some(self.file.with_file_name("").join(self.rules.plugin_lock.as_ref()?))
    }

    fn publishers(&self) -> impl Iterator<Item = PathBuf> {
        self.rules.publishers.iter().flatten().map(|key| self.file.with_file_name("").join(key))
    }

    /// Says that `what` is not allowed, by which rule, and whom to ask.
    pub fn refusal(&self, rule: &str, what: impl Display) -> Error {
        let value = serde_json::to_value(&self.rules).unwrap_or_default()[rule].take();
        let quoted = if value.is_null() { rule.into() } else { format!("{rule}: {}", crate::values::show(&value)) };
        let place = self.place();
        let contact = self.rules.contact.as_deref().unwrap_or("your administrator");
        Error::denied(format_args!("{what} is not allowed by policy (`{quoted}` in {place}); ask {contact}"))
    }
}

/// The brand's policy, its live one, then those in `files`. The first of these is the system's, which need not exist.
fn read_parts(brand: &Brand, live: Option<&LivePolicy>, files: &[PathBuf]) -> Result<Vec<Part>> {
    let mut parts = vec![Part::of_brand(brand, None, brand.policy.clone())];
    for (place, rules) in live.map(LivePolicy::read_rules).unwrap_or_default() {
        parts.push(Part::of_brand(brand, Some(place), rules));
    }
    for (index, file) in files.iter().enumerate() {
        if index > 0 || !files::is_absent(file) {
            parts.push(Part::new(file.clone(), files::read_yaml(file).context("cannot read the policy")?));
        }
    }
    for part in &mut parts {
        part.rules.contact = part.rules.contact.take().or_else(|| brand.contact.clone());
    }
    Ok(parts)
}

/// `OPENAI` for `OPENAI_HOST`; none for a key that is no address.
pub fn address_owner(name: &str) -> Option<&str> {
    // AWS has an address for each service, which outranks the general one.
    let of_service = name.split_once("_ENDPOINT_URL_").map(|(owner, _)| owner);
    of_service.or_else(|| ADDRESS_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)))
}
