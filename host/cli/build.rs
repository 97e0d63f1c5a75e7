//! Packs what `plugin new` writes: the templates, and the SDK itself, since its user may have nothing but the binary.

use std::io::{Result, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;

/// Places in the repository, and where they go in the archive.
const CONTENTS: [(&str, &str); 9] = [
    ("host/cli/templates", ""),
    ("sdk/include", "c"),
    ("sdk/include/brant.h", "go/brant/brant.h"),
    ("sdk/Cargo.toml", "rust/vendor/brant-sdk/Cargo.toml"),
    ("sdk/README.md", "rust/vendor/brant-sdk/README.md"),
    ("sdk/src", "rust/vendor/brant-sdk/src"),
    ("sdk/abi/Cargo.toml", "rust/vendor/brant-sdk/abi/Cargo.toml"),
    ("sdk/abi/src", "rust/vendor/brant-sdk/abi/src"),
    ("LICENSE", "rust/vendor/brant-sdk/LICENSE"),
];

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let read = |path: &Path| {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read_to_string(path)
    };
    let workspace = read(&root.join("Cargo.toml"))?;
    let mut archive = DeflateEncoder::new(Vec::new(), Compression::best());
    let mut pending: Vec<_> = CONTENTS.iter().map(|(from, to)| (root.join(from), to.to_string())).collect();
    while let Some((from, to)) = pending.pop() {
        if from.is_dir() {
            println!("cargo::rerun-if-changed={}", from.display());
            let mut names = fs::read_dir(&from)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
            names.sort();
            pending.extend(names.iter().map(|name| (from.join(name), format!("{to}/{}", name.display()))));
        } else {
            let text = if to.ends_with("Cargo.toml") { stand_alone(&read(&from)?, &workspace) } else { read(&from)? };
            // A template ends in `.in` where cargo or git would otherwise act on it.
            write!(archive, "{}\0{text}\0", to.trim_start_matches('/').trim_end_matches(".in"))?;
        }
    }
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("templates.deflate"), archive.finish()?)
}

/// A crate's manifest with what it inherits from the workspace written out.
fn stand_alone(manifest: &str, workspace: &str) -> String {
    let written_out = manifest.lines().filter(|line| !["[lints]", "workspace = true"].contains(line)).map(|line| {
        let Some(key) = line.strip_suffix(".workspace = true") else { return line.to_owned() };
        let inherited = workspace.lines().find(|line| line.starts_with(&format!("{key} = ")));
        inherited.unwrap_or_else(|| panic!("the workspace does not define `{key}`")).replace("\"sdk/", "\"")
    });
    written_out.map(|line| line + "\n").collect::<String>().replace("\n\n\n", "\n\n")
}
