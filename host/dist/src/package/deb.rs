//! A package for dpkg: an `ar` archive of the format's version, the control file and the files.

use std::collections::BTreeSet;

use brant_sdk::Result;

use super::about::About;
use super::dependencies::Dependencies;
use super::files::{Files, Node, gzip};
use super::{apparmor, layout};
use crate::linking::is_unstripped;
use crate::packaged::Format;
use crate::tree::{FIXED_TIME, Tree};

/// [`FIXED_TIME`], as a changelog writes it.
const FIXED_DATE: &str = "Sat, 01 Jan 2000 00:00:00 +0000";

/// How the names of glibc's libraries start.
const GLIBC: [&str; 8] = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libresolv.", "libutil.", "ld-linux"];

/// Other libraries, with the packages that have them.
const LIBRARIES: [(&str, &str); 4] = [
    ("libgcc_s.so.1", "libgcc-s1"),
    ("libstdc++.so.6", "libstdc++6"),
    ("libz.so.1", "zlib1g"),
    ("libwebkit2gtk-4.1.so.0", "libwebkit2gtk-4.1-0"),
];

pub fn architecture(platform: &str) -> Option<&'static str> {
    match platform {
        "linux-x86_64" => Some("amd64"),
        "linux-aarch64" => Some("arm64"),
        "linux-riscv64" => Some("riscv64"),
        _ => None,
    }
}

pub fn file_name(about: &About, platform: &str) -> Option<String> {
    Some(format!("{}_{}_{}.deb", about.brand.name, about.version, architecture(platform)?))
}

pub fn build(about: &About, distribution: &Tree, warnings: &mut Vec<String>) -> Result<Vec<u8>> {
    let name = &about.brand.name;
    if name.len() < 2 {
        return Err(about.brand.fault(&["name"], "a deb's name has two characters or more; choose a longer one"));
    }
    let mut data = layout::system_files(Format::Deb, about, distribution)?;
    data.add(format!("{}/changelog.gz", layout::documents_folder(about)), gzip(changelog(about).as_bytes())?);
    data.add(format!("usr/share/lintian/overrides/{name}"), overrides(name, &data));
    data.add_folders(|_| true);

    let mut control = Files::default();
    control.add("control", control_file(about, &Dependencies::of(about, distribution), &data, warnings));
    for (name, script) in [("postinst", apparmor::after_install(about)), ("postrm", apparmor::after_removal(about))] {
        control.0.insert(name.into(), Node::File { bytes: script.into_bytes().into(), executable: true });
    }
    let mut archive = b"!<arch>\n".to_vec();
    for (member, bytes) in
        [("debian-binary", b"2.0\n".to_vec()), ("control.tar.gz", control.tar_gz()?), ("data.tar.gz", data.tar_gz()?)]
    {
        archive.extend(format!("{member:<16}{FIXED_TIME:<12}0     0     100644  {:<10}`\n", bytes.len()).bytes());
        archive.extend(&bytes);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    Ok(archive)
}

fn control_file(about: &About, needs: &Dependencies, data: &Files, warnings: &mut Vec<String>) -> String {
    let kilobytes: usize = data.0.values().map(|node| node.contents().len().div_ceil(1024).max(1)).sum();
    let depends = depends(about, needs, warnings);
    let of_window = needs.of_window.0.keys().filter_map(|library| package_with(library));
    let recommends = of_window.chain(needs.interpreters.iter().copied()).filter(|it| !depends.contains(*it));
    let fields = [
        ("Package", about.brand.name.clone()),
        ("Version", about.system_version()),
        ("Architecture", architecture(about.platform).unwrap_or_default().into()),
        ("Maintainer", about.maintainer.clone()),
        ("Installed-Size", kilobytes.to_string()),
        ("Depends", depends.iter().map(String::as_str).collect::<Vec<_>>().join(", ")),
        ("Recommends", recommends.collect::<Vec<_>>().join(", ")),
        ("Section", "devel".into()),
        ("Priority", "optional".into()),
        ("Homepage", about.homepage.clone().unwrap_or_default()),
        ("Description", about.summary.clone()),
    ];
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let mut control: String = fields.map(|(field, value)| format!("{field}: {value}\n")).collect();
    for line in about.description.lines() {
        // After one space, a dot stands for an empty line.
        let indent = if line.starts_with('.') { "  " } else { " " };
        control += &format!("{indent}{}\n", if line.is_empty() { "." } else { line });
    }
    control
}

fn depends(about: &About, needs: &Dependencies, warnings: &mut Vec<String>) -> BTreeSet<String> {
    let given = &about.brand.package.deb_depends;
    let mut depends: BTreeSet<_> = given.iter().cloned().collect();
    depends.extend(needs.required.glibc().map(|version| format!("libc6 (>= {version})")));
    for library in needs.required.0.keys().filter(|library| !GLIBC.iter().any(|start| library.starts_with(start))) {
        if let Some(package) = package_with(library) {
            depends.insert(package.into());
        } else if given.is_empty() {
            let problem = format_args!("a plugin needs {library}; name the package that has it");
            warnings.push(about.brand.fault(&["package", "deb_depends"], problem).message);
        }
    }
    depends
}

fn package_with(library: &str) -> Option<&'static str> {
    LIBRARIES.iter().find(|(name, _)| *name == library).map(|(_, package)| *package)
}

fn changelog(about: &About) -> String {
    let About { brand, maintainer, .. } = about;
    let heading = format!("{} ({}) stable; urgency=medium", brand.name, about.system_version());
    format!("{heading}\n\n  * {}\n\n -- {maintainer}  {FIXED_DATE}\n", about.change_note())
}

/// What lintian objects to and a build with no compiler cannot change.
fn overrides(name: &str, data: &Files) -> String {
    let mut overrides =
        format!("# Rust links its libraries statically. The bill of materials lists them.\n{name}: embedded-library\n");
    if data.0.values().any(|node| is_unstripped(node.contents())) {
        overrides += &format!(
            "# Binaries are shipped as they were built, since signatures and locks hold their hashes.\n\
             {name}: unstripped-binary-or-object\n"
        );
    }
    overrides
}
