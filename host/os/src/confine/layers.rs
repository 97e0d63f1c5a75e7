//! The file system as the sandbox shows it: all readable, with layers over it, of which the deepest counts.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::confine::resolve;

const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Write,
    /// Readable, though what it lies in may be hidden.
    Shown,
    Read,
    Hidden,
    /// A placeholder for a folder that must not come to be.
    Vacant,
    /// As writable as what it lies in, but it cannot be moved or removed, which would free the names beneath it.
    Pinned,
}

impl Access {
    /// Whether it opens something up. Those layers are fixed when the session starts.
    pub fn is_grant(self) -> bool {
        matches!(self, Self::Write | Self::Shown)
    }
}

/// What may be done with a path that has no links in it.
pub fn access(layers: &[Layer], real: &Path) -> Access {
    let over = layers.iter().filter(|layer| layer.access != Access::Pinned && real.starts_with(&layer.path));
    over.max_by_key(|layer| layer.path.as_os_str().len()).map_or(Access::Read, |layer| layer.access)
}

/// `grants`, narrowed by `guards`, each folder before what lies in it. A guard beats a grant of its path.
/// One that does not exist counts only `by_name`, since a mount needs something to lie on.
pub fn stack(grants: &[Layer], guards: &[Layer], by_name: bool) -> Vec<Layer> {
    let mut layers = grants.to_vec();
    let mut real: Vec<_> = guards.iter().map(|guard| Layer { path: follow(&guard.path), ..*guard }).collect();
    // A variable or a link may well send a credential to `/dev/null`.
    real.retain(|guard| guard.path.is_file() || guard.path.is_dir() || (by_name && !guard.path.exists()));
    real.sort_by(|a, b| a.path.cmp(&b.path));
    for guard in &real {
        let now = access(&layers, &guard.path);
        if now == Access::Write || (guard.access == Access::Hidden && now != Access::Hidden) {
            layers.retain(|layer| layer.path != guard.path);
            // Without its grant, it may lie in a hidden folder already, where there is nothing to mount on.
            if access(&layers, &guard.path) != Access::Hidden {
                layers.push(guard.clone());
            }
        }
    }
    let present = guards.iter().chain(&real).filter(|guard| by_name || guard.path.symlink_metadata().is_ok());
    let on_the_way: std::collections::BTreeSet<_> = present.flat_map(|guard| guard.path.ancestors()).collect();
    for path in on_the_way.into_iter().filter_map(entry) {
        if access(&layers, &path) == Access::Write && layers.iter().all(|layer| layer.path != path) {
            layers.push(Layer { path, access: Access::Pinned });
        }
    }
    layers.sort_by(|a, b| a.path.cmp(&b.path));
    layers
}

/// `layers`, with `folder` writable whatever they say of it.
pub fn with_writable(layers: &[Layer], folder: &Path) -> Vec<Layer> {
    let mut layers = layers.to_vec();
    layers.retain(|layer| layer.path != folder);
    layers.push(Layer { path: folder.into(), access: Access::Write });
    layers.sort_by(|a, b| a.path.cmp(&b.path));
    layers
}

/// Where `path` leads, even by a link to something that does not exist yet.
pub fn follow(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| {
        let (link, target) = path.ancestors().find_map(|link| Some((link, link.read_link().ok()?)))?;
        Some(resolve(&link.parent()?.join(target).join(path.strip_prefix(link).ok()?)))
    };
    std::iter::successors(Some(resolve(path)), next).take(MAX_LINKS).last().unwrap_or_default()
}

/// `path` with the links before its last part resolved.
pub fn entry(path: &Path) -> Option<PathBuf> {
    Some(resolve(path.parent()?).join(path.file_name()?))
}
