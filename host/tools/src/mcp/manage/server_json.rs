//! Reading a `server.json`, in which the MCP registry describes how to reach or start a server.

use std::collections::BTreeMap;
use std::path::Path;

use brant_base::files;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use super::entry::Entry;
use crate::mcp::shorthand::from_url;

/// Fills `entry` from the first remote or package that can be used. The inputs that it takes leave `given`.
pub fn read(file: &Path, given: &mut BTreeMap<String, String>, entry: &mut Entry) -> Result<()> {
    let written: Value = serde_json::from_str(&files::read_text(file)?).context(file.display())?;
    // The registry's answers wrap it.
    let server = written.get("server").unwrap_or(&written);
    let mut reader = Reader { given, entry, used: Vec::new() };
    reader.server(server).context(file.display())?;
    for name in reader.used {
        given.remove(&name);
    }
    Ok(())
}

struct Reader<'a> {
    given: &'a BTreeMap<String, String>,
    entry: &'a mut Entry,
    used: Vec<String>,
}

impl Reader<'_> {
    fn server(&mut self, server: &Value) -> Result<()> {
        if let Some(remote) = items(&server["remotes"]).find(|remote| remote["type"] == "streamable-http") {
            return self.remote(remote);
        }
        for package in items(&server["packages"]) {
            let is_stdio = package["transport"]["type"].as_str().is_none_or(|kind| kind == "stdio");
            if let Some(runner) = runner(package).filter(|_| is_stdio) {
                return self.package(package, runner);
            }
        }
        Err(Error::unsupported(
            "it has no `streamable-http` remote, and no stdio package whose `registryType` is npm, pypi, oci or nuget",
        ))
    }

    fn remote(&mut self, remote: &Value) -> Result<()> {
        let address = self.template(required(remote, "remote", "url")?, remote)?;
        from_url(&address, &[])?;
        self.entry.address = Some(address);
        for header in items(&remote["headers"]) {
            let name = required(header, "header", "name")?;
            if let Some(value) = self.input(name, header)? {
                self.entry.headers.insert(name.into(), value);
            }
        }
        Ok(())
    }

    fn package(&mut self, package: &Value, runner: &[&str]) -> Result<()> {
        let identifier = required(package, "package", "identifier")?;
        let mut words: Vec<_> = runner.iter().map(ToString::to_string).collect();
        words.extend(self.arguments(&package["runtimeArguments"])?);
        let is_image = package["registryType"] == "oci";
        for variable in items(&package["environmentVariables"]) {
            let name = required(variable, "variable", "name")?;
            let Some(value) = self.input(name, variable)? else { continue };
            self.entry.envs.insert(name.into(), value);
            if is_image {
                words.extend(["-e".into(), plain(name)?]);
            }
        }
        let has_tag = identifier.rsplit('/').next().is_some_and(|name| name.contains(':'));
        words.push(plain(&match package["version"].as_str() {
            Some(version) if !is_image => format!("{identifier}@{version}"),
            Some(version) if !has_tag => format!("{identifier}:{version}"),
            _ => identifier.into(),
        })?);
        let arguments = self.arguments(&package["packageArguments"])?;
        if package["registryType"] == "nuget" && !arguments.is_empty() {
            words.push("--".into());
        }
        self.entry.words = [words, arguments].concat();
        Ok(())
    }

    fn arguments(&mut self, arguments: &Value) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for argument in items(arguments) {
            let flag = argument["name"].as_str().filter(|_| argument["type"] == "named");
            let label = flag.or(argument["valueHint"].as_str()).unwrap_or("argument");
            if let Some(value) = self.input(label.trim_start_matches('-'), argument)? {
                words.extend(flag.map(plain).transpose()?);
                words.push(value);
            }
        }
        Ok(words)
    }

    /// The text for one input; none if it is optional and has no value.
    fn input(&mut self, name: &str, input: &Value) -> Result<Option<String>> {
        if let Some(fixed) = input["value"].as_str() {
            // It is left out where it would be built of an optional input that has no value.
            let is_wanted = input["isRequired"] == true || !self.lacks_optional_variable(input);
            return is_wanted.then(|| self.template(fixed, input)).transpose();
        }
        let is_secret = input["isSecret"] == true;
        if let Some(value) = self.given.get(name).cloned() {
            self.used.push(name.into());
            let is_secret = is_secret || brant_config::secrets::suggests_secret(name);
            return Ok(Some(if is_secret { self.entry.keep_secret(name, Some(value)) } else { value }));
        }
        match input["default"].as_str() {
            Some(default) => plain(default).map(Some),
            None if input["isRequired"] != true => Ok(None),
            None if is_secret => Ok(Some(self.entry.keep_secret(name, None))),
            None => Err(missing(name)),
        }
    }

    fn lacks_optional_variable(&self, input: &Value) -> bool {
        input["variables"].as_object().into_iter().flatten().any(|(name, variable)| {
            let has_value = self.given.contains_key(name) || variable["default"].is_string();
            !has_value && variable["value"].is_null() && variable["isRequired"] != true
        })
    }

    /// Fills in each `{name}` that `owner` lists under `variables`.
    fn template(&mut self, text: &str, owner: &Value) -> Result<String> {
        let text = plain(text)?;
        let mut pieces = text.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('}').filter(|(name, _)| owner["variables"][name].is_object()) {
                Some((name, rest)) => {
                    filled += &self.input(name, &owner["variables"][name])?.ok_or_else(|| missing(name))?;
                    filled += rest;
                }
                None => filled.extend(["{", piece]),
            }
        }
        Ok(filled)
    }
}

/// The command that fetches and starts a package of this kind.
fn runner(package: &Value) -> Option<&'static [&'static str]> {
    match package["registryType"].as_str()? {
        "npm" => Some(&["npx", "-y"]),
        "pypi" => Some(&["uvx"]),
        "oci" => Some(&["docker", "run", "-i", "--rm"]),
        "nuget" => Some(&["dnx", "--yes"]),
        _ => None,
    }
}

/// The file is someone else's, and must not get at the user's variables through `${NAME}`, even in pieces.
fn plain(text: &str) -> Result<String> {
    if text.contains("${") || text.ends_with('$') {
        return Err(Error::denied(format_args!("{text:?} would read one of your variables; add this server by hand")));
    }
    Ok(text.into())
}

fn required<'a>(object: &'a Value, noun: &str, key: &str) -> Result<&'a str> {
    object[key].as_str().ok_or_else(|| Error::invalid(format_args!("a {noun} has no `{key}`")))
}

fn missing(name: &str) -> Error {
    Error::invalid(format_args!("it needs a value for `{name}`; add --env {name}=VALUE"))
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
