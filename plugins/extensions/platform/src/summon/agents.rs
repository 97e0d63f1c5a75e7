//! Agents that users define: a Markdown file each, whose body is the instructions.

use std::collections::BTreeMap;
use std::path::Path;

use brant_sdk::service::Level;
use brant_sdk::{Error, Host, Result};

use super::Source;
use super::tools::Tools;
use crate::{files, front_matter};

/// Limit: agents to delegate to. Past it: the rest are skipped, with a warning.
/// Each one adds to every request.
const MAX_AGENTS: usize = 100;
/// Limit: an agent's file, in bytes. Past it: skipped, with a warning.
const MAX_BYTES: usize = 64 << 10;
/// What Claude Code's files give as a model, and no provider knows.
const NICKNAMES: [&str; 4] = ["inherit", "sonnet", "opus", "haiku"];

pub fn find(host: &Host, working_dir: &Path) -> Result<BTreeMap<String, Source>> {
    let info = host.info()?;
    let mut places = files::places(&info, working_dir, "agents");
    let gooses = info.goose_config_dir.as_ref().map(|_| info.home_dir.join(".goose/agents"));
    places.extend(gooses.filter(|place| !places.contains(place)));
    let is_agent = |path: &Path| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
            && !path.file_stem().is_some_and(|it| it.eq_ignore_ascii_case("readme"))
    };
    let places = files::with_bundles(places, &crate::optional(files::bundles(host))?, "agents");
    let paths =
        places.iter().flat_map(|(prefix, place)| files::files_below(place).into_iter().map(move |it| (prefix, it)));
    let mut paths = paths.filter(|(_, path)| is_agent(path));
    let mut agents = BTreeMap::new();
    for (prefix, path) in paths.by_ref().take(MAX_AGENTS) {
        match read(&path) {
            Ok((name, agent)) => drop(agents.entry(format!("{prefix}{name}")).or_insert(agent)),
            Err(error) => host.log(Level::Warning, format!("skipped {}: {error}", path.display())),
        }
    }
    if let Some((_, path)) = paths.next() {
        host.log(Level::Warning, format!("over {MAX_AGENTS} agents; skipped those from {} on", path.display()));
    }
    Ok(agents)
}

fn read(path: &Path) -> Result<(String, Source)> {
    let bytes = files::read_start(path, MAX_BYTES + 1)?;
    if bytes.len() > MAX_BYTES {
        return Err(Error::invalid("it is over 64 KiB"));
    }
    let file = front_matter::decode(&bytes);
    let (head, body) = front_matter::split(&file)?;
    let model = front_matter::word(head, "model").filter(|model| !NICKNAMES.contains(&&*model.to_lowercase()));
    let description = front_matter::description(head).unwrap_or_default();
    let name = front_matter::name(head, &path.file_stem().unwrap_or_default().to_string_lossy())?;
    Ok((name, Source { description, text: body.trim().into(), is_prepared: false, model, tools: Tools::of(head) }))
}
