//! The files that `plugin new` starts a plugin with, as the build script packed them.

use std::fs;
use std::io;
use std::path::Path;

use brant_sdk::{Context, Result};

/// Paths and texts, each ended by a NUL.
const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/templates.deflate"));

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Language {
    Rust,
    C,
    Go,
}

pub struct Template {
    /// Within the plugin's folder.
    pub path: String,
    pub text: String,
}

impl Language {
    /// The files and folders of a plugin that are the SDK's, and not its author's.
    pub fn sdk_paths(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["vendor/brant-sdk"],
            Self::C => &["brant.h", "brant_call.h", "brant_json.h"],
            Self::Go => &["brant"],
        }
    }

    /// The steps of a workflow that test a plugin and leave its library at `$LIBRARY`.
    pub fn build_steps(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &[
                "- run: rustup toolchain install stable --profile minimal && rustup default stable",
                "- run: cargo test",
                r#"- run: cargo build --release && cp "target/release/$LIBRARY" ."#,
            ],
            Self::C => &[
                "- run: gcc -I. tests/test.c {{name}}.c -o run-tests && ./run-tests",
                r#"- run: gcc -O2 -shared -fPIC {{name}}.c -o "$LIBRARY""#,
            ],
            Self::Go => &[
                "- uses: actions/setup-go@v5",
                "  with: {go-version: stable, cache: false}",
                "- run: go test",
                r#"- run: go build -buildmode=c-shared -o "$LIBRARY""#,
            ],
        }
    }
}

impl Template {
    pub fn is_of_the_sdk(&self, language: Language) -> bool {
        language.sdk_paths().iter().any(|sdk| Path::new(&self.path).starts_with(sdk))
    }

    pub fn write_into(&self, folder: &Path) -> Result<()> {
        let path = folder.join(&self.path);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, &self.text));
        written.context(path.display())
    }
}

/// Those that every plugin in a language has or, with a `kind`, those of that kind alone.
pub fn of(language: Language, kind: Option<&str>) -> Result<Vec<Template>> {
    match kind {
        Some(kind) => in_folder(&format!("{}-{kind}/", word(language))),
        None => in_folder(&format!("{}/", word(language))),
    }
}

/// Those that every plugin has, in any language.
pub fn common() -> Result<Vec<Template>> {
    in_folder("any/")
}

fn in_folder(folder: &str) -> Result<Vec<Template>> {
    let archive = io::read_to_string(flate2::bufread::DeflateDecoder::new(ARCHIVE))?;
    let mut fields = archive.split('\0');
    let mut templates = Vec::new();
    while let (Some(path), Some(text)) = (fields.next(), fields.next()) {
        if let Some(path) = path.strip_prefix(folder) {
            templates.push(Template { path: path.into(), text: text.into() });
        }
    }
    Ok(templates)
}

/// A choice as the user types it.
pub fn word(choice: impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}
