//! What is known of a model with no list to ask, and what is said of one that the server lacks.

use std::process::Command;

use serde_json::json;

use super::vendor::Vendor;
use super::wires::CONVERSE;
use crate::support::model::{error, reply, text};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains};

const SNAPSHOT: &str = include_str!("../../../host/providers/data/models.tsv");

/// A row's window, and its prices for a million tokens in and out.
fn listed(provider: &str, model: &str) -> (u64, f64, f64) {
    let row = SNAPSHOT.lines().find(|line| line.starts_with(&format!("{provider}\t{model}\t"))).unwrap();
    let columns: Vec<_> = row.split('\t').collect();
    (columns[2].parse().unwrap(), columns[4].parse().unwrap(), columns[5].parse().unwrap())
}

#[test]
fn a_budget_is_kept_offline_under_any_spelling_of_a_known_model() {
    for (name, provider, row) in [
        ("GPT-4o", "openai", "gpt-4o"),
        ("anthropic/claude-sonnet-4.6", "anthropic", "claude-sonnet-4-6"),
        ("eu.anthropic.claude-opus-4-6-v1", "anthropic", "claude-opus-4-6"),
    ] {
        let model = Model::script([text("ok")]);
        let result = Home::new().run(&model, &["--model", name, "--max-cost", "9", "--output-format", "json"]).ok();
        let (_, input, output) = listed(provider, row);
        let cost = result.json()["metadata"]["cost_usd"].as_f64().unwrap();
        assert!((cost - (100.0 * input + 10.0 * output) / 1e6).abs() < 1e-12, "{name}: {cost}");
    }
}

#[test]
fn an_open_model_on_an_unknown_server_has_no_price() {
    let model = Model::script([]);
    for name in ["gemma-3-27b-it", "gpt-oss-120b", "deepseek-r1", "chat"] {
        Home::new().run(&model, &["--model", name, "--max-cost", "9"]).fails(1, "has no known price");
    }
}

#[test]
fn a_list_that_the_user_names_beats_the_snapshot() {
    let list = json!({"data": [{"id": "openai/gpt-4o", "pricing": {"prompt": "0.01", "completion": "0.1"}}]});
    let prices = Server::start(move |_| Response::json(200, list.clone()));
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    let run = home.run(&model, &["--model", "gpt-4o", "--max-cost", "9", "--output-format", "json"]);
    assert_eq!(run.env("BRANT_PRICE_CATALOGUE", prices.url()).ok().json()["metadata"]["cost_usd"], 2.0);
}

#[test]
fn a_server_that_reports_no_window_gets_the_snapshots() {
    let (home, vendor) = (Home::new(), Vendor::script(&CONVERSE, []));
    for name in ["us.anthropic.claude-opus-4-6-v1", "us.amazon.nova-pro-v1:0"] {
        let run = home.brant(&["run", "-t", "/status", "--provider", "aws_bedrock", "--model", name]);
        let status = run.env(CONVERSE.host, vendor.url()).with(CONVERSE.env).ok().stdout;
        assert_contains(&status, &format!("of {} tokens (from the model catalogue)", listed("aws_bedrock", name).0));
    }
}

#[test]
fn a_model_that_is_not_found_is_answered_with_the_servers_names() {
    let others = (1..=9).map(|number| format!("other-{number}"));
    let names: Vec<_> = others.chain(["kimi-k3".into()]).map(|id| json!({"id": id})).collect();
    for (status, words) in [(404, "Not found"), (400, "The model `kimi-k2.5` has been decommissioned")] {
        let model = Model::listing(json!(names), move |_, _| error(status, words));
        let output = Home::new().run(&model, &["--model", "kimi-k2.5"]).fails(1, "the server lists kimi-k3, other-");
        assert_contains(&output.stderr, "and 2 more; choose one with --model");
        let listed = Home::new().run(&model, &["--model", "kimi-k3"]).fails(1, words);
        assert!(!listed.stderr.contains("the server lists"), "{}", listed.stderr);
    }
}

#[test]
fn no_default_model_is_retired() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/model_facts.py");
    let check = |day: &[&str]| Command::new("python3").args([script, "check"]).args(day).output().unwrap();
    let now = check(&[]);
    assert!(now.status.success(), "{}", String::from_utf8_lossy(&now.stderr));
    let later = check(&["2099-01-01"]);
    assert!(!later.status.success());
    assert_contains(&String::from_utf8_lossy(&later.stderr), "retires on");
}

#[test]
fn a_long_prompt_is_charged_at_its_own_rates() {
    let row = SNAPSHOT.lines().find(|line| line.starts_with("google\t") && line.contains("\t200000,")).unwrap();
    let columns: Vec<_> = row.split('\t').collect();
    let long: Vec<f64> = columns[11].split(',').take(3).map(|number| number.parse().unwrap()).collect();
    let model = Model::script([reply([json!({"content": "ok"})], "stop", 200_001)]);
    let result = Home::new().run(&model, &["--model", columns[1], "--output-format", "json"]).ok().json();
    let cost = result["metadata"]["cost_usd"].as_f64().unwrap();
    assert!((cost - (200_001.0 * long[1] + 10.0 * long[2]) / 1e6).abs() < 1e-9, "{cost}");
}
