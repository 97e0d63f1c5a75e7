//! Part of the build script: compresses a plugin for the executable to hold.

use std::io::Write;
use std::path::Path;
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use liblzma::stream::{Check, Filters, LzmaOptions, Stream};
use liblzma::write::XzEncoder;
use sha2::{Digest, Sha256};

use crate::{Crate, Result};

/// Those that most first runs wait for. xz is a quarter smaller than deflate, but several times slower to unpack.
const URGENT: [&str; 3] = ["developer", "openai", "platform"];

/// Packs `library`, which its profile has already stripped, onto the end of `all`. It gives the Rust expression for it.
pub fn embed(plugin: &Crate, library: &Path, out: &Path, all: &mut Vec<u8>) -> Result<String> {
    let library = fs::read(library)?;
    let is_optimised = env::var("PROFILE")? == "release";
    // A development build has one small plugin in xz, for the tests to unpack.
    let is_xz = if is_optimised { !URGENT.contains(&plugin.name.as_str()) } else { plugin.name == "tutorial" };
    let (ending, decoder) =
        if is_xz { ("xz", "liblzma::bufread::XzDecoder") } else { ("deflate", "flate2::bufread::DeflateDecoder") };
    let hash = hex::encode(Sha256::digest(&library));
    let packed = out.join(format!("{}.{ending}", plugin.name));
    let packed_hash = packed.with_added_extension("hash");
    if fs::read_to_string(&packed_hash).ok().as_ref() != Some(&hash) {
        let level = if is_optimised { 9 } else { 1 };
        fs::write(&packed, if is_xz { xz(&library, level)? } else { deflate(&library, level)? })?;
        fs::write(&packed_hash, &hash)?;
    }
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(plugin.dir.join("manifest.json"))?)
        .map_err(|error| format!("{}/manifest.json: {error}", plugin.dir.display()))?;
    let manifest = manifest.to_string();
    let size = library.len();
    let start = all.len();
    all.extend(fs::read(&packed)?);
    let end = all.len();
    Ok(format!(
        "Bundled {{ manifest: {manifest:?}, hash: {hash:?}, size: {size}, packed: library({start}, {end}), \
         decoder: |packed| Box::new({decoder}::new(packed)) }}"
    ))
}

fn deflate(bytes: &[u8], level: u32) -> Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

fn xz(bytes: &[u8], level: u32) -> Result<Vec<u8>> {
    let mut filters = Filters::new();
    let mut options = LzmaOptions::new_preset(level)?;
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        filters.x86();
    }
    // Unpacking takes this much memory.
    filters.lzma2(options.dict_size(8 << 20));
    let mut encoder = XzEncoder::new_stream(Vec::new(), Stream::new_stream_encoder(&filters, Check::Crc32)?);
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
