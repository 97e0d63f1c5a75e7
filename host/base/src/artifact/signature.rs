//! Keys and signatures in minisign's formats.

use std::io::Cursor;
use std::path::Path;

use aws_lc_rs::signature::Ed25519KeyPair;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_sdk::{Context, Error, Result};
use minisign::{KeyPair, SecretKey, SignatureBox};
use serde::{Deserialize, Serialize};

use crate::files;

/// A signature names its key only by id. Ours also carry the key, in this field of the trusted comment, so that a
/// damaged file is caught by someone who has never heard of its publisher.
const KEY_FIELD: &str = "key:";
/// Where a secret key holds its Ed25519 seed and public key, after its algorithms, salt, limits and id.
const KEY_PAIR: std::ops::Range<usize> = 62..126;
/// The algorithm that signs a file's BLAKE2b-512 hash.
const PREHASHED: &[u8] = b"ED";

/// A minisign public key. It is stored as its line of base64.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(String);

impl PublicKey {
    /// From a `.pub` file's text, or from its second line alone.
    pub fn parse(text: &str) -> Result<Self> {
        let key = Self(key_line(text).into());
        key.decode().map(|_| key)
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?).context(path.display())
    }

    /// The id as minisign prints it. Anyone can make a key with a given id, so compare keys and not ids.
    pub fn id(&self) -> String {
        self.decode().map(|key| id(key.keynum())).unwrap_or_default()
    }

    /// The text of a `.pub` file.
    pub fn file_text(&self) -> String {
        format!("untrusted comment: minisign public key {}\n{}\n", self.id(), self.0)
    }

    fn decode(&self) -> Result<minisign::PublicKey> {
        let key = minisign::PublicKey::from_base64(&self.0).ok();
        key.ok_or_else(|| Error::invalid("not a minisign public key; give the publisher's .pub file"))
    }
}

/// Its line of base64.
impl std::fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A minisign secret key, unlocked.
pub struct SigningKey(SecretKey);

impl SigningKey {
    /// A new key: the text of its secret file, and its public half.
    pub fn generate(password: Option<String>) -> Result<(String, PublicKey)> {
        let pair = match password {
            Some(password) => KeyPair::generate_encrypted_keypair(Some(password)),
            None => KeyPair::generate_unencrypted_keypair(),
        };
        let KeyPair { pk, sk } = pair.context("cannot make a key")?;
        let secret = sk.to_box(Some("minisign secret key")).context("cannot make a key")?;
        Ok((secret.into_string(), PublicKey(pk.to_base64())))
    }

    /// Reads a secret key, and calls `password` if it has one.
    pub fn read(path: &Path, password: impl FnOnce() -> Result<String>) -> Result<Self> {
        let text = files::read_text(path)?;
        // Not `from_unencrypted_box`, which wants a checksum that `minisign -G -W` leaves out.
        let key = STANDARD.decode(key_line(&text)).ok().and_then(|bytes| SecretKey::from_bytes(&bytes).ok());
        let key = key.ok_or_else(|| Error::invalid("not a minisign secret key")).context(path.display())?;
        if key.is_encrypted() {
            SecretKey::from_box(text.into(), Some(password()?)).map(Self).context(path.display())
        } else {
            Ok(Self(key))
        }
    }

    pub fn public(&self) -> Result<PublicKey> {
        Ok(PublicKey(minisign::PublicKey::from_secret_key(&self.0).context("the key is damaged")?.to_base64()))
    }

    /// The text of a `.minisig` file for `bytes`. `title` is one line that says what they are.
    ///
    /// Not `minisign::sign`, which mixes in random bytes: a release must come out the same each time.
    pub fn sign(&self, bytes: &[u8], title: &str) -> Result<String> {
        let comment = format!("{title}\t{KEY_FIELD}{}", self.public()?.0);
        let secret = self.0.to_bytes();
        let (seed, public) = secret[KEY_PAIR].split_at(32);
        let pair = Ed25519KeyPair::from_seed_and_public_key(seed, public).context("the key is damaged")?;
        let of_file = pair.sign(blake2b_simd::blake2b(bytes).as_bytes());
        let of_comment = STANDARD.encode(pair.sign(&[of_file.as_ref(), comment.as_bytes()].concat()));
        let of_file = STANDARD.encode([PREHASHED, self.0.keynum(), of_file.as_ref()].concat());
        Ok(format!("untrusted comment: {title}\n{of_file}\ntrusted comment: {comment}\n{of_comment}\n"))
    }
}

/// The key that made `signature` for `bytes`: one of `known`, or the one that the signature carries.
pub fn verify(bytes: &[u8], signature: &str, known: &[PublicKey]) -> Result<PublicKey> {
    let signature = SignatureBox::from_string(signature.trim())
        .map_err(|_| Error::invalid("the .minisig file beside it is not a minisign signature; fetch it again"))?;
    let id = id(signature.keynum());
    let comment = signature.trusted_comment().unwrap_or_default();
    let carried = comment.split('\t').find_map(|field| PublicKey::parse(field.strip_prefix(KEY_FIELD)?).ok());
    let key = known.iter().chain(&carried).find(|key| key.id() == id).ok_or_else(|| {
        Error::not_found(format_args!("signed by the unknown key {id}; give its publisher's .pub file with --key"))
    })?;
    if !signature.is_prehashed() {
        return Err(Error::invalid("the signature is in minisign's legacy format; sign the file again without -l"));
    }
    let quiet = true;
    let print_the_file = false;
    let allow_legacy = false;
    match minisign::verify(&key.decode()?, &signature, Cursor::new(bytes), quiet, print_the_file, allow_legacy) {
        Ok(()) => Ok(key.clone()),
        Err(_) => Err(Error::denied(
            "the signature does not match, so the file has been changed since it was signed; \
             fetch it again, or sign it again if it is yours",
        )),
    }
}

fn key_line(text: &str) -> &str {
    let mut lines = text.lines().map(str::trim);
    lines.find(|line| !line.is_empty() && !line.starts_with("untrusted comment:")).unwrap_or_default()
}

fn id(number: &[u8]) -> String {
    number.iter().rev().map(|byte| format!("{byte:02X}")).collect()
}
