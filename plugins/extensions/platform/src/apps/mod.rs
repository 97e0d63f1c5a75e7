//! The `apps` extension: small web apps, each one page that the session's model writes on the side.
//! So the page's code stays out of the conversation.

mod author;
#[cfg(test)]
mod tests;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::mcp::{Resource, ResourceContents};
use brant_sdk::{Call, Content, Context, Error, Extension, Host, Open, Result, ToolResult, Toolbox};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const PAGE: &str = "index.html";
/// What was asked for, in order.
const BRIEF: &str = "brief.md";
const PREVIOUS: &str = "previous.html";
const SCHEME: &str = "ui://apps/";
const HTML: &str = "text/html";
/// Limit: an app that the model writes, in bytes. Past it: refused.
const MAX_BYTES: usize = 1 << 20;

/// Each app is a folder in `dir`.
pub struct Apps {
    dir: PathBuf,
}

impl Extension for Apps {
    fn open(host: &Host, _open: Open) -> Result<Self> {
        Ok(Self { dir: host.info()?.data_dir.join("apps") })
    }

    fn tools(&self) -> Toolbox<Self> {
        let tools = Toolbox::new().with::<tools::CreateApp>().with::<tools::IterateApp>();
        tools.with::<tools::DeleteApp>().with::<tools::ListApps>()
    }

    fn resources(&self, _call: &Call) -> Result<Vec<Resource>> {
        let describe = |name: String| {
            let description = read(&self.dir.join(&name).join(PAGE)).ok().and_then(|page| author::title(&page));
            Resource { uri: format!("{SCHEME}{name}"), name, description, mime_type: Some(HTML.into()) }
        };
        Ok(self.names().into_iter().map(describe).collect())
    }

    fn read_resource(&self, _call: &Call, uri: &str) -> Result<Vec<ResourceContents>> {
        let text = Some(read(&self.find(uri.strip_prefix(SCHEME).unwrap_or(uri))?.join(PAGE))?);
        Ok(vec![ResourceContents { uri: uri.into(), mime_type: Some(HTML.into()), text, blob: None }])
    }
}

impl Apps {
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let apps = entries.filter(|entry| entry.path().join(PAGE).is_file());
        let mut names: Vec<_> = apps.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// An app's folder. Only a listed name is taken, so no path can lead elsewhere.
    fn find(&self, name: &str) -> Result<PathBuf> {
        match self.names().iter().any(|known| known == name) {
            true => Ok(self.dir.join(name)),
            false => Err(Error::not_found(format_args!("there is no app `{name}`; list_apps gives the names"))),
        }
    }

    /// Makes the folder for a new app, under a name that no other has.
    fn claim(&self, title: &str) -> Result<String> {
        let words: Vec<_> = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let stem = if words.is_empty() { "app".into() } else { format!("{:.40}", words.join("-").to_lowercase()) };
        fs::create_dir_all(&self.dir).context(self.dir.display())?;
        let (mut name, mut count) = (stem.clone(), 1);
        loop {
            match fs::create_dir(self.dir.join(&name)) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => count += 1,
                made => return made.map(|()| name).context(self.dir.display()),
            }
            name = format!("{stem}-{count}");
        }
    }

    fn link(&self, name: &str) -> Content {
        const SPECIAL: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'#').add(b'?').add(b'(').add(b')');
        let path = self.dir.join(name).join(PAGE).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let uri = format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), SPECIAL));
        Content::ResourceLink(Resource { uri, name: name.into(), description: None, mime_type: Some(HTML.into()) })
    }

    /// The page itself is for the front end; the model gets the text and the link.
    fn show(&self, call: &Call, done: &str, name: &str) -> Result<ToolResult> {
        let mut result = ToolResult::text(format!("{done} the app `{name}`."));
        result.content.push(self.link(name));
        let pages = self.read_resource(call, &format!("{SCHEME}{name}"))?;
        result.content.extend(pages.into_iter().map(|resource| Content::Resource { resource }));
        Ok(result)
    }
}

fn read(path: &Path) -> Result<String> {
    if path.metadata().context(path.display())?.len() > MAX_BYTES as u64 {
        return Err(Error::invalid(format_args!("{} is over 1 MiB", path.display())));
    }
    brant_sdk::text::read(path).context(path.display())
}

fn save(path: &Path, text: &str) -> Result<()> {
    // The user may have edited the file, and saved it their own way.
    let stored = fs::read(path).unwrap_or_default();
    brant_save::save(path, &brant_sdk::text::rewrite(&stored, text).context(path.display())?)
}
