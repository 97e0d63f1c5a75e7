//! Downloading a model from Hugging Face, or a mirror of it.

use std::fs::{self, File};
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brant_sdk::http::BaseUrl;
use brant_sdk::service::Level;
use brant_sdk::{Call, Context, Error, ErrorKind, Result};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{USUAL, convert, is_gguf, is_plain};
use crate::{engine, report};

const HUB: &str = "https://huggingface.co";
const REPORT_EVERY: Duration = Duration::from_millis(100);

pub struct Repository<'a> {
    call: &'a Call,
    hub: BaseUrl,
    name: &'a str,
    listing: Listing,
}

#[derive(Deserialize)]
struct Listing {
    /// The commit. All files come from it, so that a resumed download never mixes two versions.
    sha: String,
    siblings: Vec<Entry>,
}

/// A mirror may give the name alone.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "rfilename")]
    name: String,
    size: Option<u64>,
    lfs: Option<Checksum>,
}

#[derive(Deserialize)]
struct Checksum {
    sha256: String,
}

impl<'a> Repository<'a> {
    pub fn find(call: &'a Call, name: &'a str) -> Result<Self> {
        let mirror = call.setting("HF_ENDPOINT")?;
        if mirror.is_none() && call.flag("OFFLINE")? == Some(true) {
            return Err(Error::denied(
                "it is not downloaded, and `offline` is set; name a GGUF file or a model folder",
            ));
        }
        let hub = BaseUrl::parse(mirror.as_deref().unwrap_or(HUB)).context("HF_ENDPOINT")?;
        let response = call.get(hub.join(&format!("api/models/{name}?blobs=true"))).send()?;
        let listing: Listing = match response.success() {
            // This is also the answer for a name that does not exist.
            Err(error) if error.kind == ErrorKind::Auth => return Err(error).context("no such public model"),
            Err(error) if error.kind == ErrorKind::NotFound && mirror.is_some() => {
                return Err(error).context("the mirror in HF_ENDPOINT does not have it");
            }
            response => response?.json()?,
        };
        if !is_plain(&listing.sha) {
            return Err(Error::other("the hub names no commit for it"));
        }
        Ok(Self { call, hub, name, listing })
    }

    /// Gives a GGUF file within `scratch`, going on from what is there.
    pub fn fetch(&self, quantisation: &str, scratch: &Path) -> Result<PathBuf> {
        let entries = self.choose(quantisation)?;
        let sizes: Vec<_> = entries.iter().map(|entry| self.size(entry)).collect::<Result<_>>()?;
        let total = sizes.iter().fold(0_u64, |total, size| total.saturating_add(*size));
        let folder = scratch.join(&self.listing.sha);
        fs::create_dir_all(&folder)?;
        let place = scratch.parent().unwrap_or(scratch).display();
        self.call.log(Level::Warning, format!("downloading {}, {}, to {place}", self.name, amount(total)));
        let (message, mut before) = (format!("Downloading {}", amount(total)), 0);
        for (entry, size) in entries.iter().zip(sizes) {
            let file = folder.join(&entry.name);
            let on_progress = |done| report(self.call, &message, before + done, total);
            self.download(entry, size, &file, on_progress).context(&entry.name)?;
            self.verify(entry, size, &file).context(&entry.name)?;
            before += size;
        }
        match entries[..] {
            [only] if is_gguf(&only.name) => Ok(folder.join(&only.name)),
            _ => convert::to_gguf(self.call, &folder, scratch),
        }
    }

    /// The GGUF file of that quantisation, or else what it takes to make one.
    fn choose(&self, quantisation: &str) -> Result<Vec<&Entry>> {
        let entries = self.listing.siblings.iter().filter(|entry| is_plain(&entry.name));
        let (ggufs, others): (Vec<_>, Vec<_>) = entries.partition(|entry| is_gguf(&entry.name));
        let fits = |entry: &&Entry| {
            let name = format!(".{}", entry.name.to_uppercase());
            name.strip_suffix(&format!("{quantisation}.GGUF")).is_some_and(|rest| rest.ends_with(['-', '.', '_']))
        };
        if let Some(entry) = ggufs.iter().copied().filter(fits).min_by_key(|entry| entry.name.len()) {
            return Ok(vec![entry]);
        }
        let sources: Vec<_> = others.into_iter().filter(|entry| convert::needs(&entry.name)).collect();
        if quantisation == USUAL && sources.iter().any(|entry| entry.name.ends_with(".safetensors")) {
            // The description is small, and says whether the weights are worth fetching.
            convert::check(&self.call.get(self.address("config.json")).send()?.success()?.json()?)?;
            return Ok(sources);
        }
        let names: Vec<_> = ggufs.iter().map(|entry| entry.name.as_str()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        Err(Error::not_found(format_args!("it has no {quantisation} file; its GGUF files are: {names}")))
    }

    fn address(&self, file: &str) -> String {
        self.hub.join(&format!("{}/resolve/{}/{file}", self.name, self.listing.sha))
    }

    fn size(&self, entry: &Entry) -> Result<u64> {
        if let Some(size) = entry.size {
            return Ok(size);
        }
        let response = self.call.http("HEAD", self.address(&entry.name)).send()?.success()?;
        let size = response.header("content-length").and_then(|length| length.parse().ok());
        size.ok_or_else(|| Error::other(format_args!("the hub does not give the size of {}", entry.name)))
    }

    fn download(&self, entry: &Entry, size: u64, path: &Path, on_progress: impl Fn(u64) -> Result<()>) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(path)?;
        let mut done = file.metadata()?.len();
        if done >= size {
            return Ok(());
        }
        let request = self.call.get(self.address(&entry.name));
        let request = if done == 0 { request } else { request.header("range", format!("bytes={done}-")) };
        let mut response = request.send()?.success()?;
        if response.status() != 206 && done > 0 {
            (file, done) = (File::create(path)?, 0);
        }
        let mut due = Instant::now();
        while done < size {
            if Instant::now() >= due {
                on_progress(done)?;
                due = Instant::now() + REPORT_EVERY;
            }
            let bytes = response.fill_buf()?;
            let length = bytes.len();
            if length == 0 {
                return Err(Error::transient(format_args!("the download ended at {}", amount(done))));
            }
            file.write_all(bytes)?;
            response.consume(length);
            done += length as u64;
        }
        Ok(file.sync_all()?)
    }

    fn verify(&self, entry: &Entry, size: u64, path: &Path) -> Result<()> {
        let mut is_whole = path.metadata()?.len() == size;
        if let Some(Checksum { sha256 }) = entry.lfs.as_ref().filter(|_| is_whole) {
            const STEP: usize = 32 << 20;
            let mut hash = Sha256::new();
            for (at, bytes) in engine::map(path)?.chunks(STEP).enumerate() {
                report(self.call, "Checking the download", (at * STEP) as u64, size)?;
                hash.update(bytes);
            }
            is_whole = hex::encode(hash.finalize()).eq_ignore_ascii_case(sha256);
        }
        if is_whole {
            return Ok(());
        }
        fs::remove_file(path)?;
        Err(Error::other("it differs from the hub's size or checksum, and has been removed; try again"))
    }
}

fn amount(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ 1e9.. => format!("{:.1} GB", bytes / 1e9),
        bytes => format!("{:.0} MB", (bytes / 1e6).ceil()),
    }
}
