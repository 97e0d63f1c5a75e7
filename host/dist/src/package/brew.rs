//! A formula for Homebrew, which points to the published archives.

use brant_sdk::Result;

use super::about::About;
use crate::packaged::{self, Format, Packaged};

pub struct Archive {
    pub platform: String,
    pub file: String,
    pub sha256: String,
}

/// Homebrew's names for a platform's system and processor.
pub fn architecture(platform: &str) -> Option<(&'static str, &'static str)> {
    match platform {
        "linux-x86_64" => Some(("linux", "intel")),
        "linux-aarch64" => Some(("linux", "arm")),
        "macos-x86_64" => Some(("macos", "intel")),
        "macos-aarch64" => Some(("macos", "arm")),
        _ => None,
    }
}

/// The name of its file, and its text.
pub fn formula(about: &About, archives: &[Archive]) -> Result<(String, String)> {
    let brand = about.brand;
    let name = &brand.name;
    let Some(address) = &brand.update_url else {
        return Err(brand.fault(&["update_url"], "a formula needs the address that the archives are served at; set it"));
    };
    if name.split('-').any(str::is_empty) {
        return Err(brand.fault(&["name"], "a formula's name has no `--` and does not end in `-`; choose another"));
    }
    // A formula has one version, so a pre-release must not take the release's place.
    let package = if about.version.pre.is_empty() { name.clone() } else { format!("{name}-canary") };
    let class: String = package.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let file = format!("{package}.rb");

    let summary = quote(&about.summary);
    let homepage = quote(about.homepage.as_ref().unwrap_or(address));
    let version = quote(&brand.version);
    // Homebrew has a notation of its own for several licences.
    let license = if about.license.contains(' ') { ":cannot_represent".into() } else { quote(&about.license) };
    let downloads = downloads(address, archives);
    let marker_file = packaged::FILE_NAME;
    let marker = quote(&serde_json::to_string(&Packaged { format: Format::Brew, package })?);
    let text = format!(
        "class {class} < Formula
  desc {summary}
  homepage {homepage}
  version {version}
  license {license}
{downloads}
  def install
    libexec.install 'bin', 'share'
    (libexec/'share/{name}/{marker_file}').write {marker}
    bin.install_symlink libexec/'bin/{name}'
    man1.install_symlink libexec.glob('share/man/man1/*')
    bash_completion.install_symlink libexec/'share/bash-completion/completions/{name}'
    zsh_completion.install_symlink libexec/'share/zsh/site-functions/_{name}'
    fish_completion.install_symlink libexec/'share/fish/vendor_completions.d/{name}.fish'
  end

  test do
    assert_match version.to_s, shell_output(\"#{{bin}}/{name} --version\")
  end
end
"
    );
    Ok((file, text))
}

fn downloads(address: &str, archives: &[Archive]) -> String {
    let mut text = String::new();
    for system in ["macos", "linux"] {
        let mut blocks = String::new();
        for archive in archives {
            if let Some((_, processor)) = architecture(&archive.platform).filter(|(its, _)| *its == system) {
                let url = quote(&format!("{}/{}", address.trim_end_matches('/'), archive.file));
                blocks +=
                    &format!("    on_{processor} do\n      url {url}\n      sha256 '{}'\n    end\n", archive.sha256);
            }
        }
        if !blocks.is_empty() {
            text += &format!("\n  on_{system} do\n{blocks}  end\n");
        }
    }
    text
}

/// In single quotes, Ruby runs nothing.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
