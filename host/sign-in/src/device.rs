//! The device flow (RFC 8628): the user enters a code anywhere, while we ask whether they have.

use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::prompt::{self, Shown};
use crate::server::{Answer, Server, seconds};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const USUAL_INTERVAL: u64 = 5;
/// What each `slow_down` adds to the interval.
const SLOWER: Duration = Duration::from_secs(5);

/// Gives the server's grant. `show` takes an address and a code.
pub fn sign_in(server: &Server<'_>, show: impl Fn(&str, &str) -> Result<Shown>, cancel: &Cancel) -> Result<Value> {
    let Some(endpoint) = &server.metadata.device_authorization_endpoint else {
        return Err(Error::invalid("the server offers no device codes; use the flow `browser`, or give `device_url`"));
    };
    let offer = server.post(endpoint, server.opening_fields(&[]), cancel)?.granted()?;
    // The last is Google's spelling.
    let url =
        ["verification_uri_complete", "verification_uri", "verification_url"].iter().find_map(|it| offer[it].as_str());
    let (Some(url), Some(code), Some(device_code)) = (url, offer["user_code"].as_str(), offer["device_code"].as_str())
    else {
        return Err(Error::other("the server's answer lacks `verification_uri`, `user_code` or `device_code`"));
    };
    let _shown = show(url, code)?;

    let time = prompt::time_for_user(seconds(&offer["expires_in"]));
    let deadline = Instant::now() + time;
    let mut interval = Duration::from_secs(seconds(&offer["interval"]).unwrap_or(USUAL_INTERVAL).max(1)).min(time);
    let mut server_fault = None;
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        cancel.sleep(interval.min(left))?;
        if left <= interval {
            return Err(server_fault.unwrap_or_else(|| prompt::too_late(time)));
        }
        let form = vec![("grant_type", GRANT.into()), ("device_code", device_code.into())];
        match server.ask_for_tokens(form, cancel) {
            Ok(Answer::Refused { code, .. }) if code == "authorization_pending" => server_fault = None,
            Ok(Answer::Refused { code, .. }) if code == "slow_down" => interval += SLOWER,
            Err(error) if error.kind == ErrorKind::Transient => {
                interval *= 2;
                server_fault = Some(error);
            }
            answer => return answer?.granted(),
        }
    }
}
