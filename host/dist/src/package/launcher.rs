//! The app's entry in the system's launcher, as freedesktop.org's Desktop Entry Specification has it.

use super::about::About;
use super::files::Files;
use crate::tree::Tree;

/// What the app shows for a brand with no logo.
const MARK: &str = include_str!("../../../../plugins/commands/web/app/mark.svg");

/// Adds the entry and its icon, if the brand has the app. `own` is the distribution's folder among `files`.
pub fn add(about: &About, distribution: &Tree, own: &str, files: &mut Files) {
    let name = &about.brand.name;
    let has = |plugin| about.inventory.plugin_version(plugin).is_some();
    let start = if has("desktop") {
        format!("Exec={name} desktop %u\nTerminal=false\nMimeType=x-scheme-handler/{name};\nStartupWMClass={name}")
    } else if has("web") {
        // Closing the terminal is what stops the server.
        format!("Exec={name} web\nTerminal=true")
    } else {
        return;
    };
    let icon = add_icon(about, distribution, own, files);
    let [title, comment, icon] = [&about.display_name, &about.summary, &icon].map(|text| text.replace('\\', "\\\\"));
    files.add(
        format!("usr/share/applications/{name}.desktop"),
        format!(
            "[Desktop Entry]\nType=Application\nName={title}\nComment={comment}\nIcon={icon}\nCategories=Utility;\n{start}\n"
        ),
    );
}

/// Gives the entry's `Icon`.
fn add_icon(about: &About, distribution: &Tree, own: &str, files: &mut Files) -> String {
    let name = &about.brand.name;
    let scalable = format!("usr/share/icons/hicolor/scalable/apps/{name}.svg");
    let logo = about.brand.logo.as_ref().and_then(|logo| {
        let parts: Vec<_> = logo.iter().filter(|part| *part != ".").map(|part| part.to_string_lossy()).collect();
        distribution.files.get_key_value(&format!("share/{name}/{}", parts.join("/")))
    });
    match logo {
        Some((path, logo)) if path.to_lowercase().ends_with(".svg") => files.add(scalable, &*logo.bytes),
        // A theme has folders for only some sizes and formats.
        Some((path, _)) => return format!("/{own}/{path}"),
        None => {
            let accent = about.brand.theme.accent.as_deref().unwrap_or("slategray");
            files.add(scalable, MARK.replace("currentColor", accent));
        }
    }
    name.clone()
}
