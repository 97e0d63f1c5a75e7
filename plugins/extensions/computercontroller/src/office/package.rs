//! A document's zip, its content types and its relationships.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use brant_sdk::{Context, Error, Result, text};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{Element, escape, splice, xml};
use crate::files;

pub const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// Limit: the parts of a DOCX or XLSX that one call unpacks, in bytes. Past it: refused.
const MAX_UNPACKED_BYTES: u64 = 128 << 20;
const TYPES: &str = "[Content_Types].xml";
const NO_TYPES: &str = r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/></Types>"#;
const NO_LINKS: &str = r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>"#;
/// How the older binary formats begin, and documents with a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

#[derive(Default)]
pub struct Package {
    archive: Option<ZipArchive<Cursor<Vec<u8>>>>,
    /// Parts that are new, changed, or, with none, removed.
    changes: BTreeMap<String, Option<Vec<u8>>>,
    unpacked: u64,
}

/// One part's pointer to another.
pub struct Link {
    pub id: String,
    /// The last word of its type, such as `styles`.
    pub kind: String,
    pub part: String,
}

impl Package {
    pub fn open(bytes: Vec<u8>) -> Result<Self> {
        if bytes.starts_with(COMPOUND_FILE) {
            return Err(Error::invalid("it has a password or the older binary format; save a plain DOCX or XLSX copy"));
        }
        let archive = ZipArchive::new(Cursor::new(bytes)).context("it is not a DOCX or XLSX file")?;
        Ok(Self { archive: Some(archive), ..Self::default() })
    }

    /// The document at `path`; or, where there is none or an empty file, what `start` makes of an empty package.
    pub fn open_or(path: &Path, extension: &str, start: fn(&mut Self) -> Result<()>) -> Result<Self> {
        if path.exists() && files::size(path)? > 0 {
            return Self::open(files::read(path)?);
        }
        if !path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension)) {
            return Err(Error::invalid(format_args!("the name of a new file must end in .{extension}")));
        }
        let mut package = Self::default();
        package.put(TYPES, NO_TYPES);
        start(&mut package).map(|()| package)
    }

    pub fn has(&self, part: &str) -> bool {
        match self.changes.get(part) {
            Some(change) => change.is_some(),
            None => self.archive.as_ref().is_some_and(|archive| archive.index_for_name(part).is_some()),
        }
    }

    /// An XML part's text, checked.
    pub fn read(&mut self, part: &str) -> Result<String> {
        let damaged = format!("it is damaged in {part}");
        let bytes = match (self.changes.get(part), &mut self.archive) {
            (Some(Some(bytes)), _) => bytes.clone(),
            (None, Some(archive)) => {
                let entry = archive.by_name(part).context(&damaged)?;
                let (size, mut bytes) = (entry.size(), Vec::new());
                self.unpacked = self.unpacked.saturating_add(size);
                if self.unpacked > MAX_UNPACKED_BYTES {
                    return Err(files::too_large("unpacked, it", MAX_UNPACKED_BYTES));
                }
                if entry.take(size + 1).read_to_end(&mut bytes).context(&damaged)? as u64 > size {
                    return Err(Error::invalid(format_args!("{damaged}: it is larger than it says")));
                }
                bytes
            }
            _ => return Err(Error::invalid(format_args!("{damaged}: there is no such part"))),
        };
        // A part is in UTF-8 or UTF-16, and one that is changed is saved as UTF-8.
        let format = text::Format::of(&bytes);
        let mut text = format.decode(&bytes).into_owned();
        match format.name() {
            "UTF-8" => {}
            "UTF-16LE" | "UTF-16BE" => xml::drop_declaration(&mut text),
            _ => return Err(Error::invalid(format_args!("{damaged}: it is neither UTF-8 nor UTF-16"))),
        }
        xml::check(&text).context(damaged).map(|()| text)
    }

    pub fn put(&mut self, part: &str, content: impl Into<Vec<u8>>) {
        self.changes.insert(part.into(), Some(content.into()));
    }

    /// What `from` points at. The package itself is the part with the empty name.
    pub fn links(&mut self, from: &str) -> Result<Vec<Link>> {
        let text = self.links_text(from)?;
        let links = Element::root(&text)?.children().filter_map(|link| {
            let kind = link.attribute("Type")?.rsplit('/').next()?.into();
            Some(Link { id: link.attribute("Id")?.into(), kind, part: resolve(from, &link.attribute("Target")?) })
        });
        Ok(links.collect())
    }

    pub fn linked(&mut self, from: &str, kind: &str) -> Result<Option<String>> {
        Ok(self.links(from)?.into_iter().find(|link| link.kind == kind).map(|link| link.part))
    }

    /// The name and text of the main part, whose root must be `root`.
    pub fn main(&mut self, root: &str, format: &str) -> Result<(String, String)> {
        let wrong = || Error::invalid(format_args!("it is not in the {format} format"));
        let part = self.linked("", "officeDocument")?.ok_or_else(wrong)?;
        let text = self.read(&part)?;
        if Element::root(&text)?.name() == root { Ok((part, text)) } else { Err(wrong()) }
    }

    /// Adds a part that `from` points at. A `#` in `target` becomes the first free number. Gives the pointer.
    pub fn add(&mut self, from: &str, kind: &str, target: &str, media_type: &str, content: &[u8]) -> Result<Link> {
        let links = self.links_text(from)?;
        let is_taken = |target: &str| self.has(&resolve(from, target));
        let number =
            (1..).find(|number| !target.contains('#') || !is_taken(&target.replace('#', &format!("{number}"))));
        let target = target.replace('#', &number.unwrap_or(1_u32).to_string());
        let (part, taken) = (resolve(from, &target), self.links(from)?);
        let id = (taken.len() + 1..).map(|it| format!("rId{it}")).find(|id| taken.iter().all(|link| link.id != *id));
        let id = id.unwrap_or_default();

        let root = Element::root(&links)?;
        let prefix = root.prefix();
        let link = format!(r#"<{prefix}Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#);
        self.put(&links_part(from), splice(&links, [root.append(&link)]));
        let types = self.read(TYPES)?;
        let root = Element::root(&types)?;
        let entry = format!(r#"<{}Override PartName="/{}" ContentType="{media_type}"/>"#, root.prefix(), escape(&part));
        self.put(TYPES, splice(&types, [root.append(&entry)]));
        self.put(&part, content);
        Ok(Link { id, kind: kind.into(), part })
    }

    /// Removes the part of this kind that `from` points at, and every mention of it.
    pub fn remove(&mut self, from: &str, kind: &str) -> Result<()> {
        let Some(link) = self.links(from)?.into_iter().find(|link| link.kind == kind) else { return Ok(()) };
        for (list, key, value) in [(&*links_part(from), "Id", link.id), (TYPES, "PartName", format!("/{}", link.part))]
        {
            let text = self.read(list)?;
            let mentions =
                Element::root(&text)?.children().filter(|it| it.attribute(key).is_some_and(|it| it == value));
            self.put(list, splice(&text, mentions.map(|mention| mention.replace(""))));
        }
        self.changes.insert(link.part, None);
        Ok(())
    }

    pub fn save(self, path: &Path) -> Result<()> {
        brant_save::save(path, &self.pack().context("cannot pack it")?)
    }

    fn pack(mut self) -> zip::result::ZipResult<Vec<u8>> {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let write = |writer: &mut ZipWriter<_>, part: &str, content: Option<Vec<u8>>| -> zip::result::ZipResult<()> {
            let Some(content) = content else { return Ok(()) };
            writer.start_file(part, SimpleFileOptions::default())?;
            Ok(writer.write_all(&content)?)
        };
        if let Some(archive) = &mut self.archive {
            for index in 0..archive.len() {
                let entry = archive.by_index_raw(index)?;
                match self.changes.remove_entry(&*entry.name()?) {
                    Some((part, content)) => write(&mut writer, &part, content)?,
                    None => writer.raw_copy_file(entry)?,
                }
            }
        }
        self.changes.into_iter().try_for_each(|(part, content)| write(&mut writer, &part, content))?;
        Ok(writer.finish()?.into_inner())
    }

    fn links_text(&mut self, from: &str) -> Result<String> {
        let part = links_part(from);
        if self.has(&part) { self.read(&part) } else { Ok(NO_LINKS.into()) }
    }
}

fn links_part(from: &str) -> String {
    let (folder, name) = from.split_at(from.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}_rels/{name}.rels")
}

fn resolve(from: &str, target: &str) -> String {
    let mut steps: Vec<_> = if target.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    steps.pop();
    for step in target.split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            name => steps.push(name),
        }
    }
    steps.join("/")
}
