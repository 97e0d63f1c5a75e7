//! What a package puts on a disk. Unlike a distribution it has links and folders, and it borrows the large files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use brant_sdk::{Error, Result};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::inventory::Inventory;
use crate::packaged::{self, Packaged};
use crate::tree::{FIXED_TIME, Tree, compressor};

pub enum Node<'a> {
    File { bytes: Cow<'a, [u8]>, executable: bool },
    Link(String),
    Folder,
}

impl Node<'_> {
    pub fn permissions(&self) -> u32 {
        match self {
            Self::File { executable: false, .. } => 0o644,
            Self::File { .. } | Self::Folder => 0o755,
            Self::Link(_) => 0o777,
        }
    }

    /// A file's bytes, or a link's target.
    pub fn contents(&self) -> &[u8] {
        match self {
            Self::File { bytes, .. } => bytes,
            Self::Link(target) => target.as_bytes(),
            Self::Folder => &[],
        }
    }
}

/// By relative paths. In their order, a folder comes before what is in it.
#[derive(Default)]
pub struct Files<'a>(pub BTreeMap<String, Node<'a>>);

impl<'a> Files<'a> {
    /// The files of `distribution` that `is_kept`, in the folder `top`, as the copy that `packaged` owns.
    pub fn of(distribution: &'a Tree, top: &str, packaged: &Packaged, is_kept: impl Fn(&str) -> bool) -> Result<Self> {
        let mut files = Self::default();
        for (path, entry) in distribution.files.iter().filter(|(path, _)| is_kept(path)) {
            if path.contains(char::is_control) {
                return Err(Error::invalid(format_args!("a package cannot hold the file {path:?}; rename it")));
            }
            let file = Node::File { bytes: Cow::Borrowed(&entry.bytes), executable: entry.executable };
            files.0.insert(format!("{top}/{path}"), file);
        }
        // So that the installed copy can serve as a release.
        let mut inventory = Inventory::of(distribution)?;
        inventory.files.retain(|path, _| is_kept(path));
        files.add(format!("{top}/{}", inventory.path()), inventory.to_json()?);
        files.add(format!("{top}/share/{}/{}", inventory.name, packaged::FILE_NAME), serde_json::to_vec(packaged)?);
        Ok(files)
    }

    pub fn add(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), Node::File { bytes: Cow::Owned(bytes.into()), executable: false });
    }

    /// Adds the folders that the files are in, as far as they are `wanted`.
    pub fn add_folders(&mut self, wanted: impl Fn(&str) -> bool) {
        let folders = self.0.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        let folders: Vec<_> = folders.filter(|folder| wanted(folder)).map(String::from).collect();
        self.0.extend(folders.into_iter().map(|folder| (folder, Node::Folder)));
    }

    pub fn tar_gz(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(compressor());
        for (path, node) in &self.0 {
            let mut header = tar::Header::new_gnu();
            header.set_mode(node.permissions());
            header.set_uid(0);
            header.set_gid(0);
            header.set_username("root")?;
            header.set_groupname("root")?;
            header.set_mtime(FIXED_TIME.into());
            header.set_size(0);
            match node {
                Node::File { bytes, .. } => {
                    header.set_entry_type(tar::EntryType::Regular);
                    header.set_size(bytes.len() as u64);
                    archive.append_data(&mut header, path, &**bytes)?;
                }
                Node::Link(target) => {
                    header.set_entry_type(tar::EntryType::Symlink);
                    archive.append_link(&mut header, path, target)?;
                }
                Node::Folder => {
                    header.set_entry_type(tar::EntryType::Directory);
                    archive.append_data(&mut header, format!("{path}/"), io::empty())?;
                }
            }
        }
        archive.into_inner()?.finish()
    }
}

/// At the highest level, which Debian asks for in man pages and changelogs.
pub fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    encoder.finish()
}
