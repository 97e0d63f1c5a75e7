//! A live policy as it is published: one file that holds its own signature, so that a server never has half of a change.

use brant_base::artifact::{self, PublicKey, SigningKey};
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::document::Document;

/// `signature` is minisign's, of the bytes of `contents`, which are [`Contents`] as JSON.
#[derive(Deserialize, Serialize)]
struct Envelope {
    contents: String,
    signature: String,
}

#[derive(Deserialize, Serialize)]
struct Contents {
    /// The brand that it is for. No other file that the same key signs has this field.
    policy_of: String,
    serial: u64,
    signed_at: Timestamp,
    /// Only the keys that its author wrote, so that a version which lacks the others can read it.
    policy: Value,
}

/// A policy whose signature has been checked.
#[derive(Debug)]
pub struct Signed {
    pub serial: u64,
    pub signed_at: Timestamp,
    /// An error if it is written for a later version. It is the latest policy all the same, so no earlier one holds.
    pub document: Result<Document>,
}

impl Signed {
    /// The text of the file to publish, for the policy that is `written` in YAML. Its comments stay behind.
    pub fn write(written: &str, brand: &str, serial: u64, key: &SigningKey) -> Result<String> {
        let policy: Value = serde_yaml::from_str(written).map_err(Error::invalid)?;
        Document::deserialize(&policy).map_err(|error| Error::invalid(format_args!("{error}; put it in quotes")))?;
        let contents = Contents { policy_of: brand.into(), serial, signed_at: Timestamp::now(), policy };
        let contents = serde_json::to_string(&contents)?;
        let signature = key.sign(contents.as_bytes(), &format!("policy {serial} of {brand}"))?;
        Ok(serde_json::to_string_pretty(&Envelope { contents, signature })? + "\n")
    }

    /// Fails unless one of `keys` has signed this very policy, for `brand`.
    pub fn open(text: &str, brand: &str, keys: &[PublicKey]) -> Result<Self> {
        let not_a_policy = |_| Error::invalid("it is not a signed policy");
        let Envelope { contents, signature } = serde_json::from_str(text).map_err(not_a_policy)?;
        if !artifact::verify(contents.as_bytes(), &signature, keys).is_ok_and(|signer| keys.contains(&signer)) {
            return Err(Error::denied("it has been changed since it was signed, or another key has signed it"));
        }
        let Contents { policy_of, serial, signed_at, policy } =
            serde_json::from_str(&contents).map_err(not_a_policy)?;
        if policy_of != brand {
            return Err(Error::denied(format_args!("it is the policy of {policy_of:?}")));
        }
        let document = Document::deserialize(policy).context("it is written for a later version");
        Ok(Self { serial, signed_at, document })
    }

    /// None for one that cannot be understood.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.signed_at.checked_add(self.document.as_ref().ok()?.expires.0).ok()
    }
}
