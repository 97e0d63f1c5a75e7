//! The product and the machine: the brand, folders and trust.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_config::brand::Brand;
use brant_config::settings::{Project, Trust};
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] = &[
    ("_agent/info", info, &[]),
    ("_agent/folders", folders, &[]),
    ("_agent/trust", untrusted, &[]),
    ("_agent/trust/grant", trust, &[Topic::Settings]),
];

/// For a binary that stands alone.
const STOCK_LOGO: &[u8] = include_bytes!("../../../../branding/brant/logo.svg");

/// Gives `name`, `displayName`, `version`, `accent?`, `logo?` (a data URL), `links`, `home`, `cwd`, `provider?`,
/// `model?`.
fn info(server: &Server, _: &Request) -> Result<Value> {
    let brand = &server.app.brand;
    let settings = super::settings(server)?;
    let provider = settings.provider();
    Ok(json!({
        "name": brand.name, "displayName": brand.display_name, "version": brand.version, "accent": brand.theme.accent,
        "logo": logo(brand), "links": brand.links, "home": server.app.paths.home.to_string_lossy(),
        "cwd": std::env::current_dir()?.to_string_lossy(),
        "model": provider.as_ref().and_then(|provider| settings.model(provider)), "provider": provider,
    }))
}

fn logo(brand: &Brand) -> Option<String> {
    let file = brand.logo.as_ref()?;
    let bytes = brand.dir.as_ref().map_or(Ok(STOCK_LOGO.into()), |dir| fs::read(dir.join(file))).ok()?;
    let kind = match file.extension()?.to_str()?.to_lowercase().as_str() {
        "svg" => "svg+xml".into(),
        "jpg" => "jpeg".into(),
        other => other.to_owned(),
    };
    Some(format!("data:image/{kind};base64,{}", BASE64_STANDARD.encode(bytes)))
}

/// Takes `path`. Gives `path`, `parent?`, and the names of the `folders` in it.
fn folders(_: &Server, request: &Request) -> Result<Value> {
    let path = request.folder("path")?.real_path()?;
    let entries = fs::read_dir(&path).context(path.display())?.flatten().filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(
        json!({"path": path.to_string_lossy(), "parent": path.parent().map(|it| it.to_string_lossy()), "folders": names}),
    )
}

/// Takes `cwd`. Gives the project's `files` that are not trusted: `path`, `text`, `changed`.
fn untrusted(server: &Server, request: &Request) -> Result<Value> {
    let projects = Project::all(&server.app, &request.folder("cwd")?)?;
    let files = projects.iter().filter(|it| it.trust != Trust::Trusted && !it.text.is_empty());
    let files = files
        .map(|it| json!({"path": it.file.to_string_lossy(), "text": it.text, "changed": it.trust == Trust::Changed}));
    Ok(json!({"files": Value::from_iter(files)}))
}

/// Trusts a file, only as the user saw it. Takes `cwd`, `path`, and the `text` that was shown. Gives nothing.
fn trust(server: &Server, request: &Request) -> Result<Value> {
    let path = request.text("path")?;
    let text = request.text("text")?;
    let projects = Project::all(&server.app, &request.folder("cwd")?)?;
    let project = projects.iter().find(|it| it.file == std::path::Path::new(path) && it.text == text);
    project.ok_or_else(|| Error::denied(format_args!("{path} has changed; look at it again")))?.grant(&server.app)?;
    Ok(Value::Null)
}
