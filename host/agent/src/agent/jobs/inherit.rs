//! What a job takes from its parent, and the little that it may change.

use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};
use brant_store::session::Kind;

use crate::{Options, Scope, Start};

/// Limit: nesting of subagents, in levels. Past it: refused.
const MAX_DEPTH: usize = 3;
/// The settings that are a job's own. None of them bears on what it is allowed to do.
const OWN_SETTINGS: [&str; 7] =
    ["PROVIDER", "MODEL", "TEMPERATURE", "MAX_TOKENS", "THINKING_EFFORT", "MAX_TURNS", "MAX_TOOL_REPETITIONS"];

/// Fills in what `options` leave open, and refuses what would reach further than `parent` does.
pub fn complete(options: &mut Options, parent: &Scope) -> Result<()> {
    if parent.lineage().count() > MAX_DEPTH {
        return Err(Error::denied(format_args!("subagents may be nested only {MAX_DEPTH} deep")));
    }
    let settings = &parent.settings;
    if let Some((key, _)) = options.flags.iter().find(|(key, _)| !OWN_SETTINGS.contains(&&*settings.canonical(key))) {
        return Err(Error::denied(format_args!("a subagent cannot change `{key}`; it has its parent's")));
    }
    let folder = parent.working_dir.join(options.working_dir.take().unwrap_or_default());
    let folder = folder.real_path().context(format_args!("cannot work in {}", folder.display()))?;
    if !folder.is_dir() || !folder.starts_with(parent.working_dir.real_path()?) {
        let folder = folder.display();
        let own = parent.working_dir.display();
        return Err(Error::denied(format_args!("a subagent cannot work in {folder}, only in a folder within {own}")));
    }
    options.working_dir = Some(folder);
    options.container = parent.extensions.container().map(String::from);
    let is_stored = parent.state.session_id.is_some() && options.start != Start::Unstored;
    options.start = if is_stored { Start::New } else { Start::Unstored };
    if options.kind == Kind::User {
        options.kind = Kind::SubAgent;
    }

    let flag = |name: &str| {
        let (_, value) = options.flags.iter().rfind(|(key, _)| settings.canonical(key) == name)?;
        Some(brant_config::settings::as_text(value))
    };
    let provider = options.provider.clone().or(flag("PROVIDER"));
    let model = options.model.clone().or(flag("MODEL"));
    let usual_provider = settings.text("SUBAGENT_PROVIDER");
    // The usual model is one of the usual provider's.
    let usual_model =
        if provider.is_none() || provider == usual_provider { settings.text("SUBAGENT_MODEL") } else { None };
    options.provider = provider.or(usual_provider);
    options.model = model.or(usual_model);
    if let Some(turns) = settings.get::<u64>("SUBAGENT_MAX_TURNS")?
        && settings.permit("MAX_TURNS", turns).is_ok()
    {
        options.flags.insert(0, ("MAX_TURNS".into(), turns.into()));
    }
    Ok(())
}
