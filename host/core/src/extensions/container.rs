//! Running extensions inside a Docker container, through `docker exec`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Extension, plugin};
use crate::process::Spawn;
use crate::scope::Scope;
use crate::settings::{ExtensionConfig, ExtensionKind};
use crate::{Cancel, Result, mcp};

/// Has the container's own copy of the product serve a builtin. The tools keep their names, so that rules still hold.
pub(super) fn open_builtin(scope: &Arc<Scope>, config: &ExtensionConfig, cancel: &Cancel) -> Result<Extension> {
    let (plugin, info) = plugin::offer(&scope.app, &config.key())?;
    if plugin.trusted && info.stays_with_agent {
        return plugin::open(scope, config, cancel);
    }
    let (cmd, args) = (scope.app.brand.name.clone(), vec!["mcp".into(), config.key()]);
    let kind = ExtensionKind::Stdio { cmd, args, envs: BTreeMap::new(), env_keys: Vec::new(), cwd: None };
    let server = mcp::open(scope, &ExtensionConfig { kind, ..config.clone() })?;
    Ok(Extension {
        config: config.clone(),
        unprefixed: plugin.trusted && info.unprefixed,
        aliases: info.aliases,
        ..server
    })
}

/// What runs `spawn` inside `container`.
pub(crate) fn inside(container: &str, mut spawn: Spawn) -> Spawn {
    let mut args: Vec<String> = vec!["exec".into(), "-i".into()];
    // A value goes by docker's environment, which other users cannot read, unless it would steer docker itself.
    spawn.env.retain(|name, value| {
        let steers = matches!(name.as_str(), "PATH" | "HOME") || name.starts_with("DOCKER_");
        args.extend(["-e".into(), if steers { format!("{name}={value}") } else { name.clone() }]);
        !steers
    });
    if let Some(dir) = spawn.dir.take() {
        args.extend(["-w".into(), dir.to_string_lossy().into_owned()]);
    }
    args.extend([container.into(), spawn.program]);
    args.extend(spawn.args);
    Spawn { program: "docker".into(), args, ..spawn }
}
