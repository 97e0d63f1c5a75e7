//! Writing into a vendor's folder what `plugin publish` never would, and signing it with the vendor's key.

use std::path::{Path, PathBuf};

use brant_base::artifact::{SigningKey, hash};
use serde_json::{Value, json};

use super::{Vendor, edit_json};

const TAG: &str = "org.opencontainers.image.ref.name";

impl Vendor {
    pub(super) fn tags_file(&self) -> PathBuf {
        Path::new(&self.index).join("index.json")
    }

    pub(super) fn blob_file(&self, hash: &str) -> PathBuf {
        Path::new(&self.index).join("blobs/sha256").join(hash.trim_start_matches("sha256:"))
    }

    pub(super) fn tagged(&self, tag: &str) -> Value {
        let tags: Value = serde_json::from_slice(&std::fs::read(self.tags_file()).unwrap()).unwrap();
        tags["manifests"].as_array().unwrap().iter().find(|entry| entry["annotations"][TAG] == tag).unwrap().clone()
    }

    pub(super) fn move_tag(&self, tag: &str, target: &Value) {
        edit_json(&self.tags_file(), |tags| {
            let mut entries = tags["manifests"].as_array_mut().unwrap().iter_mut();
            let entry = entries.find(|entry| entry["annotations"][TAG] == tag).unwrap();
            entry["digest"] = target["digest"].clone();
            entry["size"] = target["size"].clone();
        });
    }

    pub(super) fn catalogue(&self) -> Value {
        self.document(&self.document(&self.tagged("catalogue"))["layers"][0])
    }

    pub(super) fn forge_catalogue(&self, edit: impl FnOnce(&mut Value)) {
        let mut catalogue = self.catalogue();
        edit(&mut catalogue);
        let mut root = self.tagged("catalogue");
        self.rewrite(&mut root, |manifest| self.replace_file(manifest, catalogue.to_string().as_bytes()));
        self.move_tag("catalogue", &root);
    }

    /// Edits the manifest of the first release's first platform, and makes all that leads to it agree.
    pub(super) fn forge_release(&self, edit: impl FnOnce(&mut Value)) {
        let release = self.catalogue()["releases"][0].clone();
        let tag = format!("{}-{}", release["name"].as_str().unwrap(), release["version"].as_str().unwrap());
        let mut root = self.tagged(&tag);
        self.rewrite(&mut root, |index| self.rewrite(&mut index["manifests"][0], edit));
        self.move_tag(&tag, &root);
        let file = self.document(&self.document(&root)["manifests"][0])["layers"][0]["digest"].clone();
        self.forge_catalogue(|catalogue| {
            let release = &mut catalogue["releases"][0];
            release["digest"] = root["digest"].clone();
            release["size"] = root["size"].clone();
            let hash = release["hashes"].as_object_mut().unwrap().values_mut().next().unwrap();
            *hash = file.as_str().unwrap().trim_start_matches("sha256:").into();
        });
    }

    /// Puts `bytes` and a true signature in the place of a manifest's two layers.
    pub(super) fn replace_file(&self, manifest: &mut Value, bytes: &[u8]) {
        let key = SigningKey::read(&self.home.path("work/vendor.key"), || unreachable!()).unwrap();
        self.store(&mut manifest["layers"][0], bytes);
        self.store(&mut manifest["layers"][1], key.sign(bytes, "forged").unwrap().as_bytes());
    }

    pub(super) fn rewrite(&self, descriptor: &mut Value, edit: impl FnOnce(&mut Value)) {
        let mut document = self.document(descriptor);
        edit(&mut document);
        self.store(descriptor, document.to_string().as_bytes());
    }

    fn document(&self, descriptor: &Value) -> Value {
        serde_json::from_slice(&std::fs::read(self.blob_file(descriptor["digest"].as_str().unwrap())).unwrap()).unwrap()
    }

    fn store(&self, descriptor: &mut Value, bytes: &[u8]) {
        std::fs::write(self.blob_file(&hash(bytes)), bytes).unwrap();
        descriptor["digest"] = json!(format!("sha256:{}", hash(bytes)));
        descriptor["size"] = json!(bytes.len());
    }
}
