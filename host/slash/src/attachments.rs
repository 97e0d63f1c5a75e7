//! The files that a typed message names: `@PATH`, and the path of a picture, as a terminal writes a dropped file.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_agent::Scope;
use brant_providers::{pdf, picture};
use brant_sdk::chat::{Media, Message, Part};
use brant_sdk::path::expand_home_to;
use brant_sdk::{Error, Result, text};
use brant_store::attachment::described;

/// Limit: files that `@` attaches to one message. Past it: the rest are left out, with a warning.
const MAX_ATTACHMENTS: usize = 20;
/// Limit: a text that `@` attaches, in bytes. Past it: left out, with a warning.
const MAX_TEXT_BYTES: usize = 256 << 10;
/// Limit: a picture or PDF that `@` attaches, in bytes. Past it: left out, with a warning.
const MAX_MEDIA_BYTES: usize = 20 << 20;
const MAX_PATH_BYTES: usize = 4096;
const MAX_NAMES: usize = 500;
const PICTURE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// `text` as a message, with the files that are named in `typed`, the part of it that the user wrote. One that cannot be
/// attached is a warning.
pub fn with_attachments(scope: &Scope, text: &str, typed: &str) -> Message {
    let mut message = Message::user(text);
    let mut attached_paths = Vec::new();
    for (name, path) in words(typed).filter_map(|word| locate(scope, &word)) {
        if attached_paths.contains(&path) {
            continue;
        }
        if attached_paths.len() == MAX_ATTACHMENTS {
            scope.warn(format_args!("only the first {MAX_ATTACHMENTS} files are attached"));
            break;
        }
        match read(scope, &name, &path) {
            Ok(part) => message.parts.push(part),
            Err(error) => scope.warn(format_args!("{name} is not attached: {error}")),
        }
        attached_paths.push(path);
    }
    message
}

/// Words as a terminal writes paths: a space within one is escaped, or the whole is in quotes.
fn words(mut rest: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '(');
        let (mark, path) = rest.strip_prefix('@').map_or(("", rest), |path| ("@", path));
        let quote = path.chars().next().filter(|first| matches!(first, '"' | '\''));
        let line = quote.and_then(|_| path[1..].split_once(quote?)).filter(|(quoted, _)| !quoted.contains('\n'));
        if let Some((quoted, after)) = line.filter(|(quoted, _)| !mark.is_empty() || is_picture(Path::new(quoted))) {
            rest = after;
            return Some(format!("{mark}{quoted}"));
        }
        let is_end = |(at, character): &(usize, char)| match character {
            // Chinese and Japanese put no space before a mention.
            '@' => rest[..*at].ends_with(|before: char| !before.is_ascii()),
            _ => character.is_whitespace() && !rest[..*at].ends_with('\\'),
        };
        let (word, after) = rest.split_at(rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at));
        rest = after;
        (!word.is_empty()).then(|| unescaped(word))
    })
}

/// A backslash before anything but what a shell would act on is a part of the path, as it is on Windows.
fn unescaped(word: &str) -> String {
    if !word.contains('\\') {
        return word.into();
    }
    let specials = " ()[]{}<>'\"`&;|!?*#$".chars();
    specials.fold(word.into(), |word: String, special| word.replace(&format!("\\{special}"), &special.to_string()))
}

/// What `word` may be without what follows a path in a sentence: punctuation, a line number, or words of a script that
/// has no spaces. The longest comes first.
fn readings(word: &str) -> Vec<&str> {
    let is_cut = |character: char| !character.is_ascii() || ".,;:!?)#".contains(character);
    let cuts = word.char_indices().rev().filter(|(_, character)| is_cut(*character));
    let starts = cuts.map(|(at, _)| word.split_at(at)).filter(|(start, rest)| {
        // Cut short, a file that is missing would name its folder, or a file of another kind.
        let is_ending = rest.starts_with('.') && rest[1..].starts_with(char::is_alphanumeric);
        !is_ending && (!start.ends_with('/') || !rest.contains(char::is_alphanumeric))
    });
    [word].into_iter().chain(starts.map(|(start, _)| start)).collect()
}

/// The name and the place of the file that `word` means, if it means one that is there.
fn locate(scope: &Scope, word: &str) -> Option<(String, PathBuf)> {
    if word.len() > MAX_PATH_BYTES {
        return None;
    }
    readings(word).into_iter().find_map(|word| {
        let name = match (word.strip_prefix('@'), brant_sdk::path::in_file_address(word)) {
            (Some(name), _) if !name.is_empty() => name.into(),
            _ if !is_picture(Path::new(word)) => return None,
            (_, Some(encoded)) => percent_encoding::percent_decode_str(encoded).decode_utf8().ok()?,
            _ if Path::new(word).is_absolute() || word.starts_with("~/") => word.into(),
            _ => return None,
        };
        let path = scope.working_dir.join(expand_home_to(&*name, &scope.app.paths.home));
        (path.is_file() || path.is_dir()).then(|| (name.into_owned(), path))
    })
}

fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|ending| PICTURE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn read(scope: &Scope, name: &str, path: &Path) -> Result<Part> {
    // A script may have put someone else's words into the task, so naming a file gives no more than a tool would get.
    if !scope.gate.withheld(None, &[path.into()]).is_empty() {
        return Err(Error::denied("a rule keeps it from the model"));
    }
    if scope.extensions.container().is_some() {
        return Err(Error::denied("the session works in a container, and the file is outside it"));
    }
    if path.is_dir() {
        return Ok(described(&format!("the names in {name}"), &names_in(path)?));
    }
    let is_pdf = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pdf"));
    let most = if is_pdf || is_picture(path) { MAX_MEDIA_BYTES } else { MAX_TEXT_BYTES };
    if fs::metadata(path)?.len() > most as u64 {
        return Err(Error::invalid(format_args!("it is over {} KB; the model can still read it in parts", most >> 10)));
    }
    let bytes = fs::read(path)?;
    let media = |mime_type: &str| {
        let name = path.file_name().map(|name| name.to_string_lossy().into());
        Media { data: BASE64_STANDARD.encode(&bytes), mime_type: mime_type.into(), name }
    };
    if is_pdf {
        pdf::check(&bytes).map_err(Error::invalid)?;
        return Ok(Part::Document(media("application/pdf")));
    }
    if is_picture(path) {
        return picture::check(&media("image/png")).map(Part::Image).map_err(Error::invalid);
    }
    if text::is_binary(&bytes) {
        return Err(Error::invalid("it is neither text, a picture nor a PDF"));
    }
    scope.app.secrets.learn_from_file(path);
    let contents = text::decode(&bytes);
    scope.app.secrets.learn_from_output(&contents);
    Ok(described(&format!("the file {name}"), scope.app.secrets.redact_file(path, &contents).trim_end_matches('\n')))
}

fn names_in(folder: &Path) -> Result<String> {
    let name = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().into_owned() + if entry.path().is_dir() { "/" } else { "" }
    };
    let mut names: Vec<_> = fs::read_dir(folder)?.flatten().map(name).collect();
    names.sort();
    if names.len() > MAX_NAMES {
        let more = format!("[and {} more]", names.len() - MAX_NAMES);
        names.splice(MAX_NAMES.., [more]);
    }
    Ok(names.join("\n"))
}
