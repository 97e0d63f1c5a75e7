//! Every limit has its test.

use super::constants::{LIMITS, Limit, sources_in};

/// The starts of the names of limits that no test goes past under a cap, each with the reason.
const UNCLAIMED: [(&str, &str); 4] = [
    ("plugins::commands::fleet::plan::MAX_VALUES", "the plugin's own `tests/fleet/input.rs` goes past it, with no cap"),
    ("plugins::commands::fleet::", "the plugin is built in another workspace, which these tests cannot load"),
    ("plugins::commands::web::", "it is the page's own code, which runs in the user's browser"),
    ("plugins::extensions::computercontroller::browser::page::", "it is a script of the page, so it needs Chromium"),
];

/// Whether one of `tests` has the end of the limit's name as a string.
fn is_claimed(limit: &Limit, tests: &[String]) -> bool {
    let name = format!("::{}", limit.name());
    let ends = name.rmatch_indices("::").skip(1).map(|(at, _)| format!("\"{}\"", &name[at + 2..]));
    ends.into_iter().any(|end| tests.iter().any(|test| test.contains(&end)))
}

#[test]
fn every_limit_is_claimed_by_a_test() {
    let others = sources_in("tests/src").into_iter().filter(|(path, _)| !path.ends_with("limits/claims.rs"));
    let tests: Vec<_> = others.map(|(_, text)| text).collect();
    let is_excused = |limit: &Limit| UNCLAIMED.iter().any(|(start, _)| limit.name().starts_with(start));
    let wrong = LIMITS.iter().filter(|limit| is_claimed(limit, &tests) == is_excused(limit));
    assert_eq!(Vec::from_iter(wrong.map(Limit::name)), [""; 0], "each needs either a test or a place in `UNCLAIMED`");
}
