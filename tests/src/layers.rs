//! `scripts/layers.py`, which CI runs on the host.

use std::process::Command;

use crate::support::plugins::repository;
use crate::support::{Home, assert_contains};

/// What it says of a crate with these files; empty if it passes.
fn check(files: &[(&str, &str)]) -> String {
    let home = Home::new();
    for (name, text) in files {
        home.write(&format!("src/{name}"), text);
    }
    let output =
        Command::new("python3").arg(repository().join("scripts/layers.py")).arg(home.path("src")).output().unwrap();
    let problems = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.success(), problems.is_empty());
    problems
}

#[test]
fn it_finds_a_cycle_however_it_is_written_and_a_crate_that_is_too_long() {
    let root = ("lib.rs", "mod a;\nmod b;\npub use a::A;");
    let uses_b = ("a.rs", "use crate::{b::{B, C}};");
    assert_eq!(check(&[root, uses_b, ("b.rs", "// crate::a\nconst S: &str = \"crate::a\";")]), "");
    for back in ["use crate::a::A;", "use crate::A;", "fn f() { super::a::g() }"] {
        assert_contains(&check(&[root, uses_b, ("b.rs", back)]), "b uses a");
    }
    assert_contains(&check(&[root, uses_b, ("b/mod.rs", "mod c;"), ("b/c.rs", "use crate::a;")]), "b uses a");
    let nested = [("lib.rs", ""), ("a/mod.rs", ""), ("a/x.rs", "use super::y::Y;"), ("a/y.rs", "use super::x::X;")];
    assert_contains(&check(&nested), "a::x uses a::y");
    assert_contains(&check(&[("lib.rs", &"\n".repeat(12_001))]), "12001 lines");
}
