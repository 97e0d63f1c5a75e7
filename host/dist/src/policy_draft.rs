//! Checking, signing and publishing a brand's live policy.

use std::path::{Path, PathBuf};

use brant_base::artifact::{PublicKey, SigningKey};
use brant_base::files;
use brant_config::brand::{Brand, LiveSource};
use brant_config::live_policy::{Document, MAX_BYTES, Signed};
use brant_config::policy::{Policy, Rules};
use brant_config::settings::Defaults;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use serde_json::Value;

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
        // A file that was saved empty or cut short by mistake would lift every rule.
        let document: Option<Document> = files::parse_yaml(&text, file)?;
        let has_bare_rules = files::parse_yaml::<Value>(&text, file)?.get("rules").is_some_and(Value::is_null);
        let Some(document) = document.filter(|_| !has_bare_rules) else {
            return Err(Error::invalid("it is empty, or its `rules` are; to lift every rule, write `rules: {}`"))
                .context(file.display());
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
        let lacks_audit = brand.plugins.as_ref().is_some_and(|plugins| !plugins.iter().any(|name| name == "audit"));
        for rules in self.all_rules() {
            if rules.audit.is_some() && lacks_audit {
                return Err(Error::invalid("`audit` would stop all work; first release the brand with that plugin"));
            }
            let ca_file = rules.audit.iter().flat_map(|audit| &audit.ca_file);
            for path in rules.publishers.iter().flatten().chain(&rules.plugin_lock).chain(ca_file) {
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

    /// Each of the brand's defaults that it forbids, as those users cannot start until they choose another, and each
    /// lock on a name that neither the program nor one of `manifests` reads.
    pub fn warnings(&self, manifests: &[&Manifest]) -> Result<Vec<String>> {
        let defaults = Defaults::of(self.brand)?;
        let gateway = self.brand.gateway_definition().transpose()?.map(|(definition, _)| definition);
        let gateway = gateway.filter(|_| defaults.provider == self.brand.gateway_id());
        let model = defaults.model.or_else(|| Some(gateway?.models.first()?.name.clone()));
        let mut warnings = Vec::new();
        for (number, rules) in self.all_rules().enumerate() {
            let place = if number == 0 { "`rules`".into() } else { format!("case {number}") };
            let policy = Policy::of_rules(self.brand, place.clone(), rules.clone());
            for (name, _) in policy.idle_locks(manifests) {
                warnings
                    .push(format!("{place}: locked: `{name}` is no setting that is known here; check its spelling"));
            }
            let Some(provider) = &defaults.provider else { continue };
            let model_check = model.as_ref().map_or(Ok(()), |model| policy.check_model(provider, model));
            if let Err(refusal) = policy.check_provider(provider).and(model_check) {
                warnings.push(format!("with the brand's defaults, users will read: {refusal}"));
            }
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
