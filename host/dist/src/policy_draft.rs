//! Checking, signing and publishing a brand's live policy.

use std::path::{Path, PathBuf};

use brant_base::artifact::{PublicKey, SigningKey};
use brant_base::files;
use brant_config::brand::{Brand, LiveSource};
use brant_config::live_policy::{Document, MAX_BYTES, Signed};
use brant_config::policy::{Policy, Rules};
use brant_config::settings::Defaults;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;

/// A policy that has been read and checked.
pub struct PolicyDraft<'a> {
    brand: &'a Brand,
    source: &'a LiveSource,
    file: PathBuf,
    text: String,
    document: Document,
}

pub struct PublishedPolicy {
    pub file: PathBuf,
    pub url: String,
    pub serial: u64,
    pub expires_at: Option<Timestamp>,
}

impl<'a> PolicyDraft<'a> {
    pub fn read(brand: &'a Brand, file: &Path) -> Result<Self> {
        let Some(source) = &brand.live_policy else {
            return Err(Error::invalid("it names no live policy; add `live_policy` with its `url` and `keys`"))
                .context(brand.file().display());
        };
        let text = files::read_text(file)?;
        // A file that was saved empty by mistake would lift every rule.
        let Some(document) = files::parse_yaml(&text, file)? else {
            return Err(Error::invalid("it is empty; to lift every rule, write `rules: {}`")).context(file.display());
        };
        let draft = Self { brand, source, file: file.into(), text, document };
        draft.check().context(file.display())?;
        Ok(draft)
    }

    /// Finds what would stop everyone's work, or bind nobody.
    fn check(&self) -> Result<()> {
        let Self { brand, document, .. } = self;
        if document.grace <= document.refresh || document.expires <= document.refresh {
            return Err(Error::invalid("`grace` and `expires` must be longer than `refresh`"));
        }
        if let Some(objection) = document.objection_to(&brand.version.parse().map_err(Error::invalid)?) {
            return Err(Error::invalid(format_args!(
                "{}, the brand's own version, {objection}; release a later one first",
                brand.version
            )));
        }
        if brand.sign_in.is_none() && document.cases.iter().any(|case| case.goes_by_group()) {
            return Err(Error::invalid("a case goes by groups, which are known only to a brand with `sign_in`"));
        }
        for rules in self.all_rules() {
            for path in rules.publishers.iter().flatten().chain(&rules.plugin_lock) {
                if !self.is_shipped(path) {
                    let path = path.display();
                    return Err(Error::invalid(format_args!("the brand does not ship {path}; list it in its `files`")));
                }
            }
        }
        Ok(())
    }

    fn is_shipped(&self, path: &Path) -> bool {
        let own = &self.brand.policy;
        let mut named = own.publishers.iter().flatten().chain(&own.plugin_lock).chain(&self.source.keys);
        let is_among_files = self.brand.shipped_path(&format!("./{}", path.display())).is_some();
        (is_among_files || named.any(|shipped| shipped == path))
            && self.brand.file().with_file_name("").join(path).is_file()
    }

    /// Each of the brand's defaults that it forbids, as those users cannot start until they choose another.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let defaults = Defaults::of(self.brand)?;
        let mut warnings = Vec::new();
        for (number, rules) in self.all_rules().enumerate() {
            let place = if number == 0 { "`rules`".into() } else { format!("case {number}") };
            let policy = Policy::of_rules(self.brand, place, rules.clone());
            let mut checks = Vec::from_iter(defaults.mode.map(|mode| policy.check_mode(mode)));
            if let Some(provider) = &defaults.provider {
                checks.push(policy.check_provider(provider));
                checks.extend(defaults.model.iter().map(|model| policy.check_model(provider, model)));
            }
            let refusals = checks.into_iter().filter_map(Result::err);
            warnings.extend(refusals.map(|refusal| format!("with the brand's defaults, users will read: {refusal}")));
        }
        Ok(warnings)
    }

    /// Writes it into `folder`, under the name that its address ends in.
    pub fn publish(&self, key: &SigningKey, folder: &Path) -> Result<PublishedPolicy> {
        let Self { brand, source, .. } = self;
        let dir = brand.file().with_file_name("");
        let keys: Vec<_> = source.keys.iter().map(|file| PublicKey::read(&dir.join(file))).collect::<Result<_>>()?;
        let signer = key.public()?;
        if !keys.contains(&signer) {
            let problem = format!("the signing key {} is not among them; give another --key", signer.id());
            return Err(brand.fault(&["live_policy", "keys"], problem));
        }
        let file = folder.join(source.file_name());
        // The time serves as the serial, so that it rises from any machine, and with nothing kept between runs.
        let mut serial = Timestamp::now().as_second().unsigned_abs();
        if let Ok(earlier) = files::read_text(&file).and_then(|text| Signed::open(&text, &brand.name, &keys)) {
            serial = serial.max(earlier.serial + 1);
        }
        let text = Signed::write(&self.text, &brand.name, serial, key).context(self.file.display())?;
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::invalid("signed, the policy is over 1 MB, which no copy would fetch; shorten it"));
        }
        let signed = Signed::open(&text, &brand.name, &keys)?;
        files::write_atomic(&file, text)?;
        Ok(PublishedPolicy { file, url: source.url.clone(), serial, expires_at: signed.expires_at() })
    }

    /// Those for everyone, and then each case's.
    fn all_rules(&self) -> impl Iterator<Item = &Rules> {
        [&self.document.rules].into_iter().chain(self.document.cases.iter().map(|case| &case.rules))
    }
}
