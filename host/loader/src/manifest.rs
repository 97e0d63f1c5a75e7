//! Reads and checks a library's manifest, without running any of its code.

use std::env::consts::{ARCH, OS};

use brant_config::goose;
use brant_sdk::manifest::{Manifest, MiddlewareInfo, Wait};
use brant_sdk::middleware::{self, Point};
use brant_sdk::{Context, Error, Result, command, extension, guard, provider};
use object::{Architecture, BinaryFormat, Object, ObjectSection, ObjectSegment, ReadRef};
use serde_json::Value;

use crate::grants;

/// The interfaces that this host offers.
const INTERFACES: [&str; 5] =
    [provider::INTERFACE, extension::INTERFACE, guard::INTERFACE, middleware::INTERFACE, command::INTERFACE];
const NAME_RULE: &str = "1 to 64 lower-case letters, digits, `-` or `_`";
/// Limit: a plugin's manifest, in bytes. Past it: refused.
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// Limit: nesting of a provider's `config` in a manifest, in levels. Past it: refused.
/// Far below the parser's own limit, which a manifest must not reach inside the index that all plugins share.
const MAX_CONFIG_DEPTH: usize = 32;

/// The valid manifest of a library that this machine can load.
pub fn read<'a>(library: impl ReadRef<'a>) -> Result<Manifest> {
    let file = open(library)?;
    check_platform(file.format(), file.architecture())?;
    parse(section(&file)?)
}

/// As [`read`], for a library that may have been built for elsewhere.
pub fn read_for_any_system(library: &[u8]) -> Result<Manifest> {
    parse(json(library)?)
}

/// The manifest as it lies in the file.
pub fn json(library: &[u8]) -> Result<&[u8]> {
    section(&open(library)?)
}

fn damaged() -> Error {
    Error::invalid("the file is cut short or damaged; download or build it again")
}

fn open<'a, R: ReadRef<'a>>(library: R) -> Result<object::File<'a, R>> {
    if object::FileKind::parse(library).is_err() {
        return Err(Error::invalid("not a shared library; give the .so, .dylib or .dll file that the build made"));
    }
    let file = object::File::parse(library).map_err(|_| damaged())?;
    // Mapping a segment that lies past the end of the file is a SIGBUS.
    let size = library.len().unwrap_or_default();
    if file.segments().map(|segment| segment.file_range()).any(|(start, length)| start.saturating_add(length) > size) {
        return Err(damaged());
    }
    Ok(file)
}

fn section<'a, R: ReadRef<'a>>(file: &object::File<'a, R>) -> Result<&'a [u8]> {
    let name = if file.format() == BinaryFormat::MachO { "__brant" } else { ".brant" };
    let section = file.section_by_name(name).ok_or_else(|| {
        Error::invalid("not a plugin, as it has no manifest; build it with the SDK's export macro or manifest macro")
    })?;
    if section.size() > MAX_MANIFEST_BYTES {
        return Err(Error::invalid("the manifest is over 1 MB; shorten it and build again"));
    }
    // A C string ends in NUL, and a linker may pad the section with more.
    Ok(section.data().map_err(|_| damaged())?.split(|byte| *byte == 0).next().unwrap_or_default())
}

/// Parses and checks a manifest's JSON.
pub fn parse(json: &[u8]) -> Result<Manifest> {
    let manifest = serde_json::from_str(&brant_sdk::text::decode(json)).map_err(broken)?;
    check(&manifest)?;
    Ok(manifest)
}

/// The message for a plugin that claims what `owner` offers.
pub(super) fn rivalry(name: &str, owner: &str, (kind, id): (&str, &str)) -> String {
    format!(
        "the plugin {name} cannot be used, as {owner} already offers the {kind} `{id}`; \
         remove one of the two, or give the {kind} another id"
    )
}

/// Whether `name` is safe as a file's name on every system.
pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

fn broken(fault: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("the manifest is broken: {fault}; correct it and build again"))
}

pub(super) fn check(manifest: &Manifest) -> Result<()> {
    let Manifest { name, version, interfaces, .. } = manifest;
    if !is_name(name) {
        return Err(broken(format_args!("the name {name:?} must be {NAME_RULE}")));
    }
    if semver::Version::parse(version).is_err() {
        return Err(broken(format_args!("the version {version:?} must be like 1.2.0")));
    }
    let is_served = |kind: &str| {
        INTERFACES.iter().any(|ours| ours.starts_with(kind) && interfaces.iter().any(|theirs| theirs == ours))
    };
    // A plugin may list a newer revision beside one that we know.
    if let Some(newer) = interfaces.iter().find(|theirs| !is_served(theirs.split('/').next().unwrap_or_default())) {
        let ours = INTERFACES.join(", ");
        return Err(Error::invalid(format_args!(
            "{name} {version} needs {newer}; this host offers {ours}. Upgrade the host, or install an older {name}"
        )));
    }
    if interfaces.is_empty() {
        return Err(broken(format_args!("`interfaces` must list one of {}", INTERFACES.join(", "))));
    }
    for (kind, id) in manifest.offers() {
        if !is_served(kind) {
            return Err(broken(format_args!("it offers the {kind} {id:?}, but `interfaces` lacks \"{kind}/1\"")));
        }
        // What users type is folded to this form, so any other id would be out of reach, or stand for another's.
        if !is_name(id) {
            return Err(broken(format_args!("the {kind} id {id:?} must be {NAME_RULE}")));
        }
        // An instance's state is stored under its id and a suffix, beside the commands that a resumed session starts.
        if goose::EXTENSIONS_STATE.strip_suffix(goose::STATE_SUFFIX) == Some(id) {
            return Err(broken(format_args!("the {kind} id {id:?} is reserved")));
        }
    }
    for offer in &manifest.middleware {
        check_middleware(offer, manifest)?;
    }
    if let Some(provider) = manifest.providers.iter().find(|provider| depth(&provider.config) > MAX_CONFIG_DEPTH) {
        return Err(broken(format_args!("the `config` of {} is over {MAX_CONFIG_DEPTH} levels deep", provider.id)));
    }
    if let Some(path) = manifest.needs.read.iter().chain(&manifest.needs.write).find(|path| !grants::is_path(path)) {
        return Err(broken(format_args!("the path {path:?} must start with /, ~ or $WORKSPACE, and hold no `..`")));
    }
    Ok(())
}

fn check_middleware(offer: &MiddlewareInfo, manifest: &Manifest) -> Result<()> {
    let id = &offer.id;
    if offer.points.is_empty() {
        return Err(broken(format_args!("the middleware {id:?} lists no `points`")));
    }
    if let Some(point) = offer.points.iter().find(|point| point.shows_conversation())
        && !manifest.needs.conversation
    {
        return Err(broken(format_args!(
            "the point `{point}` sees the conversation, so `needs.conversation` must be true"
        )));
    }
    if offer.points.contains(&Point::Slash) == offer.commands.is_empty() {
        return Err(broken(format_args!(
            "the middleware {id:?} must have both the point `slash` and `commands`, or neither"
        )));
    }
    if offer.waits_for == Some(Wait::Command) && offer.commands.is_empty() {
        return Err(broken(format_args!("the middleware {id:?} waits for a command, but has none")));
    }
    if let Some(command) = offer.commands.iter().find(|command| !is_name(&command.name)) {
        return Err(broken(format_args!("the command name {:?} must be {NAME_RULE}", command.name)));
    }
    Ok(())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

fn check_platform(format: BinaryFormat, architecture: Architecture) -> Result<()> {
    let our_format = match OS {
        "macos" => BinaryFormat::MachO,
        "windows" => BinaryFormat::Pe,
        _ => BinaryFormat::Elf,
    };
    let is_our_architecture = match ARCH {
        "x86_64" => architecture == Architecture::X86_64,
        "aarch64" => architecture == Architecture::Aarch64,
        // Elsewhere the system's loader is the judge.
        _ => true,
    };
    if format == our_format && is_our_architecture {
        return Ok(());
    }
    Err(Error::invalid(format_args!("get a build for {ARCH} {OS}")))
        .context(format_args!("built for another architecture or system ({architecture:?}, {format:?})"))
}
