//! Part of the build script: packs the manual and the licences for `brand build`, which has no cargo to ask.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;

use crate::{Result, licences};

type Papers = BTreeMap<String, String>;

/// A deflated JSON object of texts by path.
pub fn pack(root: &Path, workspaces: impl Iterator<Item = PathBuf>) -> Result<Vec<u8>> {
    let mut papers = Papers::new();
    if env::var_os("CLIPPY_ARGS").is_none() {
        for input in ["docs", "LICENSE", "Cargo.lock", "sdk/include"] {
            println!("cargo::rerun-if-changed={}", root.join(input).display());
        }
        papers.insert("LICENSE".into(), read(&root.join("LICENSE"))?);
        add_manual(root, &mut papers)?;
        papers.extend(licences::papers(root, workspaces)?);
    }
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&serde_json::to_vec(&papers)?)?;
    Ok(encoder.finish()?)
}

fn add_manual(root: &Path, papers: &mut Papers) -> Result<()> {
    let headers = files(&root.join("sdk/include"))?.iter().map(|path| read(path)).collect::<Result<String>>()?;
    let macros: BTreeSet<_> = headers.split(|c| !is_word(c)).collect();
    for path in files(&root.join("docs"))?.iter().filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let page = read(path)?.split_inclusive('\n').map(|line| mark_names(line, &macros)).collect();
        papers.insert(format!("manual/{}", file_name(path)), page);
    }
    Ok(())
}

/// Puts `@name@` or `@NAME@` for the product's name. The names of the ABI, the SDK and the crates are no brand's.
fn mark_names(line: &str, macros: &BTreeSet<&str>) -> String {
    let mut marked = String::new();
    let mut copied = 0;
    for (start, _) in line.to_ascii_lowercase().match_indices("brant") {
        let (before, rest) = line.split_at(start);
        let word = rest.split(|c| !is_word(c)).next().unwrap_or(rest);
        let is_fixed =
            ["brant_", "brant.h", "brant-sdk", "brant-abi", "brant-core"].iter().any(|it| rest.starts_with(it));
        let is_section = before.ends_with('.') && line.contains("__brant");
        if !(is_fixed
            || is_section
            || before.ends_with(is_word)
            || (word.starts_with("BRANT_") && macros.contains(word)))
        {
            marked += &line[copied..start];
            marked += if word.starts_with("BRANT_") { "@NAME@" } else { "@name@" };
            copied = start + "brant".len();
        }
    }
    marked + &line[copied..]
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn files(dir: &Path) -> Result<BTreeSet<PathBuf>> {
    Ok(fs::read_dir(dir)?.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).replace("\r\n", "\n"))
}
