//! A package for Windows Installer, made by `wixl` and finished by `msibuild`, which both come with msitools.
//!
//! It installs for all users into `Program Files\NAME`, puts its `bin` on the `PATH`, and replaces any other version.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use brant_base::artifact;
use brant_sdk::{Context, Error, Result};

use super::about::About;
use super::files::Files;
use crate::command_path;
use crate::packaged::{Format, Packaged};
use crate::tree::{FIXED_TIME, Tree};

const PACKAGE: &str = "package.msi";
/// What has Windows change the `PATH`, each with its usual place among an installation's steps.
const PATH_STEPS: [(&str, u32); 2] = [("RemoveEnvironmentStrings", 3300), ("WriteEnvironmentStrings", 5200)];

pub fn architecture(platform: &str) -> Option<&'static str> {
    (platform == "windows-x86_64").then_some("x64")
}

pub fn file_name(about: &About, platform: &str) -> Option<String> {
    Some(format!("{}-{}-{}.msi", about.brand.name, about.version, architecture(platform)?))
}

pub fn build(about: &About, distribution: &Tree) -> Result<Vec<u8>> {
    let name = &about.brand.name;
    let packaged = Packaged { format: Format::Msi, package: name.clone() };
    // The others are man pages and completions for Unix.
    let is_kept = |path: &str| path.starts_with("bin/") || path.starts_with(&format!("share/{name}/"));
    let files = Files::of(distribution, name, &packaged, is_kept)?;
    let folder = tempfile::tempdir()?;
    let dir = folder.path();
    let mut hashes = String::new();
    for (number, (path, node)) in files.0.iter().enumerate() {
        if !is_spellable(path) || path.contains(['"', '*', '<', '>', '?', '|']) {
            return Err(Error::invalid(format_args!("an msi cannot hold the file {path:?}; rename it")));
        }
        let mut file = File::create(dir.join(format!("file{number}")))?;
        file.write_all(node.contents())?;
        file.set_modified(UNIX_EPOCH + Duration::from_secs(FIXED_TIME.into()))?;
        hashes += &artifact::hash(node.contents());
    }
    let paths: Vec<_> = files.0.keys().map(String::as_str).collect();
    let source = source(about, &paths)?;
    fs::write(dir.join("package.wxs"), &source)?;
    run(dir, "wixl", &["--arch", "x64", "--output", PACKAGE, "package.wxs"])?;

    // wixl cannot write the `PATH`, and would give each build a code and a date of its own.
    let command = format!("{name}/{}", command_path(name, about.platform));
    let command = paths.iter().position(|path| *path == command).unwrap_or_default();
    let environment = format!(
        "Environment\tName\tValue\tComponent_\ns72\tl255\tL255\ts72\nEnvironment\tEnvironment\n\
         path\t=-*PATH\t[~];[INSTALLDIR]bin\tcomponent{command}\n"
    );
    let summary = format!(
        "PropertyId\tValue\ni2\tl255\n_SummaryInformation\tPropertyId\n\
         9\t{{{}}}\n12\t2000/01/01 00:00:00\n13\t2000/01/01 00:00:00\n",
        guid(&(source + &hashes))
    );
    fs::write(dir.join("environment.idt"), environment.replace('\n', "\r\n"))?;
    fs::write(dir.join("summary.idt"), summary.replace('\n', "\r\n"))?;
    let [remove, write] = PATH_STEPS.map(|(step, place)| {
        format!("INSERT INTO InstallExecuteSequence (Action, Sequence) VALUES ('{step}', {place})")
    });
    run(dir, "msibuild", &[PACKAGE, "-i", "environment.idt", "-i", "summary.idt", "-q", &remove, "-q", &write])?;
    Ok(fs::read(dir.join(PACKAGE))?)
}

/// In WiX's language. `paths` are in order, and all within one top folder.
fn source(about: &About, paths: &[&str]) -> Result<String> {
    let name = &about.brand.name;
    let semver::Version { major, minor, patch, .. } = about.version;
    if major > 255 || minor > 255 || patch > 65535 {
        return Err(about.brand.fault(&["version"], "an msi's version can be 255.255.65535 at most"));
    }
    let text = |text: &str| escaped(if is_spellable(text) { text } else { name });
    let title = text(&about.display_name);
    let maker = text(about.maintainer.split(" <").next().unwrap_or(name));
    let summary = text(&about.summary);
    let homepage = about.homepage.as_deref().filter(|address| is_spellable(address));
    let homepage = homepage.map(|it| format!(r#"<Property Id="ARPURLINFOABOUT" Value="{}"/>"#, escaped(it)));
    let homepage = homepage.unwrap_or_default();
    let product = guid(&format!("{name} product {}", about.version));
    let family = guid(&format!("{name} upgrades"));
    let folders = folders(paths);
    let components: String = (0..paths.len()).map(|at| format!(r#"<ComponentRef Id="component{at}"/>"#)).collect();
    // With `amus`, an older version's files too are written over those that are there.
    Ok(format!(
        r#"<?xml version="1.0" encoding="utf-8"?>
<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
<Product Id="{product}" UpgradeCode="{family}" Name="{title}" Version="{major}.{minor}.{patch}" Manufacturer="{maker}" Language="1033">
<Package InstallerVersion="500" Compressed="yes" InstallScope="perMachine" Description="{summary}"/>
<Media Id="1" Cabinet="files.cab" EmbedCab="yes"/>
<Property Id="ARPNOMODIFY" Value="1"/><Property Id="REINSTALLMODE" Value="amus"/>{homepage}
<Upgrade Id="{family}"><UpgradeVersion Minimum="0.0.0" IncludeMinimum="yes" Property="OTHERVERSIONS"/></Upgrade>
<InstallExecuteSequence><RemoveExistingProducts After="InstallInitialize"/></InstallExecuteSequence>
<Directory Id="TARGETDIR" Name="SourceDir"><Directory Id="ProgramFiles64Folder">{folders}</Directory></Directory>
<Feature Id="all" Level="1">{components}</Feature>
</Product>
</Wix>
"#
    ))
}

/// Each file as a component of its own, within its folders.
fn folders(paths: &[&str]) -> String {
    let mut xml = String::new();
    let mut open: Vec<&str> = Vec::new();
    for (number, path) in paths.iter().enumerate() {
        let (folders, file) = path.rsplit_once('/').unwrap_or_default();
        let shared = folders.split('/').zip(&open).take_while(|(wanted, open)| wanted == *open).count();
        xml += &"</Directory>".repeat(open.drain(shared..).count());
        for folder in folders.split('/').skip(shared) {
            let id = if open.is_empty() { "INSTALLDIR".into() } else { format!("folder{number}_{}", open.len()) };
            let _ = write!(xml, r#"<Directory Id="{id}" Name="{}">"#, escaped(folder));
            open.push(folder);
        }
        let _ = writeln!(
            xml,
            r#"<Component Id="component{number}" Guid="{}" Win64="yes"><File Id="file{number}" Name="{}" Source="file{number}" KeyPath="yes"/></Component>"#,
            guid(path),
            escaped(file)
        );
    }
    xml + &"</Directory>".repeat(open.len())
}

/// wixl writes Western European text alone, and takes `$` for the start of a variable.
fn is_spellable(text: &str) -> bool {
    text.chars().all(|c| matches!(c, ' '..='~' | '\u{a0}'..='ÿ') && c != '$')
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

/// The same text always gives the same one.
fn guid(text: &str) -> String {
    let hash = artifact::hash(text.as_bytes()).to_uppercase();
    format!("{}-{}-8{}-8{}-{}", &hash[..8], &hash[8..12], &hash[12..15], &hash[15..18], &hash[18..30])
}

fn run(dir: &Path, program: &str, args: &[&str]) -> Result<()> {
    // The times in the package are local ones.
    let output = Command::new(program).args(args).current_dir(dir).env("TZ", "UTC").stdin(Stdio::null()).output();
    if output.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Err(Error::not_found(format_args!(
            "an msi is made with `{program}`, which is not installed; on Debian, install `wixl` and `msitools`"
        )));
    }
    let output = output.context(program)?;
    if output.status.success() {
        return Ok(());
    }
    let said = brant_sdk::text::decode(&output.stderr);
    Err(Error::other(format_args!("{program} failed ({}): {}", output.status, said.trim())))
}
