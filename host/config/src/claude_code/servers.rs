//! The entries of a `.mcp.json`, as entries of our `extensions`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Setup;

/// The servers of one file.
pub struct Servers {
    pub file: PathBuf,
    pub entries: Map<String, Value>,
}

/// What follows from where a file lies.
pub(super) struct Origin<'a> {
    /// It starts each server's name.
    pub prefix: String,
    /// Variables that the entries may use.
    pub folders: &'a [(&'a str, &'a Path)],
    /// Where its commands run, if not in the working folder.
    pub cwd: Option<&'a Path>,
}

impl Setup {
    pub(super) fn add_servers(&mut self, file: &Path, written: &Map<String, Value>, origin: &Origin<'_>) {
        let mut entries = Map::new();
        for (name, server) in written {
            match translate(server, origin) {
                Ok(entry) => drop(entries.insert(format!("{}{name}", origin.prefix), entry)),
                Err(why) => self.warnings.push(format!("{}: the server `{name}` is skipped: {why}", file.display())),
            }
        }
        self.servers.push(Servers { file: file.into(), entries });
    }
}

/// Other variables stay as they are written until the server starts, so that no secret is stored with a session.
fn translate(server: &Value, origin: &Origin<'_>) -> Result<Value, String> {
    let mut envs = server["env"].as_object().cloned().unwrap_or_default();
    for (name, folder) in origin.folders {
        let folder = folder.to_string_lossy();
        for value in envs.values_mut() {
            if let Value::String(text) = value {
                *text = text.replace(&format!("${{{name}}}"), &folder);
            }
        }
        envs.insert((*name).into(), folder.into());
    }
    let implied = if server["url"].is_string() { "http" } else { "stdio" };
    let mut entry = match server["type"].as_str().unwrap_or(implied) {
        "stdio" if server["command"].is_string() => {
            let cwd = server["cwd"].as_str().map(Into::into).or(origin.cwd.map(Path::to_string_lossy));
            json!({"cmd": server["command"], "args": server["args"], "cwd": cwd})
        }
        "stdio" => return Err("it has no `command` and no `url`".into()),
        "http" | "streamable-http" if server["headersHelper"].is_string() => {
            return Err("`headersHelper` is not run; put the values under `headers`".into());
        }
        "http" | "streamable-http" => {
            json!({"uri": server["url"], "headers": server["headers"], "client_id": server["oauth"]["clientId"]})
        }
        other => return Err(format!("the transport `{other}` is not supported; use its `http` address")),
    };
    entry["envs"] = envs.into();
    entry["enabled"] = (server["disabled"] != true).into();
    Ok(entry)
}
