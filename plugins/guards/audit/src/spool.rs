//! The records on disk: numbered files of JSON lines, which all of a user's processes append to in turn.
//!
//! Only the newest file grows. An old one is removed when room is needed, if every collector has had all of it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::cursor;

/// A file that has reached this size is followed by a new one. Every process must go by the same size.
const SEGMENT_BYTES: u64 = 256 << 10;
/// Another process holds the lock for microseconds, unless it has been suspended.
const LOCK_TIME: Duration = Duration::from_secs(10);

pub struct Spool {
    pub dir: PathBuf,
    pub max_bytes: u64,
    /// The file that was last written to, which spares listing the folder.
    newest: AtomicU64,
}

/// A place between two lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub segment: u64,
    pub offset: u64,
}

pub struct Line {
    pub bytes: Vec<u8>,
    pub end: Position,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Appended {
    Stored,
    NoRoom,
}

/// A lock across processes. It is let go by name, as a child that is just being started shares the descriptor.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Spool {
    pub fn new(dir: PathBuf, max_bytes: u64) -> Self {
        Self { dir, max_bytes, newest: AtomicU64::new(0) }
    }

    /// Once this returns, the line outlasts the process.
    pub fn append(&self, line: &[u8], may_be_refused: bool) -> io::Result<Appended> {
        let _lock = self.lock()?;
        let mut segment = self.newest.load(Ordering::Relaxed);
        if !self.has_room_in(segment) {
            let segments = self.segments()?;
            segment = segments.last().copied().unwrap_or_default();
            if !self.has_room_in(segment) {
                if self.make_room(&segments)? {
                    segment = next_number(segment);
                } else if may_be_refused {
                    return Ok(Appended::NoRoom);
                }
            }
            self.newest.store(segment, Ordering::Relaxed);
        }
        let mut file = open_private(&self.path(segment))?;
        // A kill or a full disk may have left half a line, which must not spoil this one.
        if !ends_with_line(&mut file)? {
            file.write_all(b"\n")?;
        }
        file.write_all(line)?;
        Ok(Appended::Stored)
    }

    /// The lines that follow `from`, up to the end of the first file that has any.
    pub fn lines_after(&self, from: Position) -> io::Result<Vec<Line>> {
        // Listed before any is read: a file that has a successor by now will never grow.
        let segments = self.segments()?;
        for &segment in segments.iter().filter(|segment| **segment >= from.segment) {
            let mut offset = if segment == from.segment { from.offset } else { 0 };
            let Some(mut file) = if_present(File::open(self.path(segment)))? else { continue };
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(offset))?;
            file.read_to_end(&mut bytes)?;
            let may_grow = segments.last() == Some(&segment);
            let mut lines = Vec::new();
            for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(|it| !may_grow || it.ends_with(b"\n")) {
                offset += line.len() as u64;
                lines.push(Line { bytes: line.into(), end: Position { segment, offset } });
            }
            if !lines.is_empty() {
                return Ok(lines);
            }
        }
        Ok(Vec::new())
    }

    /// The size of what follows `from`.
    pub fn bytes_after(&self, from: Position) -> io::Result<u64> {
        let later = self.segments()?.into_iter().filter(|segment| *segment >= from.segment);
        Ok(later.map(|segment| self.size(segment).unwrap_or_default()).sum::<u64>().saturating_sub(from.offset))
    }

    /// Has what follows `from` outlast a loss of power too. That takes too long to be done for each line.
    pub fn sync_after(&self, from: Position) -> io::Result<()> {
        for segment in self.segments()?.into_iter().filter(|segment| *segment >= from.segment) {
            if let Some(file) = if_present(File::options().append(true).open(self.path(segment)))? {
                file.sync_data()?;
            }
        }
        Ok(())
    }

    /// Where the next line would go, if the newest file had room.
    pub fn end(&self) -> io::Result<Position> {
        let segment = self.segments()?.pop().unwrap_or_default();
        Ok(Position { segment, offset: self.size(segment).unwrap_or_default() })
    }

    /// Keeps all others from appending, and from adding or removing a file.
    pub fn lock(&self) -> io::Result<Lock> {
        let began = Instant::now();
        while began.elapsed() < LOCK_TIME {
            if let Some(lock) = self.try_lock("spool")? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_micros(100));
        }
        Err(io::Error::other("another process keeps it locked; resume or end that one"))
    }

    /// None if another has the lock of this name.
    pub fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        let path = self.dir.join(format!("{name}.lock"));
        let file = match if_present(open_private(&path))? {
            Some(file) => file,
            None => create_private_folder(&self.dir).and_then(|()| open_private(&path))?,
        };
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The names of the files with this extension, without it.
    pub fn names(&self, extension: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for file in if_present(fs::read_dir(&self.dir))?.into_iter().flatten() {
            names.extend(file?.file_name().to_string_lossy().strip_suffix(extension).map(String::from));
        }
        Ok(names)
    }

    /// Oldest first.
    fn segments(&self) -> io::Result<Vec<u64>> {
        let mut numbers: Vec<u64> = self.names(".jsonl")?.iter().filter_map(|name| name.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Removes old files until one more fits within the bound, and says whether it does.
    fn make_room(&self, segments: &[u64]) -> io::Result<bool> {
        let mut needed = self.bytes_after(Position::default())? + SEGMENT_BYTES;
        let delivered = cursor::slowest(self)?.unwrap_or_default();
        for &segment in segments {
            let size = self.size(segment).unwrap_or_default();
            if needed <= self.max_bytes || delivered < (Position { segment, offset: size }) {
                break;
            }
            fs::remove_file(self.path(segment))?;
            needed -= size;
        }
        Ok(segments.is_empty() || needed <= self.max_bytes)
    }

    fn has_room_in(&self, segment: u64) -> bool {
        self.size(segment).is_some_and(|size| size < SEGMENT_BYTES)
    }

    fn size(&self, segment: u64) -> Option<u64> {
        self.path(segment).metadata().ok().map(|file| file.len())
    }

    fn path(&self, segment: u64) -> PathBuf {
        self.dir.join(format!("{segment}.jsonl"))
    }
}

/// The time, so that no number comes twice even if the files have been deleted.
fn next_number(last: u64) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    now.max(last + 1)
}

fn ends_with_line(file: &mut File) -> io::Result<bool> {
    if file.seek(SeekFrom::End(0))? == 0 {
        return Ok(true);
    }
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
