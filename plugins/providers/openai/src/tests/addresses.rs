//! Where requests go, and how they sign in.

use brant_sdk::manifest::Manifest;
use brant_sdk::provider::{DescribeModel, ListModels};
use brant_sdk::testing::HttpReply;
use serde_json::{Value, json};

use super::{openai, provider, sent};

#[track_caller]
fn check(id: &str, keys: &[(&str, &str)], model: &str, url: &str) {
    assert_eq!(sent(provider(id, keys), json!({"model": model})).url, url);
}

#[test]
fn openai_takes_its_address_in_every_spelling() {
    let chat = "https://a.test/v1/chat/completions";
    for host in ["a.test", "https://a.test/", "a.test/v1", "https://a.test/v1/chat/completions"] {
        check("openai", &[("OPENAI_HOST", host)], "m", chat);
        check("openai", &[("OPENAI_BASE_URL", host)], "m", chat);
        check("openai", &[("OPENAI_HOST", host), ("OPENAI_BASE_PATH", "v1/chat/completions")], "m", chat);
    }
    check("openai", &[("OPENAI_BASE_URL", "a.test/llm?k=1")], "m", "https://a.test/llm/chat/completions?k=1");
    let path = |path| [("OPENAI_HOST", "a.test"), ("OPENAI_BASE_PATH", path)];
    check("openai", &path("/engines/v1/chat/completions"), "gpt-5", "https://a.test/engines/v1/chat/completions");
    check("openai", &path("v1/responses"), "m", "https://a.test/v1/responses");
    check("openai", &path("api/v2"), "m", "https://a.test/api/v2/chat/completions");
    check("openai", &path("invoke"), "m", "https://a.test/invoke");
    check("openai", &path("v1/chat/completions"), "gpt-5", "https://a.test/v1/responses");
    check("openai", &[("OPENAI_HOST", chat)], "gpt-5", chat);
}

#[test]
fn overrides_keep_the_vendors_path() {
    for host in ["a.test", "a.test/api", "a.test/api/v1", "a.test/api/v1/chat/completions"] {
        let keys = [("OPENROUTER_API_KEY", "key"), ("OPENROUTER_HOST", host)];
        check("openrouter", &keys, "openai/gpt-5", "https://a.test/api/v1/chat/completions");
    }
    check("lmstudio", &[], "m", "http://localhost:1234/v1/chat/completions");
    check("lmstudio", &[("LMSTUDIO_HOST", "10.0.0.2:1/v1")], "m", "http://10.0.0.2:1/v1/chat/completions");
}

#[test]
fn azure_and_databricks_have_paths_of_their_own() {
    let azure = |endpoint, more: &[(&str, &str)], model, path: &str| {
        let keys = [&[("AZURE_OPENAI_ENDPOINT", endpoint), ("AZURE_OPENAI_API_KEY", "key")], more].concat();
        check("azure_openai", &keys, model, &format!("https://a.test/openai/{path}"));
    };
    let (name, version) = (("AZURE_OPENAI_DEPLOYMENT_NAME", "d"), ("AZURE_OPENAI_API_VERSION", "2025-04-01-preview"));
    azure("a.test", &[], "gpt-5.6-sol", "v1/responses");
    azure("a.test", &[("AZURE_OPENAI_DEPLOYMENT_NAME", "gpt-5.6-sol")], "gpt-4o", "v1/responses");
    azure("a.test/openai/deployments/e", &[], "gpt-5", "deployments/e/chat/completions?api-version=2024-10-21");
    azure("a.test/openai/", &[version], "a/b?", "deployments/a%2Fb%3F/chat/completions?api-version=2025-04-01-preview");
    let pasted = "a.test/openai/deployments/e/chat/completions?api-version=1";
    azure(pasted, &[], "m", "deployments/e/chat/completions?api-version=1");
    azure("a.test/openai/v1/", &[name], "gpt-5", "v1/responses");
    azure("a.test", &[("AZURE_OPENAI_API_VERSION", "v1")], "m", "v1/chat/completions");
    for (endpoint, url) in [
        ("a.test/api/projects/p", "https://a.test/api/projects/p/openai/v1/chat/completions"),
        ("a.test/models", "https://a.test/models/chat/completions?api-version=2024-05-01-preview"),
        ("m.eu.models.ai.azure.com", "https://m.eu.models.ai.azure.com/v1/chat/completions"),
    ] {
        check("azure_foundry", &[("AZURE_FOUNDRY_ENDPOINT", endpoint), ("AZURE_FOUNDRY_API_KEY", "key")], "m", url);
    }
    let keys = [("DATABRICKS_HOST", "a.test/?o=1"), ("DATABRICKS_TOKEN", "key")];
    check("databricks", &keys, "m", "https://a.test/serving-endpoints/m/invocations");
    let gpt = sent(provider("databricks", &keys), json!({"model": "databricks-gpt-5-6-sol"}));
    assert_eq!(
        (&*gpt.url, &gpt.json()["model"]),
        ("https://a.test/serving-endpoints/responses", &json!("databricks-gpt-5-6-sol"))
    );
    check("databricks_v2", &keys, "m", "https://a.test/ai-gateway/mlflow/v1/chat/completions");
    check("databricks_v2", &keys, "databricks-gpt-5-5", "https://a.test/ai-gateway/openai/v1/responses");
}

#[test]
fn keys_and_headers_go_where_the_server_wants_them() {
    let check = |id, keys: &[(&str, &str)], expected: Value| {
        let headers = sent(provider(id, keys), json!({"model": "m"})).headers.into_iter();
        let own = headers.filter(|(name, _)| !["content-type", "agent-session-id"].contains(&name.as_str()));
        assert_eq!(Value::from_iter(own), expected);
    };
    check("openai", &[("OPENAI_HOST", "localhost:1")], json!({}));
    check(
        "openai",
        &[("OPENAI_API_KEY", "key"), ("OPENAI_PROJECT", "p")],
        json!({"authorization": "Bearer key", "openai-project": "p"}),
    );
    check("litellm", &[("LITELLM_CUSTOM_HEADERS", "x-a=1, x-b = c=d,")], json!({"x-a": "1", "x-b": "c=d"}));
    check("litellm", &[("LITELLM_CUSTOM_HEADERS", "x-a: 1,2\r\nx-b:c=d")], json!({"x-a": "1,2", "x-b": "c=d"}));
    check("litellm", &[("LITELLM_CUSTOM_HEADERS", "x-a=http://b")], json!({"x-a": "http://b"}));
    let ids =
        [("OPENAI_HOST", "localhost:1"), ("OPENAI_ORG_ID", "o"), ("OPENAI_PROJECT_ID", "no"), ("OPENAI_PROJECT", "p")];
    check("openai", &ids, json!({"openai-organization": "o", "openai-project": "p"}));
    let endpoint = ("AZURE_OPENAI_ENDPOINT", "a.test");
    check("azure_openai", &[endpoint, ("AZURE_OPENAI_API_KEY", "key")], json!({"api-key": "key"}));
    check("azure_openai", &[endpoint, ("AZURE_OPENAI_AD_TOKEN", "t")], json!({"authorization": "Bearer t"}));
}

#[test]
fn every_row_works_with_the_keys_that_it_declares() {
    let manifest: Manifest = serde_json::from_str(crate::PLUGIN.manifest).unwrap();
    for row in manifest.providers {
        let needed = row.keys.iter().filter(|key| key.required || key.secret && !key.name.ends_with("_HEADERS"));
        let keys: Vec<_> = needed.map(|key| (key.name.as_str(), "a.test")).collect();
        let request = sent(provider(&row.id, &keys), json!({"model": "m"}));
        let endpoints = ["/chat/completions", "/responses", "/invocations"];
        assert!(endpoints.iter().any(|endpoint| request.url.ends_with(endpoint)), "{}", request.url);
        let signed = request.headers.iter().any(|(_, value)| value.ends_with("a.test"));
        assert_eq!(signed, row.keys.iter().any(|key| key.secret), "{}", row.id);
    }
}

#[test]
fn what_is_missing_is_named_before_anything_is_sent() {
    for (id, keys, message) in [
        ("openai", &[][..], "OPENAI_API_KEY is not set (export it, or run `test secret set OPENAI_API_KEY`)"),
        ("groq", &[], "GROQ_API_KEY is not set (export it, or run `test secret set GROQ_API_KEY`)"),
        ("databricks", &[], "DATABRICKS_HOST is not set; export it, or run `test config set DATABRICKS_HOST VALUE`"),
        ("xai", &[("XAI_HOST", "ftp://a")], "XAI_HOST: `ftp://a` is not an address such as https://example.com/v1"),
        (
            "litellm",
            &[("LITELLM_CUSTOM_HEADERS", "a b")],
            "LITELLM_CUSTOM_HEADERS must look like name=value,name=value or be lines of `name: value`",
        ),
    ] {
        assert_eq!(provider(id, keys).open().and_then(|it| it.chat("hi")).unwrap_err().message, message);
    }
}

#[test]
fn the_context_size_is_the_one_that_the_server_has_loaded() {
    for (list, limit) in [
        (json!({"data": [{"id": "any.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 131072}}]}), Some(4096)),
        (json!({"data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 8192}]}), Some(8192)),
        (json!({"data": [{"id": "m", "max_context_length": 131072, "loaded_context_length": 4096}]}), Some(4096)),
        (json!([{"id": "m", "context_length": 200000}]), Some(200_000)),
        (json!({"data": [{"id": "m", "context_length": null, "context_window": 32768}]}), Some(32768)),
        (json!({"data": [{"id": "m", "meta": {"n_ctx_train": 131072}}]}), None),
    ] {
        let instance = openai().reply(HttpReply::json(200, list)).open().unwrap();
        assert_eq!(instance.call(&DescribeModel { name: "m".into() }).unwrap().context_limit, limit);
    }
}

#[test]
fn lm_studio_is_asked_for_its_own_list_first() {
    let host = provider("lmstudio", &[]).reply(HttpReply::new(404, ""));
    let instance = host.reply(HttpReply::json(200, json!({"data": [{"id": "m"}]}))).open().unwrap();
    assert_eq!(json!(instance.call(&ListModels {}).unwrap()), json!({"models": [{"name": "m"}]}));
    let urls: Vec<_> = instance.requests().into_iter().map(|request| request.url).collect();
    assert_eq!(urls, ["http://localhost:1234/api/v0/models", "http://localhost:1234/v1/models"]);
}
