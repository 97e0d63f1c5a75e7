//! Copying releases and their catalogues as they are. Nothing is signed anew, so a mirror needs no key and no trust.

use brant_sdk::{Context, Error, Result};

use crate::catalogue::{self, Catalogue, Release};
use crate::indexes::Indexes;
use crate::location::Location;
use crate::oci::{self, Descriptor, ImageIndex, ImageManifest};
use crate::open_index::OpenIndex;
use crate::package::{self, MAX_LIBRARY_BYTES};
use crate::repository::{Progress, Repository};

/// Copies each release for every platform, and then the catalogues. `progress` also gets the release under way.
pub fn mirror(
    indexes: &Indexes<'_>,
    releases: &[(&OpenIndex, &Release)],
    to: &Location,
    progress: &dyn Fn(&Release, u64, u64),
) -> Result<()> {
    let (target, _lock) = Repository::to_write(to, indexes.http).context(to)?;
    let mut tags = Vec::new();
    let mut sources: Vec<&OpenIndex> = Vec::new();
    for &(source, release) in releases {
        package::check_tag(&source.repository, release).context(release)?;
        if target.resolve(&release.tag()).context(to)?.is_some_and(|old| old.digest != release.digest) {
            return Err(Error::denied(format_args!("{to} has other files as {release}; mirror to another place")));
        }
        copy(&source.repository, &target, &release.root(), &|done, all| progress(release, done, all))
            .context(release)?;
        tags.push((release.tag(), release.root()));
        if !sources.iter().any(|other| other.fingerprint() == source.fingerprint()) {
            sources.push(source);
        }
    }
    let main = target.resolve(catalogue::TAG).context(to)?;
    for source in &sources {
        let tag = catalogue::tag_in_mirrors(&source.catalogue.id, &source.index.key);
        let earlier = target.resolve(&tag).context(to)?;
        // A damaged one is simply replaced.
        let earlier_catalogue = earlier.as_ref().and_then(|root| catalogue_by_key_of(source, &target, root));
        if earlier_catalogue.is_some_and(|earlier| earlier.serial > source.catalogue.serial) {
            return Err(Error::denied(format_args!("{to}: it has a newer catalogue than {} does", source.index)));
        }
        copy(&source.repository, &target, &source.root, &|_, _| {}).context(&source.index)?;
        // The copy of one index can be added as an index itself. Another index's catalogue is never replaced.
        let becomes_main = match &main {
            Some(main) if earlier.is_some_and(|earlier| earlier.digest == main.digest) => true,
            Some(main) => catalogue_by_key_of(source, &target, main).is_some_and(|it| source.catalogue.supersedes(&it)),
            None => sources.len() == 1,
        };
        if becomes_main {
            tags.push((catalogue::TAG.into(), source.root.clone()));
        }
        tags.push((tag, source.root.clone()));
    }
    target.set_tags(&tags).context(to)
}

/// The catalogue at `root`, unless it is damaged or another key than the source's has signed it.
fn catalogue_by_key_of(source: &OpenIndex, target: &Repository, root: &Descriptor) -> Option<Catalogue> {
    Catalogue::parse(&catalogue::SIGNED.read(target, root, &source.index.key).ok()?).ok()
}

/// The parts go first, as a registry takes no manifest without them.
fn copy(from: &Repository, to: &Repository, content: &Descriptor, progress: Progress<'_>) -> Result<()> {
    let manifests = if content.media_type == oci::IMAGE_INDEX {
        from.read_manifest::<ImageIndex>(content)?.manifests
    } else {
        vec![content.clone()]
    };
    for manifest in &manifests {
        let ImageManifest { config, layers, .. } = from.read_manifest(manifest)?;
        for part in layers.iter().chain([&config, manifest]) {
            copy_one(from, to, part, progress)?;
        }
    }
    copy_one(from, to, content, progress)
}

fn copy_one(from: &Repository, to: &Repository, content: &Descriptor, progress: Progress<'_>) -> Result<()> {
    if content.size > MAX_LIBRARY_BYTES || !to.holds(content)? {
        to.write(&content.media_type, &from.read_with_progress(content, MAX_LIBRARY_BYTES, progress)?)?;
    }
    Ok(())
}
