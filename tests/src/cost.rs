//! Prices, the budget, and fallback models.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::model::{delta, error, shell, text};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, Model, assert_contains};

fn catalogue() -> (Server, Arc<AtomicUsize>) {
    let fetches = Arc::new(AtomicUsize::new(0));
    let count = fetches.clone();
    let server = Server::start(move |_| {
        count.fetch_add(1, Ordering::SeqCst);
        let pricing = json!({"prompt": "0.001", "completion": "0.01", "input_cache_read": "0.0001"});
        let router = json!({"id": "any/router", "pricing": {"prompt": "-1", "completion": "-1"}});
        let model = json!({"id": "vendor/test-model", "context_length": 64000, "pricing": pricing});
        Response::json(200, json!({"data": [model, router, {"id": "bare", "context_length": null}]}))
    });
    (server, fetches)
}

#[test]
fn a_run_stops_at_its_budget_and_later_runs_use_the_cached_prices() {
    let (home, (prices, fetches)) = (Home::new(), catalogue());
    let usage =
        json!({"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 900}});
    let cached = Response::events([
        delta(json!({"content": "ok"})),
        json!({"choices": [{"finish_reason": "stop"}], "usage": usage}),
    ]);
    let model = Model::script([shell("true"), shell("true"), shell("true"), cached]);
    let run = |args: &[&str]| home.run(&model, args).env("BRANT_PRICE_CATALOGUE", prices.url());

    // Each of these replies costs 100 * 0.001 + 10 * 0.01.
    let stopped = run(&["--max-cost", "0.5", "--stats"]).fails(3, "reached the budget");
    assert_contains(&stopped.stderr, "an estimated $0.6000");
    let cost = run(&["--output-format", "json"]).ok().json()["metadata"]["cost_usd"].as_f64().unwrap();
    assert!((cost - (100.0 * 0.001 + 900.0 * 0.0001 + 10.0 * 0.01)).abs() < 1e-9, "{cost}");
    let status = home.brant(&["run", "-t", "/status"]).model(&model).ok().stdout;
    assert_contains(&status, "of 64000 tokens (from the model catalogue)");
    assert_eq!(fetches.load(Ordering::SeqCst), 1);
}

#[test]
fn a_budget_that_cannot_be_kept_is_refused() {
    let (home, (prices, _)) = (Home::new(), catalogue());
    let silent = Response::events([json!({"choices": [{"delta": {"content": "ok"}, "finish_reason": "stop"}]})]);
    let model = Model::script([silent]);
    let run = |name| home.run(&model, &["--max-cost", "1", "--model", name]);
    run("test-model").fails(1, "`test-model` has no known price");
    for name in ["router", "bare", "unlisted"] {
        run(name).env("BRANT_PRICE_CATALOGUE", prices.url()).fails(1, "has no known price");
    }
    assert_eq!(model.requests().len(), 0);
    run("test-model").fails(1, "does not report its usage");
}

#[test]
fn a_provider_file_gives_its_own_price() {
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    let models = json!([{"name": "m", "input_token_cost": 0.5, "output_token_cost": "1"}]);
    let file =
        json!({"name": "mine", "engine": "openai", "base_url": model.url(), "requires_auth": false, "models": models});
    home.write(".config/brant/custom_providers/mine.json", file.to_string());
    let args = ["--provider", "mine", "--model", "m", "--max-cost", "100", "--output-format", "json"];
    assert_eq!(home.run(&model, &args).ok().json()["metadata"]["cost_usd"], 60.0);
}

#[test]
fn a_catalogue_that_hangs_delays_nothing() {
    let stuck = Server::start(|_| Response::new(200, "{").then(Piece::Repeat(b" ".into())));
    let (home, model) = (Home::new(), Model::script([shell("true"), text("ok")]));
    let result = home.run(&model, &["--output-format", "json"]).env("BRANT_PRICE_CATALOGUE", stuck.url()).ok().json();
    assert_eq!(result["metadata"].get("cost_usd"), None);
}

#[test]
fn a_fallback_takes_over_from_a_model_that_stays_down() {
    let model = Model::new(|_, request| match request.json()["model"].as_str().unwrap() {
        "test-model" => error(503, "down"),
        "vendor/spare" if request.tool_results().is_empty() => shell("true"),
        "vendor/spare" => text("From the spare."),
        _ => error(400, "no such model"),
    });
    let home = Home::new();
    let run =
        |args: &[&str]| home.run(&model, args).env("BRANT_FALLBACK_MODELS", r#"["nobody/x", "openai/vendor/spare"]"#);
    let output = run(&[]).env("BRANT_MAX_RETRIES", "1").ok();
    assert_eq!(output.stdout, "From the spare.\n");
    assert_contains(&output.stderr, "the fallback `nobody/x` cannot be used");
    assert_contains(&output.stderr, "going on with openai vendor/spare");
    let asked: Vec<_> = model.requests().iter().map(|request| request.json()["model"].clone()).collect();
    assert_eq!(asked, ["test-model", "test-model", "vendor/spare", "vendor/spare"]);
    run(&["--model", "misspelt"]).fails(1, "no such model");
}

#[test]
fn a_summary_that_spends_the_budget_is_a_limit_too() {
    let (home, (prices, _)) = (Home::new(), catalogue());
    let model = Model::script([shell("true"), error(400, "context length exceeded"), text("NOTES")]);
    let run = home.run(&model, &["--max-cost", "0.3"]).env("BRANT_PRICE_CATALOGUE", prices.url());
    run.fails(3, "reached the budget");
    assert_eq!(model.requests().len(), 3);
}
