//! Which audit trail is kept: the one that the policies demand, or else the one that the user asks for.

use brant_base::http::Roots;
use brant_sdk::audit::{Collector, Setup};
use brant_sdk::{Context, Error, Result};
use reqwest::Url;

use crate::policy::{Audit, Part, Policy};
use crate::policy_rules::AuditEndpoint;
use crate::settings::Settings;

pub const SETTING: &str = "AUDIT_ENDPOINT";
const DEFAULT_SPOOL_MB: u64 = 64;

impl Policy {
    /// The first policy that demands a trail.
    pub fn audit_demander(&self) -> Option<&Part> {
        self.parts().iter().find(|part| part.rules.audit.is_some())
    }

    /// Who may vouch for the collectors. The first policy to name a host decides for it, as a variable can add the last.
    pub fn audit_roots(&self) -> Roots {
        let host_and_file = |part: &Part| {
            let audit = part.rules.audit.as_ref()?;
            let host = Url::parse(&audit.endpoint.0).ok()?.host_str()?.to_owned();
            Some((host, audit.ca_file.as_ref().map(|file| part.file.with_file_name("").join(file))))
        };
        match self.audit_demander() {
            Some(_) => Roots::Fixed(self.parts().iter().filter_map(host_and_file).collect()),
            None => Roots::OfUser,
        }
    }

    /// None if no trail is kept. Every policy's collector gets every record, so a further policy can only add one.
    pub fn audit_setup(&self, settings: &Settings) -> Result<Option<Setup>> {
        let mut audits: Vec<Audit> = self.parts().iter().filter_map(|part| part.rules.audit.clone()).collect();
        let is_required = !audits.is_empty();
        if !is_required {
            let Some(address) = settings.text(SETTING) else { return Ok(None) };
            let endpoint = AuditEndpoint::try_from(address).map_err(Error::invalid).context("audit_endpoint")?;
            audits.push(Audit {
                endpoint,
                ca_file: None,
                contents: false,
                headers: Default::default(),
                spool_mb: None,
            });
        }
        let megabytes = |audit: &Audit| audit.spool_mb.map_or(DEFAULT_SPOOL_MB, |size| size.get().into());
        let max_bytes = audits.iter().map(megabytes).max().unwrap_or(DEFAULT_SPOOL_MB) << 20;

        let mut collectors = Vec::<Collector>::new();
        for Audit { endpoint, contents, headers, .. } in audits {
            match collectors.iter_mut().find(|known| known.endpoint == endpoint.0 && known.headers == headers) {
                Some(known) => known.contents |= contents,
                None => collectors.push(Collector { endpoint: endpoint.0, headers, contents }),
            }
        }
        Ok(Some(Setup { collectors, max_bytes, is_required }))
    }
}
