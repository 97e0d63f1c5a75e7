//! Whether a brand's parts fit together, and what in it can run commands.

use std::collections::HashMap;

use brant_base::artifact::PublicKey;
use brant_base::panics::contain_template;
use brant_config::brand::serves_engine;
use brant_config::policy::Policy;
use brant_config::settings::{Defaults, ExtensionKind};
use brant_loader::Source;
use brant_sdk::{Error, Result};

use crate::{Library, Plan};

impl Plan {
    /// Finds now what would otherwise fail on each user's machine.
    pub(super) fn check(&self) -> Result<()> {
        let brand = &self.brand;
        let environment = minijinja::Environment::new();
        let compiled = contain_template(|| environment.template_from_str(&brand.prompt).map_err(Error::invalid));
        compiled.flatten().map_err(|error| brand.fault(&["system_prompt"], error))?;

        let policy = Policy::of_brand(brand);
        let mut owners = HashMap::new();
        for manifest in self.plugins.iter().map(|library| &library.manifest) {
            policy.check_plugin(manifest, Source::Distribution, |_| false)?;
            for (kind, id) in [("name", manifest.name.as_str())].into_iter().chain(manifest.offers()) {
                if let Some(other) = owners.insert((kind, id), &manifest.name) {
                    let problem = format!("{other} and {} both have the {kind} `{id}`; keep one", manifest.name);
                    return Err(brand.fault(&["plugins"], problem));
                }
            }
        }
        self.check_rollout()?;
        let gateway = brand.gateway_id();
        let shipped = |kind, id: &str| {
            if owners.keys().any(|offer| *offer == (kind, id)) || (kind == "provider" && gateway.as_deref() == Some(id))
            {
                Ok(())
            } else {
                Err(brand
                    .fault(&["defaults"], format!("no chosen plugin offers the {kind} `{id}`; add one to `plugins`")))
            }
        };
        let defaults = Defaults::of(brand)?;
        if let Some(provider) = &defaults.provider {
            let provider = &provider.to_lowercase();
            shipped("provider", provider)?;
            policy.check_provider(provider)?;
            if let Some(model) = &defaults.model {
                policy.check_model(provider, model)?;
            }
        }
        if let Some(mode) = defaults.mode {
            policy.check_mode(mode)?;
        }
        for extension in &defaults.extensions {
            if extension.kind == ExtensionKind::Builtin {
                shipped("extension", &extension.key())?;
            }
            policy.check_extension(extension)?;
        }
        Ok(())
    }

    /// Whether the gateway, the live policy, the audit trail and the hooks each have what they need.
    fn check_rollout(&self) -> Result<()> {
        let brand = &self.brand;
        if let Some((gateway, _)) = brand.gateway_definition().transpose()?
            && !self.plugins.iter().any(|library| serves_engine(&library.manifest, &gateway.engine))
        {
            let problem = format!("no chosen plugin serves the engine `{}`; add one to `plugins`", gateway.engine);
            return Err(brand.fault(&["gateway", "engine"], problem));
        }
        for key in brand.live_policy.iter().flat_map(|source| &source.keys) {
            let file = brand.file().with_file_name("").join(key);
            PublicKey::read(&file).map_err(|error| brand.fault(&["live_policy", "keys"], error))?;
        }
        let keeps_audit = |library: &Library| library.manifest.guards.iter().any(|guard| guard.keeps_audit);
        if brand.policy.audit.is_some() && !self.plugins.iter().any(keeps_audit) {
            return Err(
                brand.fault(&["policy", "audit"], "no chosen plugin keeps that trail; add `audit` to `plugins`")
            );
        }
        let has_plugin = |name: &str| self.plugins.iter().any(|library| library.manifest.name == name);
        if let Some(hooks) = self.own.files.keys().find(|path| is_hooks_file(path)).filter(|_| !has_plugin("hooks")) {
            return Err(brand.fault(&["bundles"], format!("nothing would run {hooks}; add `hooks` to `plugins`")));
        }
        Ok(())
    }

    /// What is likely a mistake, though a plugin that users install could make it right.
    pub fn warnings(&self) -> Vec<String> {
        let manifests: Vec<_> = self.plugins.iter().map(|library| &library.manifest).collect();
        let brand = &self.brand;
        let policy = Policy::of_brand(&self.brand);
        let unknown = |place: &[&str], name: &str| {
            brand.fault(place, format!("`{name}` is no setting, nor one of a chosen plugin's; check its spelling"))
        };
        let gateway = brand.gateway_definition().and_then(Result::ok);
        let gateways_keys = gateway.map(|(definition, _)| definition.keys()).unwrap_or_default();
        let is_gateways = |name: &str| gateways_keys.iter().any(|key| key.name.eq_ignore_ascii_case(name));
        let locks = policy.idle_locks(&manifests).into_iter().filter(|(name, _)| !is_gateways(name));
        let locks = locks.map(|(name, _)| unknown(&["policy", "locked"], name));
        let defaults = brand.defaults.keys().filter(|name| !policy.is_read(name, &manifests) && !is_gateways(name));
        let mut faults: Vec<_> = locks.chain(defaults.map(|name| unknown(&["defaults"], name))).collect();

        let offered = manifests.iter().flat_map(|it| &it.providers).map(|it| it.id.clone());
        let ids: Vec<_> = offered.chain(brand.gateway_id()).collect();
        if ids.is_empty() {
            faults.push(brand.fault(&["plugins"], "none of them offers a provider, so no session can start; add one"));
        } else if ids.iter().all(|id| policy.check_provider(id).is_err()) {
            let problem = "no chosen plugin offers one of these, so no session can start; check their spelling";
            faults.push(brand.fault(&["policy", "providers"], problem));
        }
        faults.into_iter().map(|fault| fault.message).collect()
    }

    /// Each thing that can start a program, or that lets a user add one that can, and how.
    pub fn command_routes(&self) -> Result<Vec<(String, String)>> {
        let mut routes = Vec::new();
        let mut add = |what: String, how: &str| routes.push((what, how.to_owned()));
        for manifest in self.plugins.iter().map(|library| &library.manifest) {
            if manifest.needs.services.iter().any(|service| service == "process") {
                let why = if manifest.providers.is_empty() {
                    "starts programs"
                } else {
                    "starts programs, such as token commands"
                };
                add(format!("plugin {}", manifest.name), why);
            } else if !manifest.commands.is_empty() {
                add(format!("plugin {}", manifest.name), "has a subcommand, which takes over the process");
            }
        }
        for extension in Defaults::of(&self.brand)?.extensions {
            if let ExtensionKind::Stdio { cmd, args, .. } = &extension.kind {
                add(format!("extension {}", extension.name), format!("runs {cmd} {}", args.join(" ")).trim_end());
            }
        }
        for (path, entry) in &self.own.files {
            if path.starts_with("recipes/") {
                add(path.clone(), "a recipe can name MCP servers and shell checks");
            } else if is_hooks_file(path) {
                add(path.clone(), "runs hooks");
            } else if entry.executable && (path.starts_with("skills/") || path.starts_with("bundles/")) {
                add(path.clone(), "is a program");
            }
        }
        let rules = &self.brand.policy;
        let Some(patterns) = &rules.extensions else {
            let how = match self.brand.live_policy {
                Some(_) => "any command that the live policy's `extensions` allow",
                None => "any command, as the policy has no `extensions`",
            };
            add("users' MCP servers".into(), how);
            return Ok(routes.into_iter().chain(self.users_plugins()).collect());
        };
        let is_shipped =
            |name: &str| self.plugins.iter().any(|it| it.manifest.extensions.iter().any(|it| it.id == name));
        for pattern in patterns.iter().cloned().map(String::from) {
            if !is_shipped(&pattern) && !pattern.starts_with("http://") && !pattern.starts_with("https://") {
                add("users' MCP servers".into(), &format!("the policy allows {pattern}"));
            }
        }
        Ok(routes.into_iter().chain(self.users_plugins()).collect())
    }

    fn users_plugins(&self) -> Option<(String, String)> {
        let rules = &self.brand.policy;
        let is_open = |sources: &Vec<Source>| sources.contains(&Source::Installed) || sources.contains(&Source::Path);
        let how = match rules.publishers.as_deref() {
            Some([]) => return None,
            Some(_) => "those that the policy's publishers sign",
            None => "native code, as the policy has no `publishers` and its `sources` let them in",
        };
        rules.sources.as_ref().is_none_or(is_open).then(|| ("users' plugins".into(), how.into()))
    }
}

fn is_hooks_file(path: &str) -> bool {
    path.starts_with("bundles/") && path.ends_with("/hooks/hooks.json")
}
