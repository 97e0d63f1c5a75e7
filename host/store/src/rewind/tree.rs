//! The listings of all folders that scans go through, and bringing them up to date on several threads.
//!
//! Nearly all of a scan's time goes into asking the system about each file. So the folders of the last scan are looked
//! at side by side first, and the walk that applies the rules then finds nearly all that it needs in memory.

use std::collections::HashMap;
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::Result;
use brant_system::files::path_of;
use jiff::Timestamp;

use super::listing::{self, Entry, Known, Listing};
use super::store::Store;

/// A file can change twice within one tick of its file system's clock, so a younger stamp proves nothing.
const COARSEST_TICK_SECONDS: i64 = 2;
/// How many entries are worth a thread, and how many of one folder a thread takes at a time.
const ENTRIES_PER_SHARE: usize = 1000;
const MAX_THREADS: usize = 8;

pub struct Tree {
    root: PathBuf,
    /// A folder is listed no further than one entry past this.
    max_entries: usize,
    /// By their paths below the root.
    folders: HashMap<Vec<u8>, Folder>,
    trusts_before: i64,
}

#[derive(Default)]
struct Folder {
    listing: Listing,
    /// Whether the scan under way has brought the listing up to date.
    is_current: AtomicBool,
    /// Whether the walk has come to it.
    is_entered: bool,
}

impl Tree {
    /// With what the last scan of any session saw.
    pub fn load(root: PathBuf, max_entries: usize, store: &Store) -> Result<Self> {
        let mut folders: HashMap<Vec<u8>, Folder> = HashMap::new();
        store.each_file(|path, stamp, version| {
            let (folder, name) = split(path);
            let Ok(name) = CString::new(name) else { return };
            let entry = Entry { name, found: None, known: Some(Known { stamp, version }) };
            folders.entry(folder.into()).or_default().listing.entries.push(entry);
        })?;
        Ok(Self { root, max_entries, folders, trusts_before: 0 })
    }

    /// Begins a scan, by looking at the folders of the last one.
    pub fn refresh(&mut self, cancel: &Cancel) {
        self.trusts_before = Timestamp::now().as_second() - COARSEST_TICK_SECONDS;
        self.folders.retain(|_, it| it.is_entered || it.listing.entries.iter().any(|entry| entry.known.is_some()));
        let entries: usize = self.folders.values().map(|folder| folder.listing.entries.len()).sum();
        let mut threads = (entries / ENTRIES_PER_SHARE).min(MAX_THREADS);
        if threads > 1 {
            threads = threads.min(thread::available_parallelism().map_or(1, usize::from));
        }
        self.refresh_by_name(threads, cancel);
        self.list_the_rest(threads, cancel);
    }

    fn refresh_by_name(&mut self, threads: usize, cancel: &Cancel) {
        let mut shares = Vec::new();
        for (path, Folder { listing, is_current, is_entered }) in &mut self.folders {
            *is_entered = false;
            *is_current.get_mut() = listing.stamp.is_some() && !listing.entries.is_empty();
            if let Some(stamp) = listing.stamp {
                let is_current = &*is_current;
                shares.extend(listing.entries.chunks_mut(ENTRIES_PER_SHARE).map(|it| (path, stamp, it, is_current)));
            }
        }
        share_out(shares, threads, |(path, stamp, entries, is_current)| {
            let folder = self.root.join(path_of(path));
            if cancel.is_cancelled() || !listing::refresh(&folder, stamp, entries, self.trusts_before) {
                is_current.store(false, Ordering::Relaxed);
            }
        });
    }

    fn list_the_rest(&mut self, threads: usize, cancel: &Cancel) {
        let rest = self.folders.iter_mut().filter(|(_, folder)| !folder.is_current.load(Ordering::Relaxed));
        let listed = AtomicUsize::new(0);
        share_out(rest.collect(), threads, |(path, folder)| {
            // Past the limit, the walk is left to find which of them count.
            if !cancel.is_cancelled() && listed.load(Ordering::Relaxed) <= self.max_entries {
                folder.listing.read(&self.root.join(path_of(path)), self.max_entries + 1, self.trusts_before);
                *folder.is_current.get_mut() = true;
                listed.fetch_add(folder.listing.entries.len(), Ordering::Relaxed);
            }
        });
    }

    /// Notes that the walk has come to a folder, which is listed now if it has not been.
    pub fn enter(&mut self, path: &[u8]) {
        let folder = self.folders.entry(path.into()).or_default();
        folder.is_entered = true;
        if !folder.is_current.swap(true, Ordering::Relaxed) {
            folder.listing.read(&self.root.join(path_of(path)), self.max_entries + 1, self.trusts_before);
        }
    }

    /// None if the scan under way has not looked at that folder.
    pub fn listing(&self, path: &[u8]) -> Option<&Listing> {
        let folder = self.folders.get(path)?;
        folder.is_current.load(Ordering::Relaxed).then_some(&folder.listing)
    }

    /// The paths on record in the folders that the walk has not come to.
    pub fn not_reached(&self) -> Vec<Vec<u8>> {
        let mut paths = Vec::new();
        for (path, folder) in self.folders.iter().filter(|(_, folder)| !folder.is_entered) {
            let known = folder.listing.entries.iter().filter(|entry| entry.known.is_some());
            paths.extend(known.map(|entry| join(path, entry)));
        }
        paths
    }

    /// Changes what is on record of a path that the walk gave, and gives what was.
    pub fn replace(&mut self, path: &[u8], known: Option<Known>) -> Option<Known> {
        let (folder, name) = split(path);
        let listing = &mut self.folders.get_mut(folder)?.listing;
        let at = listing.position(name)?;
        std::mem::replace(&mut listing.entries[at].known, known)
    }
}

pub fn join(folder: &[u8], entry: &Entry) -> Vec<u8> {
    let slash: &[u8] = if folder.is_empty() { b"" } else { b"/" };
    [folder, slash, entry.name.as_bytes()].concat()
}

/// The folder and the name.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match memchr::memrchr(b'/', path) {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (b"", path),
    }
}

/// Does `work` for each of `items`, on this thread and on others, up to `threads` in all.
fn share_out<T: Send>(items: Vec<T>, threads: usize, work: impl Fn(T) + Sync) {
    let threads = threads.min(items.len());
    let items = Mutex::new(items);
    let next = || lock(&items).pop();
    let work_through = || {
        while let Some(item) = next() {
            work(item);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // Without it, the others do more.
            let _ = thread::Builder::new().spawn_scoped(scope, work_through);
        }
        work_through();
    });
}
