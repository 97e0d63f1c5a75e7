//! Where a distribution goes on a Linux system.
//!
//! It stays whole in `/usr/lib/NAME`, as its plugins are native code and so do not belong in `/usr/share`.

use brant_sdk::Result;

use super::about::About;
use super::files::{Files, Node, gzip};
use super::{apparmor, launcher};
use crate::bill;
use crate::packaged::{Format, Packaged};
use crate::tree::Tree;

pub fn own_folder(about: &About) -> String {
    format!("usr/lib/{}", about.brand.name)
}

pub fn documents_folder(about: &About) -> String {
    format!("usr/share/doc/{}", about.brand.name)
}

pub fn system_files<'a>(format: Format, about: &About, distribution: &'a Tree) -> Result<Files<'a>> {
    let name = &about.brand.name;
    let own = own_folder(about);
    let shared = format!("share/{name}/");
    let is_own = |path: &str| path.starts_with("bin/") || path.starts_with(&shared);
    let mut files = Files::of(distribution, &own, &Packaged { format, package: name.clone() }, is_own)?;
    files.0.insert(format!("usr/bin/{name}"), Node::Link(format!("../lib/{name}/bin/{name}")));

    for (path, bytes) in distribution.contents().filter(|(path, _)| !is_own(path)) {
        if path.starts_with("share/man/") {
            files.add(format!("usr/{path}.gz"), gzip(bytes)?);
        } else if format == Format::Deb {
            // Debian's zsh does not look in the other.
            files.add(format!("usr/{}", path.replace("zsh/site-functions/", "zsh/vendor-completions/")), bytes);
        } else {
            files.add(format!("usr/{path}"), bytes);
        }
    }
    launcher::add(about, distribution, &own, &mut files);
    files.add(apparmor::path(about), apparmor::profile(about, &own));
    files.add(format!("{}/copyright", documents_folder(about)), copyright(format, about));
    Ok(files)
}

fn copyright(format: Format, about: &About) -> String {
    let About { display_name, copyright, license, .. } = about;
    let own = own_folder(about);
    let shared = format!("/{own}/share/{}", about.brand.name);
    let apache = if format == Format::Deb {
        "/usr/share/common-licenses/Apache-2.0".into()
    } else {
        format!("{shared}/LICENSE")
    };
    format!(
        "{display_name}\n\nCopyright {copyright}\nLicense: {license}\n\n\
         The command and the stock plugins are under the Apache License, Version 2.0:\n  {apache}\n\n\
         What they are built from is listed, with its authors and licence texts, in:\n  /{own}/{}\n  {shared}/licenses\n",
        bill::path(&about.brand.name)
    )
}
