//! A package for rpm 4.14 and later: a lead, a signature, a header, and the files as a compressed cpio archive.
//!
//! The `rpm` crate would bring a reader of the format and a second set of hash crates into every user's binary.

mod header;
mod tag;

use std::collections::BTreeSet;
use std::io::{self, Write};

use brant_base::artifact;
use brant_sdk::{Error, Result};

use self::header::Header;
use super::about::About;
use super::dependencies::Dependencies;
use super::files::{Files, Node};
use super::layout;
use crate::packaged::Format;
use crate::tree::{FIXED_TIME, Tree, compressor};

/// A published version never changes, so it has no second release.
const RELEASE: &str = "1";
const SHA256: u32 = 8;
const DOCUMENT_FLAG: u32 = 2;
const LICENCE_FLAG: u32 = 128;
const LESS: u32 = 2;
const EQUAL: u32 = 8;
const OF_RPM_ITSELF: u32 = 1 << 24;

/// What the package uses of the format, each with the version of rpm that brought it.
const FEATURES: [(&str, &str); 4] = [
    ("rpmlib(CompressedFileNames)", "3.0.4-1"),
    ("rpmlib(FileDigests)", "4.6.0-1"),
    ("rpmlib(PayloadFilesHavePrefix)", "4.0-1"),
    ("rpmlib(TildeInVersions)", "4.10.0-1"),
];

pub fn architecture(platform: &str) -> Option<&str> {
    platform.strip_prefix("linux-").filter(|it| matches!(*it, "x86_64" | "aarch64" | "riscv64"))
}

pub fn file_name(about: &About, platform: &str) -> Option<String> {
    Some(format!("{}-{}-{RELEASE}.{}.rpm", about.brand.name, about.version, architecture(platform)?))
}

pub fn build(about: &About, distribution: &Tree) -> Result<Vec<u8>> {
    let mut files = layout::system_files(Format::Rpm, about, distribution)?;
    let owned = [layout::own_folder(about), layout::documents_folder(about)];
    files.add_folders(|folder| owned.iter().any(|own| folder.starts_with(own)));
    let size: usize = files.0.values().map(|node| node.contents().len()).sum();
    // With room to spare for the archive's own headers, every size then fits in 32 bits.
    if size >= 1 << 31 {
        return Err(Error::invalid("an rpm can hold 2 GB; ship fewer files"));
    }
    let (payload, unpacked_size) = payload(&files)?;

    let mut header = description(about);
    add_relations(&mut header, about, &Dependencies::of(about, distribution));
    add_files(&mut header, &files);
    header.numbers(tag::SIZE, &[size as u32]);
    header.text(tag::PAYLOAD_FORMAT, "cpio");
    header.text(tag::PAYLOAD_COMPRESSOR, "gzip");
    header.texts(tag::PAYLOAD_DIGEST, &[&artifact::hash(&payload)]);
    header.numbers(tag::PAYLOAD_DIGEST_ALGORITHM, &[SHA256]);
    let header = header.to_bytes(tag::HEADER_REGION);

    let mut signature = Header::default();
    signature.text(tag::HEADER_SHA256, &artifact::hash(&header));
    signature.numbers(tag::SIGNED_SIZE, &[(header.len() + payload.len()) as u32]);
    signature.numbers(tag::UNPACKED_PAYLOAD_SIZE, &[unpacked_size as u32]);
    let mut signature = signature.to_bytes(tag::SIGNATURE_REGION);
    signature.resize(signature.len().next_multiple_of(8), 0);
    Ok([lead(&about.brand.name), signature, header, payload].concat())
}

/// Today it only marks the file as an rpm: format 3.0, binary, for Linux, with a signature in a header.
fn lead(name: &str) -> Vec<u8> {
    let mut lead = vec![0xed, 0xab, 0xee, 0xdb, 3, 0, 0, 0, 0, 0];
    lead.extend(name.bytes().take(65));
    lead.resize(76, 0);
    lead.extend([0, 1, 0, 5]);
    lead.resize(96, 0);
    lead
}

fn description(about: &About) -> Header {
    let name = &about.brand.name;
    let version = about.system_version();
    let mut header = Header::default();
    header.texts(tag::LANGUAGES, &["C"]);
    header.text(tag::ENCODING, "utf-8");
    header.text(tag::NAME, name);
    header.text(tag::VERSION, &version);
    header.text(tag::RELEASE, RELEASE);
    header.translated(tag::SUMMARY, &about.summary);
    header.translated(tag::DESCRIPTION, &about.description);
    header.translated(tag::GROUP, "Unspecified");
    header.numbers(tag::BUILD_TIME, &[FIXED_TIME]);
    header.text(tag::LICENSE, &about.license);
    header.text(tag::PACKAGER, &about.maintainer);
    if let Some(homepage) = &about.homepage {
        header.text(tag::URL, homepage);
    }
    header.text(tag::OS, "linux");
    header.text(tag::ARCH, architecture(about.platform).unwrap_or_default());
    // Without it, rpm takes the package for one of sources.
    header.text(tag::SOURCE_RPM, &format!("{name}-{version}-{RELEASE}.src.rpm"));
    header.numbers(tag::CHANGELOG_TIMES, &[FIXED_TIME]);
    header.texts(tag::CHANGELOG_NAMES, &[&format!("{} - {version}-{RELEASE}", about.maintainer)]);
    header.texts(tag::CHANGELOG_TEXTS, &[&format!("- {}", about.change_note())]);
    header
}

fn add_relations(header: &mut Header, about: &About, needs: &Dependencies) {
    let mut add = |[names, flags, versions]: [u32; 3], rows: &[(&str, u32, &str)]| {
        header.texts(names, &rows.iter().map(|row| row.0).collect::<Vec<_>>());
        header.numbers(flags, &rows.iter().map(|row| row.1).collect::<Vec<_>>());
        header.texts(versions, &rows.iter().map(|row| row.2).collect::<Vec<_>>());
    };
    add(tag::PROVIDES, &[(&about.brand.name, EQUAL, &format!("{}-{RELEASE}", about.system_version()))]);

    // Every distribution's packages provide their libraries under these names.
    let mut required: BTreeSet<_> = about.brand.package.rpm_requires.iter().cloned().collect();
    for (library, versions) in &needs.required.0 {
        required.insert(format!("{library}()(64bit)"));
        required.extend(versions.iter().map(|version| format!("{library}({version})(64bit)")));
    }
    let features = FEATURES.map(|(feature, version)| (feature, OF_RPM_ITSELF | LESS | EQUAL, version));
    add(tag::REQUIRES, &required.iter().map(|name| (name.as_str(), 0, "")).chain(features).collect::<Vec<_>>());

    let mut recommended: BTreeSet<_> = needs.of_window.0.keys().map(|library| format!("{library}()(64bit)")).collect();
    recommended.extend(needs.interpreters.iter().map(|package| package.to_string()));
    add(tag::RECOMMENDS, &recommended.difference(&required).map(|name| (name.as_str(), 0, "")).collect::<Vec<_>>());
}

/// Each fact about the files is a list of its own, in their order.
fn add_files(header: &mut Header, files: &Files) {
    let mut folders: Vec<String> = Vec::new();
    let mut folder_indexes = Vec::new();
    let mut names = Vec::new();
    let mut digests = Vec::new();
    let mut targets = Vec::new();
    for (path, node) in &files.0 {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let folder = format!("/{folder}/");
        let index = folders.iter().position(|known| *known == folder).unwrap_or(folders.len());
        if index == folders.len() {
            folders.push(folder);
        }
        folder_indexes.push(index as u32);
        names.push(name);
        digests.push(if let Node::File { bytes, .. } = node { artifact::hash(bytes) } else { String::new() });
        targets.push(if let Node::Link(target) = node { target.as_str() } else { "" });
    }
    let count = names.len();
    header.texts(tag::FOLDER_NAMES, &folders.iter().map(String::as_str).collect::<Vec<_>>());
    header.numbers(tag::FOLDER_INDEXES, &folder_indexes);
    header.texts(tag::BASE_NAMES, &names);
    header.texts(tag::FILE_DIGESTS, &digests.iter().map(String::as_str).collect::<Vec<_>>());
    header.numbers(tag::FILE_DIGEST_ALGORITHM, &[SHA256]);
    header.texts(tag::FILE_LINK_TARGETS, &targets);
    header.numbers(tag::FILE_SIZES, &files.0.values().map(|node| node.contents().len() as u32).collect::<Vec<_>>());
    header.shorts(tag::FILE_MODES, &files.0.values().map(|node| mode(node) as u16).collect::<Vec<_>>());
    header.numbers(tag::FILE_FLAGS, &files.0.keys().map(|path| flags(path)).collect::<Vec<_>>());
    header.numbers(tag::FILE_INODES, &(1..=count as u32).collect::<Vec<_>>());
    header.numbers(tag::FILE_DEVICES, &vec![1; count]);
    header.shorts(tag::FILE_RDEVS, &vec![0; count]);
    header.numbers(tag::FILE_TIMES, &vec![FIXED_TIME; count]);
    header.numbers(tag::FILE_VERIFY_FLAGS, &vec![u32::MAX; count]);
    header.texts(tag::FILE_USERS, &vec!["root"; count]);
    header.texts(tag::FILE_GROUPS, &vec!["root"; count]);
    header.texts(tag::FILE_LANGUAGES, &vec![""; count]);
}

fn flags(path: &str) -> u32 {
    if path.starts_with("usr/share/man/") {
        DOCUMENT_FLAG
    } else if path.starts_with("usr/share/doc/") && path.ends_with("/copyright") {
        LICENCE_FLAG
    } else {
        0
    }
}

fn mode(node: &Node) -> u32 {
    let kind = match node {
        Node::File { .. } => 0o100_000,
        Node::Link(_) => 0o120_000,
        Node::Folder => 0o040_000,
    };
    kind | node.permissions()
}

/// The compressed archive, and its size before that.
fn payload(files: &Files) -> io::Result<(Vec<u8>, usize)> {
    let mut archive = compressor();
    let mut size = 0;
    let mut append = |name: &str, inode: u32, mode: u32, contents: &[u8]| -> io::Result<()> {
        // After the mode come the owner, the group and the number of links; after the size, four numbers of devices.
        let fields = [inode, mode, 0, 0, 1, FIXED_TIME, contents.len() as u32, 0, 0, 0, 0, name.len() as u32 + 1, 0];
        let header = format!("070701{}{name}\0", fields.map(|field| format!("{field:08x}")).concat());
        for part in [header.as_bytes(), contents] {
            let padded = part.len().next_multiple_of(4);
            archive.write_all(part)?;
            archive.write_all(&[0; 3][..padded - part.len()])?;
            size += padded;
        }
        Ok(())
    };
    for (inode, (path, node)) in (1..).zip(&files.0) {
        append(&format!("./{path}"), inode, mode(node), node.contents())?;
    }
    append("TRAILER!!!", 0, 0, &[])?;
    Ok((archive.finish()?, size))
}
