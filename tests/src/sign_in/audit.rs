//! Sign-ins in the audit trail.

use serde_json::json;

use super::issuer::{Issuer, access_token};
use super::{ask, home_for};
use crate::audit::{Collector, columns};

#[test]
fn signing_in_and_out_is_recorded_without_a_token() {
    let (issuer, collector) = (Issuer::start(), Collector::start());
    let home = home_for(&issuer, json!({}));
    issuer.approve();
    for run in [home.brant(&["login"]), ask(&home), home.brant(&["logout"])] {
        run.env("BRANT_AUDIT_ENDPOINT", collector.url()).ok();
    }
    let records = collector.records();
    for event in ["sign_in", "sign_out"] {
        assert_eq!(columns(&records, event, &["gen_ai.provider.name"]), ["acme"]);
    }
    assert!(!json!(records).to_string().contains(&access_token(1)));
}
