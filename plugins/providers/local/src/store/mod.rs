//! From a model's name to a GGUF file on this machine.

mod convert;
mod hub;

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brant_sdk::path::{RealPath, expand_home_to};
use brant_sdk::service::{HostInfo, Progress};
use brant_sdk::{Call, Context, Error, Result};
use sha2::{Digest, Sha256};

use self::hub::Repository;

/// The quantisation that a name without one stands for.
const USUAL: &str = "Q4_K_M";

pub struct Store {
    /// Holds `hub/OWNER/NAME/QUANTISATION.gguf` and `converted/HASH.gguf`.
    dir: PathBuf,
    home: PathBuf,
    working_dir: PathBuf,
}

impl Store {
    pub fn new(info: &HostInfo, working_dir: PathBuf) -> Self {
        Self { dir: info.data_dir.clone(), home: info.home_dir.clone(), working_dir }
    }

    /// The file for a path or a repository on the hub, downloaded and converted if need be.
    pub fn file(&self, call: &Call, name: &str) -> Result<PathBuf> {
        let path = self.working_dir.join(expand_home_to(name, &self.home));
        let (repository, quantisation) = name.split_once(':').unwrap_or((name, USUAL));
        match repository.split_once('/') {
            _ if path.is_dir() => self.in_folder(call, &path).context(path.display()),
            _ if path.is_file() => Ok(path),
            Some((owner, model)) if [owner, model, quantisation].into_iter().all(is_plain) && !is_gguf(name) => {
                let quantisation = quantisation.to_uppercase();
                let file = self.dir.join("hub").join(owner).join(model).join(format!("{quantisation}.gguf"));
                let fetch = |scratch: &Path| Repository::find(call, repository)?.fetch(&quantisation, scratch);
                make_once(call, file, fetch).context(name)
            }
            _ => Err(Error::not_found(format_args!(
                "there is no file or folder {}; a model on the hub is named OWNER/NAME or OWNER/NAME:{USUAL}",
                path.display()
            ))),
        }
    }

    /// The names of the models that have been downloaded.
    pub fn downloaded(&self) -> BTreeSet<String> {
        let hub = self.dir.join("hub");
        let files = entries(&hub).flat_map(|owner| entries(&owner)).flat_map(|model| entries(&model));
        let name = |file: PathBuf| {
            let parts: Vec<_> = file.strip_prefix(&hub).ok()?.iter().filter_map(|part| part.to_str()).collect();
            let [owner, model, file] = parts[..] else { return None };
            Some(format!("{owner}/{model}:{}", file.strip_suffix(".gguf")?))
        };
        files.filter_map(name).collect()
    }

    fn in_folder(&self, call: &Call, folder: &Path) -> Result<PathBuf> {
        let files: BTreeSet<_> = entries(folder).filter(|file| file.is_file()).collect();
        let ggufs: Vec<_> = files.iter().filter(|file| is_gguf(&file.to_string_lossy())).collect();
        let sources: Vec<_> = files.iter().filter(|file| convert::needs(&file_name(file))).collect();
        match ggufs[..] {
            [only] => return Ok(only.clone()),
            [] if !sources.is_empty() => {}
            [] => return Err(Error::not_found("it holds neither a GGUF file nor safetensors")),
            _ => return Err(Error::invalid("it holds several GGUF files; name one of them")),
        }
        let mut version = Sha256::new();
        for file in sources {
            let facts = file.metadata()?;
            version.update(format!("{:?}", (file.real_path()?, facts.len(), facts.modified()?)));
        }
        let file = self.dir.join("converted").join(format!("{}.gguf", hex::encode(&version.finalize()[..8])));
        make_once(call, file, |scratch| convert::to_gguf(call, folder, scratch))
    }
}

/// Unless `file` exists, has `make` build it in a scratch folder that outlasts a failure. Processes take turns.
fn make_once(call: &Call, file: PathBuf, make: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<PathBuf> {
    if file.exists() {
        return Ok(file);
    }
    let scratch = file.with_extension("partial");
    fs::create_dir_all(&scratch).context(scratch.display())?;
    let turn = File::create(file.with_extension("lock"))?;
    while let Err(error) = turn.try_lock() {
        if let TryLockError::Error(error) = error {
            return Err(error).context(scratch.display());
        }
        call.progress(&Progress { message: "Waiting for another session to fetch the model".into(), ..<_>::default() });
        call.check_cancelled()?;
        std::thread::sleep(Duration::from_millis(100));
    }
    if !file.exists() {
        fs::rename(make(&scratch)?, &file)?;
    }
    // Another process that waited may have removed it.
    let _ = fs::remove_dir_all(&scratch);
    Ok(file)
}

/// Whether it is safe as one part of a path or an address.
fn is_plain(word: &str) -> bool {
    word.starts_with(|first| first != '.') && word.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
}

fn is_gguf(name: &str) -> bool {
    name.to_lowercase().ends_with(".gguf")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
