//! The tags that tell masks of one name apart. A tag is the same in every run, so a mask in a resumed session still
//! stands for its own secret. It is made with a key that stays on this machine, so it gives nothing away.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use brant_base::{artifact, files};

pub struct Tags {
    key_file: PathBuf,
    key: OnceLock<Vec<u8>>,
}

impl Tags {
    pub fn new(key_file: PathBuf) -> Self {
        Self { key_file, key: OnceLock::new() }
    }

    pub fn of(&self, value: &str) -> String {
        let key = self.key.get_or_init(|| {
            let new = random_key();
            // Where it cannot be stored, the tags last as long as this process.
            let _ = store_unless_there(&self.key_file, &new);
            std::fs::read(&self.key_file).unwrap_or(new)
        });
        artifact::hash(&[key, value.as_bytes()].concat())[..6].into()
    }
}

fn random_key() -> Vec<u8> {
    let mut key = vec![0; 32];
    aws_lc_rs::rand::fill(&mut key).expect("the system gives random bytes");
    key
}

fn store_unless_there(path: &Path, key: &[u8]) -> std::io::Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    if path.exists() {
        return Ok(());
    }
    files::create_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(key)?;
    file.persist_noclobber(path)?;
    Ok(())
}
