//! Reading and writing the files that users also edit by hand.

mod yaml_limits;

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

pub use brant_save::{move_into_place, save, when_free, write_atomic, write_atomic_with};
use brant_sdk::{Context, Error, ErrorKind, Result, text};
use serde::de::DeserializeOwned;
use yaml_edit::SyntaxKind;

/// Limit: a config, rule, policy, brand or included file, in bytes. Past it: refused.
const MAX_TEXT_BYTES: u64 = 4 << 20;
/// Limit: brackets that are open at once in YAML. Past it: refused.
const MAX_OPEN_BRACKETS: usize = 256;

/// A file of at most 4 MB, in whatever encoding it was saved. A missing one is [`ErrorKind::NotFound`].
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    if text::is_binary(&bytes) && str::from_utf8(&bytes).is_err() {
        return Err(Error::invalid(format_args!("{}: not a text file", path.display())));
    }
    Ok(text::decode(&bytes).into_owned())
}

/// Saves a change to what [`read_text`] gave, in the file's own encoding and line endings.
pub fn rewrite_text(path: &Path, text: &str) -> Result<()> {
    let stored = optional(read_bytes(path))?.unwrap_or_default();
    write_atomic(path, text::rewrite(&stored, text).context(path.display())?)
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)).context(path.display())?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(Error::invalid(format_args!("{}: larger than {} MB", path.display(), MAX_TEXT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// A YAML (or JSON) file. Errors start with `file:line:`.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_yaml(&read_text(path)?, path)
}

/// As [`read_yaml`], for text already read from `path`.
pub fn parse_yaml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    check_size(text, path)?;
    serde_yaml::from_str(text).map_err(|error| {
        let Some(line) = error.location().map(|place| place.line()) else {
            return Error::invalid(format_args!("{}: {error}", path.display()));
        };
        Error::invalid(format_args!("{}:{line}: {error}{}", path.display(), pasting_hint(text, line)))
    })
}

/// The likely cause of an error in `line`, where it is one that cannot be seen or comes of copy and paste.
pub fn pasting_hint(text: &str, line: usize) -> &'static str {
    // A missing space after a colon is noticed only on the next line.
    let mut nearby = text.lines().take(line).skip(line.saturating_sub(2));
    let hint = |line: &str| match line.trim_start_matches(' ') {
        line if line.starts_with('\t') => Some("; indent with spaces, not tabs"),
        line if line.starts_with("```") => Some("; remove the Markdown fence"),
        line if line.contains('\u{a0}') => Some("; replace the no-break space nearby with a plain one"),
        _ => None,
    };
    nearby.find_map(hint).unwrap_or_default()
}

/// Refuses YAML that would take time or memory out of all proportion to its length.
pub fn check_size(text: &str, path: &Path) -> Result<()> {
    check_nesting(text, path)?;
    if yaml_limits::explode(text) {
        return Err(Error::invalid(format_args!("{}: its aliases repeat too much; use fewer", path.display())));
    }
    Ok(())
}

/// The parser's time grows with the square of the depth, and it applies its own limit only once it has read it all.
fn check_nesting(text: &str, path: &Path) -> Result<()> {
    // Few files have so many brackets at all, and the others are spared the lexer.
    if memchr::memchr2_iter(b'[', b'{', text.as_bytes()).count() <= MAX_OPEN_BRACKETS {
        return Ok(());
    }
    let mut open = 0;
    let mut line = 1;
    for (kind, token) in yaml_edit::lex(text) {
        match kind {
            SyntaxKind::LEFT_BRACKET | SyntaxKind::LEFT_BRACE if open == MAX_OPEN_BRACKETS => {
                return Err(Error::invalid(format_args!(
                    "{}:{line}: more than {open} brackets are open",
                    path.display()
                )));
            }
            SyntaxKind::LEFT_BRACKET | SyntaxKind::LEFT_BRACE => open += 1,
            SyntaxKind::RIGHT_BRACKET | SyntaxKind::RIGHT_BRACE => open = open.saturating_sub(1),
            _ => line += token.matches('\n').count(),
        }
    }
    Ok(())
}

/// A key whose entries are all commented out must not read as absent, which often means "everything".
pub fn present<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Turns "no such file" into `None`: `optional(read_text(path))?`.
pub fn optional<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Whether there is certainly nothing at `path`. A broken link, or a folder that cannot be entered, is not nothing.
pub fn is_absent(path: &Path) -> bool {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    path.symlink_metadata().is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

/// What is in `folder`, as far as it can be read. One that is missing has nothing.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Makes a folder, and those above it that are missing, for their owner alone.
pub fn create_private_folder(path: &Path) -> std::io::Result<()> {
    brant_system::files::folder_with_mode(0o700).recursive(true).create(path)
}

/// Keeps other writers of `path` waiting until the result is dropped. Take it before reading what you will rewrite.
///
/// The lock is on a hidden file beside `path`, since [`write_atomic`] replaces the file itself.
pub fn lock(path: &Path) -> Result<File> {
    let locked = open_lock(path).and_then(|file| file.lock().map(|()| file));
    locked.context(format_args!("cannot lock {}", path.display()))
}

/// As [`lock`], but none if someone else holds it.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    let locked = open_lock(path).and_then(|file| match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    });
    locked.context(format_args!("cannot lock {}", path.display()))
}

fn open_lock(path: &Path) -> std::io::Result<File> {
    let lock = path.with_file_name(format!(".{}.lock", path.file_name().unwrap_or_default().display()));
    fs::create_dir_all(lock.parent().unwrap_or(path))?;
    open_for_locking(&lock)
}

/// Opens or makes a file to take either kind of lock on. On NFS a shared one needs it readable, and the other writable.
pub fn open_for_locking(path: &Path) -> std::io::Result<File> {
    File::options().create(true).read(true).write(true).truncate(false).open(path)
}
