//! The documents of the OCI image specification, as far as an index uses them.

use std::collections::BTreeMap;
use std::fmt;

use brant_base::artifact;
use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const IMAGE_INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const IMAGE_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const SIGNATURE: &str = "application/vnd.brant.signature.v1+minisign";
/// The name that `oras pull` gives a layer's file. Nothing here makes a path of it.
const TITLE: &str = "org.opencontainers.image.title";
/// Limit: an OCI manifest in an index, in bytes. Past it: refused.
/// What the distribution specification expects every registry to take.
pub const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const SCHEMA_VERSION: u32 = 2;
const ALGORITHM: &str = "sha256:";

/// A SHA-256. It goes into paths and addresses, so no other text can be one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(format!("{ALGORITHM}{}", artifact::hash(bytes)))
    }

    pub fn hex(&self) -> &str {
        &self.0[ALGORITHM.len()..]
    }

    /// Enough to tell digests apart within a tag.
    pub fn short(&self) -> &str {
        &self.hex()[..16]
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let is_hex = |hex: &str| hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if text.strip_prefix(ALGORITHM).is_some_and(is_hex) {
            return Ok(Self(text));
        }
        Err(Error::invalid(format_args!("{:?} is not a SHA-256 digest", String::from_iter(text.chars().take(80)))))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// What other tools have written stays as it is.
    #[serde(flatten)]
    pub other_fields: Map<String, Value>,
}

impl Descriptor {
    pub fn new(media_type: &str, digest: Digest, size: u64) -> Self {
        Self { media_type: media_type.into(), digest, size, annotations: BTreeMap::new(), other_fields: Map::new() }
    }

    pub fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self::new(media_type, Digest::of(bytes), bytes.len() as u64)
    }

    pub fn titled(mut self, title: &str) -> Self {
        self.annotations.insert(TITLE.into(), title.into());
        self
    }

    /// A registry keeps these apart from other content.
    pub fn is_manifest(&self) -> bool {
        [IMAGE_INDEX, IMAGE_MANIFEST].contains(&self.media_type.as_str())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageIndex {
    schema_version: u32,
    /// Some tools write an empty list as `null`.
    #[serde(deserialize_with = "null_as_empty")]
    pub manifests: Vec<Descriptor>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

impl ImageIndex {
    pub fn new(manifests: Vec<Descriptor>) -> Self {
        let other_fields = Map::from_iter([("mediaType".into(), IMAGE_INDEX.into())]);
        Self { schema_version: SCHEMA_VERSION, manifests, other_fields }
    }
}

fn null_as_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Descriptor>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The type of its `config` says what kind of artifact it is, which registries of every age accept.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageManifest {
    schema_version: u32,
    #[serde(default)]
    media_type: String,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

impl ImageManifest {
    pub fn new(config: Descriptor, layers: Vec<Descriptor>) -> Self {
        Self { schema_version: SCHEMA_VERSION, media_type: IMAGE_MANIFEST.into(), config, layers }
    }

    pub fn layer(&self, media_type: &str) -> Result<&Descriptor> {
        let layer = self.layers.iter().find(|layer| layer.media_type == media_type);
        layer.ok_or_else(|| Error::invalid(format_args!("the artifact has no layer of the type {media_type}")))
    }
}

/// Our `linux-x86_64` in the words that OCI has from Go.
pub fn platform(ours: &str) -> Option<Value> {
    let (system, architecture) = ours.split_once('-')?;
    let system = if system == "macos" { "darwin" } else { system };
    let architecture = match architecture {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    Some(serde_json::json!({"architecture": architecture, "os": system}))
}
