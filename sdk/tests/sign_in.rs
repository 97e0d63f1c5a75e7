//! The shorthands for the `sign_in` services, on the test host.
#![forbid(unsafe_code)]

use brant_sdk::chat::Part;
use brant_sdk::provider::{ChatReply, ChatRequest, Login, Logout, Stream};
use brant_sdk::sign_in::{AccessToken, GetToken, LockCredentials, StoreCredential, UnlockCredentials};
use brant_sdk::testing::{HttpReply, TestHost};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result};

brant_sdk::export!(
    r#"{"name": "gateway", "providers": [{"id": "gateway", "signs_in": true}],
        "needs": {"services": ["http"], "hosts": ["a.example"]}}"#,
    provider: Gateway,
);

struct Gateway;

impl Provider for Gateway {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn chat(&self, call: &Call, _: ChatRequest, _: &mut Stream<'_>) -> Result<ChatReply> {
        let send =
            |token: &str| call.get("https://a.example").bearer(token).send()?.success().map(|_| Part::text(token));
        Ok(ChatReply { parts: vec![call.with_token(send)?], ..ChatReply::default() })
    }

    fn login(&self, call: &Call, _: Login) -> Result<()> {
        call.with_credentials_locked(|| {
            let old = call.credential("key")?.ok_or_else(|| Error::not_found("no key"))?;
            call.store_credential("key", Some(&format!("after {old}")))
        })
    }
}

#[test]
fn a_refused_token_is_renewed_and_sent_again_only_if_it_has_changed() -> Result<()> {
    let refusing_once = || TestHost::new(PLUGIN).reply(HttpReply::new(401, "no")).reply(HttpReply::new(200, ""));
    assert_eq!(refusing_once().open()?.chat("Hi")?.parts, [Part::text("renewed-test-token")]);

    let unchanged = refusing_once().service(|_: GetToken| Ok(AccessToken { token: "same".into() })).open()?;
    let signed_out = refusing_once().signed_out().open()?;
    for (gateway, requests) in [(unchanged, 1), (signed_out, 0)] {
        assert_eq!(gateway.chat("Hi").unwrap_err().kind, ErrorKind::Auth);
        assert_eq!(gateway.requests().len(), requests);
    }
    Ok(())
}

#[test]
fn the_lock_is_let_go_whether_or_not_the_work_succeeds() -> Result<()> {
    let with_key = TestHost::new(PLUGIN).credential("key", "first").open()?;
    with_key.call(&Login::default())?;
    assert_eq!(with_key.asked::<StoreCredential>()[0].value.as_deref(), Some("after first"));
    with_key.call(&Logout {})?;

    let without = TestHost::new(PLUGIN).open()?;
    assert_eq!(without.call(&Login::default()).unwrap_err().kind, ErrorKind::NotFound);
    for gateway in [with_key, without] {
        assert_eq!([gateway.asked::<LockCredentials>().len(), gateway.asked::<UnlockCredentials>().len()], [1, 1]);
    }
    Ok(())
}
