//! Where a path leads, and patterns for paths.

use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::OnceLock;

use brant_sdk::path::expand_home;
use globset::{GlobBuilder, GlobSet};

use crate::spelling;

/// Limit: links in a path. Past it: the rest are not followed.
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Linux opens no longer path, so it has no links to follow.
const MAX_PATH_BYTES: usize = 4096;

/// An absolute path, with no `..` in it.
#[derive(Clone, Default)]
pub struct Place {
    /// Links left as they are.
    pub written: PathBuf,
    /// Links followed, also to what does not exist yet.
    pub real: PathBuf,
}

impl Place {
    /// Unlike `canonicalize`, this also gives an answer for what does not exist.
    pub fn of(path: &Path) -> Self {
        Self::default().join(path)
    }

    pub fn join(&self, path: &Path) -> Self {
        let path = expand_home(spelling::plain(path));
        if cfg!(windows) {
            return self.join_on_windows(&path);
        }
        Self {
            written: walk(self.written.clone(), &path, &mut 0),
            real: spelling::as_stored(walk(self.real.clone(), &path, &mut { MAX_LINKS })),
        }
    }

    /// There `..` undoes the name before it, also if that is a link's.
    fn join_on_windows(&self, path: &Path) -> Self {
        let mut parts = path.components();
        let start = parts.next().filter(|first| matches!(first, Component::Prefix(_)));
        let is_elsewhere = start.is_some() && start != self.written.components().next();
        let written = match start {
            // `C:a` starts at the working folder of its drive.
            Some(drive) if is_elsewhere => {
                walk(PathBuf::from_iter([drive, Component::RootDir]), parts.as_path(), &mut 0)
            }
            Some(_) => walk(self.written.clone(), parts.as_path(), &mut 0),
            None => walk(self.written.clone(), path, &mut 0),
        };
        // Looking at another machine's share would sign in to it, before anyone has allowed the call.
        let is_share = matches!(start, Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::UNC(..)));
        if is_share && is_elsewhere && self.written.has_root() {
            return Self { real: written.clone(), written };
        }
        Self { real: spelling::as_stored(walk(PathBuf::new(), &written, &mut { MAX_LINKS })), written }
    }
}

fn walk(mut at: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(at.pop()),
            part => {
                at.push(part);
                if *links_left > 0
                    && at.as_os_str().len() <= MAX_PATH_BYTES
                    && let Ok(target) = at.read_link()
                {
                    *links_left -= 1;
                    at.pop();
                    at = walk(at, &spelling::plain(&target), links_left);
                }
            }
        }
    }
    at
}

/// Many files, ready to be put to many patterns.
#[derive(Default)]
pub struct Listing {
    /// Each with its path in lower case.
    files: Vec<(Place, String)>,
    /// There were too many to list them all.
    pub is_cut_short: bool,
}

impl Listing {
    /// `paths` lead through no link. None stands for too many.
    pub fn extend(&mut self, paths: Option<Vec<PathBuf>>) {
        self.is_cut_short |= paths.is_none();
        for path in paths.into_iter().flatten() {
            let lower = path.to_string_lossy().to_lowercase();
            self.files.push((Place { written: path.clone(), real: path }, lower));
        }
    }
}

pub struct PathPattern {
    /// The part before the first wildcard.
    base: PathBuf,
    rest: String,
    /// Compiled on first use. A pattern is only ever used to allow, or only to forbid.
    below_base: OnceLock<Option<GlobSet>>,
    anywhere: OnceLock<Option<GlobSet>>,
}

impl PathPattern {
    pub fn new(pattern: &str) -> Self {
        let pattern = spelling::plain_pattern(pattern.trim().trim_matches(['"', '\'']));
        let first_wildcard = pattern.find(['*', '?', '[', '{']);
        let split = first_wildcard.map_or(pattern.len(), |at| pattern[..at].rfind('/').map_or(0, |slash| slash + 1));
        let (base, rest) = pattern.split_at(split);
        let rest = if pattern.ends_with('/') { format!("{rest}**") } else { rest.into() };
        Self {
            base: expand_home(spelling::plain(Path::new(base))),
            rest,
            below_base: OnceLock::new(),
            anywhere: OnceLock::new(),
        }
    }

    /// Only where the path really leads counts, and a link in the working folder does not widen the pattern.
    pub fn allows(&self, place: &Place, folder: &Place) -> bool {
        let base = folder.join(&self.base);
        let base = if base.written.starts_with(&folder.real) { base.written } else { base.real };
        place.real.strip_prefix(base).is_ok_and(|below| self.is_below_base(below, false))
    }

    /// Either spelling counts, in any letter case, with all that lies beneath. A relative pattern fits at any depth.
    pub fn forbids<'a>(&self, places: impl IntoIterator<Item = &'a Place>, folder: &Place) -> bool {
        self.forbidden(places, folder).next().is_some()
    }

    /// The same for the files of a listing, most of which a look at their text rules out.
    pub fn forbids_listed(&self, listing: &Listing, folder: &Place) -> bool {
        if listing.files.is_empty() {
            return false;
        }
        // Through a link, the base has another name.
        let Place { written, real } = folder.join(&self.base);
        let names = [written, real].map(|base| base.file_name().unwrap_or_default().to_string_lossy().to_lowercase());
        let rest = self.rest.to_lowercase();
        let literal =
            rest.split(['[', '{']).next().unwrap_or_default().split(['*', '?', '/']).max_by_key(|it| it.len());
        let has_base = |lower: &str| self.base.file_name().is_none() || names.iter().any(|name| lower.contains(name));
        let likely = listing.files.iter().filter(|(_, lower)| has_base(lower) && lower.contains(literal.unwrap_or("")));
        self.forbids(likely.map(|(place, _)| place), folder)
    }

    /// Those of `places` that it [forbids](Self::forbids).
    pub fn forbidden<'a>(
        &self,
        places: impl IntoIterator<Item = &'a Place>,
        folder: &Place,
    ) -> impl Iterator<Item = &'a Place> {
        let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        let bases = std::cell::LazyCell::new(move || {
            let Place { written, real } = folder.join(&self.base);
            [lower(&written), lower(&real)]
        });
        let fits_base = move |path: &Path| {
            let is_below = |below: &Path| self.is_below_base(below, true);
            let path = lower(path);
            bases.iter().any(|base| path.strip_prefix(base).is_ok_and(is_below))
        };
        let fits_anywhere = move |path: &Path| {
            // The folders that hold the project are no part of it: `src/**` is not all of `~/src/project`.
            let shared = path.components().zip(folder.real.components()).take_while(|(a, b)| a == b).count();
            let own: PathBuf = path.components().skip(shared).collect();
            self.anywhere().is_none_or(|glob| glob.is_match(&own))
        };
        let fits = move |path: &Path| fits_base(path) || (!self.base.has_root() && fits_anywhere(path));
        places.into_iter().filter(move |Place { written, real }| fits(real) || (written != real && fits(written)))
    }

    fn is_below_base(&self, below: &Path, forbids: bool) -> bool {
        match self.rest.as_str() {
            "" => forbids || below.as_os_str().is_empty(),
            "**" => true,
            _ if below.as_os_str().is_empty() => false,
            rest => {
                self.below_base.get_or_init(|| glob(rest, forbids)).as_ref().map_or(forbids, |it| it.is_match(below))
            }
        }
    }

    fn anywhere(&self) -> Option<&GlobSet> {
        let compile = || {
            let base = self.base.components().filter(|part| *part != Component::CurDir);
            let parts = base.map(|part| part.as_os_str().to_string_lossy()).chain([self.rest.as_str().into()]);
            let pattern = format!("**/{}", parts.collect::<Vec<_>>().join("/"));
            glob(pattern.trim_end_matches("/**").trim_end_matches('/'), true)
        };
        self.anywhere.get_or_init(compile).as_ref()
    }
}

/// What is no valid glob stands for itself. A ban holds in any letter case, and for all that lies beneath.
/// None if it is too large to compile; it then allows nothing, or forbids everything.
fn glob(pattern: &str, forbids: bool) -> Option<GlobSet> {
    let build = |pattern: &str| {
        GlobBuilder::new(pattern).literal_separator(true).backslash_escape(false).case_insensitive(forbids).build()
    };
    let build_all = |pattern: &str| {
        let beneath = forbids.then(|| format!("{pattern}/**"));
        [pattern].into_iter().chain(beneath.as_deref()).map(build).collect::<Result<Vec<_>, _>>()
    };
    build_all(pattern).or_else(|_| build_all(&globset::escape(pattern))).and_then(GlobSet::new).ok()
}

/// A pattern for this path alone.
pub fn exactly(path: &Path) -> String {
    globset::escape(&spelling::plain_pattern(&path.to_string_lossy()))
}

/// The narrowest pattern that is likely to be of use again: within the project, the folder of a file, unless that is
/// the whole project or a hidden one such as `.git`.
pub fn pattern_for(Place { real, .. }: &Place, Place { real: folder, .. }: &Place) -> String {
    let is_ordinary = |parent: &&Path| {
        let is_shown = |part: &std::ffi::OsStr| !part.as_encoded_bytes().starts_with(b".");
        parent.strip_prefix(folder).is_ok_and(|within| *parent != folder && within.iter().all(is_shown))
    };
    let holder = if real.is_dir() { Some(real.as_path()) } else { real.parent() };
    holder.filter(is_ordinary).map_or_else(|| exactly(real), |holder| format!("{}/**", exactly(holder)))
}
