//! The sandbox's own limits.

use super::*;
use crate::limits::limit;

fn capped_user() -> User {
    User { home: Home::new().capped(), id: None }
}

#[test]
fn a_submodule_is_looked_for_only_so_deep() {
    let (user, depth) = (capped_user(), limit("live_layers::MAX_DEPTH"));
    let deepest = format!(".git/modules{}", "/a".repeat(depth));
    let too_deep = format!(".git/modules{}", "/b".repeat(depth + 1));
    user.outside(&format!("git init -q; git init -q --bare {deepest}; git init -q --bare {too_deep}"));
    user.check(&[write(&format!("{deepest}/config"))], &[write(&format!("{too_deep}/config"))], |run| run);
}

#[test]
fn the_proxy_refuses_a_long_head() {
    let host = hosts::echo_at("127.0.0.2");
    let fetch = |bytes: usize| sh(format!("curl -sS -H 'A: {}' http://{host}", "a".repeat(bytes)));
    let steps = [fetch(1), fetch(limit("proxy::MAX_HEAD_BYTES"))];
    let results = capped_user().results(&steps, |run| run.env("BRANT_SANDBOX_HOSTS", &host));
    assert_eq!(results[0], "GET / ");
    assert_contains(&results[1], "expected CONNECT");
}
