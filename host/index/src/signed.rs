//! A JSON document that the index's key has signed, kept as an artifact.

use brant_base::artifact::{Artifact, PublicKey, SigningKey};
use brant_sdk::{Error, Result};

use crate::oci::{self, Descriptor, ImageManifest};
use crate::repository::Repository;

pub const MAX_SIGNATURE_BYTES: u64 = 64 << 10;
/// Limit: an index's catalogue, in bytes. Past it: refused.
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// One kind of document.
pub struct Signed {
    pub name: &'static str,
}

impl Signed {
    pub fn write(&self, repository: &Repository, json: &[u8], key: &SigningKey) -> Result<Descriptor> {
        let name = self.name;
        if json.len() as u64 > MAX_DOCUMENT_BYTES {
            let limit = MAX_DOCUMENT_BYTES >> 20;
            return Err(Error::invalid(format_args!("the {name} would be over {limit} MB; start another index")));
        }
        let config = repository.write(&format!("application/vnd.brant.{name}.config.v1+json"), b"{}")?;
        let document = repository.write(&self.media_type(), json)?.titled(&format!("{name}.json"));
        let signature = repository.write(oci::SIGNATURE, key.sign(json, name)?.as_bytes())?;
        let layers = vec![document, signature.titled(&format!("{name}.json.minisig"))];
        repository.write_json(oci::IMAGE_MANIFEST, &ImageManifest::new(config, layers))
    }

    /// The document's bytes, if `key` has signed them.
    pub fn read(&self, repository: &Repository, root: &Descriptor, key: &PublicKey) -> Result<Vec<u8>> {
        let manifest: ImageManifest = repository.read_manifest(root)?;
        let signature = repository.read(manifest.layer(oci::SIGNATURE)?, MAX_SIGNATURE_BYTES)?;
        let bytes = repository.read(manifest.layer(&self.media_type())?, MAX_DOCUMENT_BYTES)?;
        Ok(verified(format!("the {}", self.name), bytes, &signature, key)?.bytes)
    }

    fn media_type(&self) -> String {
        format!("application/vnd.brant.{}.v1+json", self.name)
    }
}

/// Fails unless `key` has signed these bytes. `what` names them in messages.
pub fn verified(what: String, bytes: Vec<u8>, signature: &[u8], key: &PublicKey) -> Result<Artifact> {
    let signature = Some(brant_sdk::text::decode(signature).into_owned());
    let artifact = Artifact { origin: what, bytes, signature, in_the_clear: false };
    let signer = brant_base::files::optional(artifact.signer(std::slice::from_ref(key)))?.flatten();
    if signer.as_ref() == Some(key) {
        return Ok(artifact);
    }
    let signer = signer.map_or_else(|| "an unknown key".into(), |signer| format!("the key {}", signer.id()));
    Err(Error::denied(format_args!("{} has another signer: {signer}, and not the key {}", artifact.origin, key.id())))
}
