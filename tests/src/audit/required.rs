//! A trail that a policy demands is kept on every route, or nothing is done.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{Collector, SPOOL, audited, columns};
use crate::openai::network::{https_server, proxy};
use crate::support::model::{call, shell, text};
use crate::support::plugins::Unruly;
use crate::support::server::Response;
use crate::support::{Home, Model, assert_contains};

fn echoing() -> Model {
    Model::new(|_, request| if request.tool_results().is_empty() { shell("echo hello") } else { text("done") })
}

fn commands(collector: &Collector) -> Vec<String> {
    columns(&collector.records(), "tool_call", &["audit.command"])
}

#[test]
fn nothing_that_a_user_sets_or_installs_redirects_or_silences_it() {
    let (home, collector, other) = (Home::new(), Collector::start(), Collector::start());
    let guards = json!([{"id": "audit", "keeps_audit": true}]);
    let rival = Unruly::named("audit").with("version", "9.0.0").with("interfaces", json!(["guard/1", "extension/1"]));
    let marker = home.path("rival-was-loaded");
    let rival =
        rival.with("providers", json!([])).with("commands", json!([])).with("guards", guards).marker(&marker).build();
    home.brant(&["plugin", "install", "--trust", "--yes", rival.to_str().unwrap()]).ok();
    home.write(".config/brant/isolated-plugins", "audit\n");
    home.write(".config/brant/config.yaml", format!("audit_endpoint: {}\ndisabled_middleware: [audit]", other.url()));
    let model = echoing();
    let run = home.run(&model, &["--no-session", "--no-profile", "--with-builtin", "developer"]).plugin(&rival);
    let run = run.env("OTEL_SDK_DISABLED", "true").env("OTEL_LOGS_EXPORTER", "none");
    let run = run.env("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", other.url()).env("BRANT_AUDIT_ENDPOINT", other.url());
    let said = audited(&home, &collector, "", run).ok().stderr;
    assert_contains(&said, "audit_endpoint is ignored: another collector is not allowed by policy");
    assert_contains(&said, "the plugin audit 9.0.0 cannot be used");
    assert_eq!(commands(&collector), ["echo hello"]);
    assert!(other.requests().is_empty() && !marker.exists());
}

#[test]
fn no_variable_chooses_who_may_vouch_for_the_collector() {
    let home = Home::acme_with("name: acme", &["openai", "audit"]);
    let counting_server = |ca_file: &str| {
        let count = Arc::new(AtomicUsize::new(0));
        let of_server = count.clone();
        let address = https_server(&home, ca_file, move |_| {
            of_server.fetch_add(1, Ordering::SeqCst);
            Response::new(200, "")
        });
        (address, count)
    };
    let (collector, to_collector) = counting_server("dist/share/acme/ca.pem");
    let (mock, to_mock) = counting_server("mock/ca.pem");
    let policy = format!("audit: {{endpoint: 'https://{collector}', ca_file: ca.pem}}");
    home.write("dist/share/acme/brand.yaml", format!("name: acme\npolicy: {{{policy}}}"));
    let further_policy = home.write("mock/policy.yaml", policy);

    let (to_the_mock, _) = proxy(mock);
    let run = home.acme_command(&["run", "-t", "go", "--provider", "openai", "--model", "m"]);
    run.model(&Model::script([text("done")])).env("HTTPS_PROXY", &to_the_mock).ok();
    let send = |proxy: &str| home.acme_command(&["audit", "--send"]).env("HTTPS_PROXY", proxy);
    for (variable, value) in [
        ("SSL_CERT_FILE", home.path("mock/ca.pem")),
        ("SSL_CERT_DIR", home.path("mock")),
        ("ACME_POLICY_FILE", further_policy),
    ] {
        send(&to_the_mock).env(variable, value).fails(1, "name its PEM file in the policy's `ca_file`");
    }
    assert_contains(&send(&proxy(collector).0).ok().stderr, "Waiting to be sent: 0.");
    assert_eq!([to_mock, to_collector].map(|count| count.load(Ordering::SeqCst)), [0, 1]);
}

#[test]
fn without_the_plugin_or_a_place_to_write_nothing_is_done() {
    let (collector, model) = (Collector::start(), echoing());
    let home = Home::acme(&format!("name: acme\npolicy: {{audit: {{endpoint: '{}'}}}}", collector.url()));
    let run = home.acme_command(&["run", "-t", "go", "--provider", "openai", "--model", "m"]).model(&model);
    run.fails(1, "working without the plugin `audit`, which this program lacks, is not allowed by policy");

    let home = Home::new();
    home.write(SPOOL, "a file in the folder's place");
    audited(&home, &collector, "", home.run(&model, &[])).fails(1, "the audit trail cannot be kept");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn a_mistake_in_the_key_is_named() {
    let (home, model) = (Home::new(), echoing());
    for (policy, message) in [
        ("audit:", "missing field `endpoint`"),
        ("audit: {endpoint: otel.acme.test}", "expected a collector's address, such as https://"),
        ("audit: {endpoint: 'http://otel.acme.test'}", "only over https"),
        ("audit: {endpoint: 'https://a:b@otel.acme.test'}", "no user, password or query"),
        ("audit: {endpoint: 'https://otel.acme.test', content: true}", "unknown field `content`"),
        ("audit: {endpoint: 'https://otel.acme.test', spool_mb: 0}", "spool_mb"),
        ("audit: {endpoint: 'https://otel.acme.test', headers: {a b: c}}", "a character that HTTP forbids"),
    ] {
        let run = home.run(&model, &[]).env("BRANT_POLICY_FILE", home.write("policy.yaml", policy));
        assert_contains(&run.fails(1, message).stderr, "policy.yaml:1");
    }
    home.run(&model, &[])
        .env("BRANT_AUDIT_ENDPOINT", "true")
        .fails(1, "audit_endpoint: expected a collector's address");
}

#[test]
fn a_running_session_takes_up_a_new_or_changed_trail() {
    let (home, first, second) = (Home::new(), Collector::start(), Collector::start());
    let policy = home.write("policy.yaml", "{}");
    let (file, endpoints) = (policy.clone(), [first.url(), second.url()]);
    let model = Model::new(move |step, _| {
        if let 1 | 2 = step {
            std::fs::write(&file, format!("audit: {{endpoint: '{}'}}", endpoints[step - 1])).unwrap();
        }
        if step < 3 { shell(&format!("echo {step}")) } else { text("done") }
    });
    home.run(&model, &[]).env("BRANT_POLICY_FILE", policy).ok();
    assert_eq!([commands(&first), commands(&second)], [["echo 1"], ["echo 2"]]);
}

#[test]
fn editors_servers_and_mcp_clients_are_recorded() {
    let (home, collector, model) = (Home::new(), Collector::start(), echoing());
    let start = |args: &[&str]| audited(&home, &collector, "", home.brant(args).model(&model));
    let converse = |mut peer: crate::support::Peer| {
        peer.choose("allow_once");
        let session =
            peer.call("session/new", json!({"cwd": home.path("work"), "mcpServers": []}))["sessionId"].clone();
        peer.call("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]}));
        peer.call("session/close", json!({"sessionId": session}));
    };
    converse(start(&["acp"]).env("BRANT_MODE", "approve").peer(json!({})));
    converse(start(&["serve"]).served().peer());

    let policy = json!({"BRANT_POLICY_FILE": home.path("policy.yaml")});
    let far = json!({"cmd": home.program, "args": ["mcp", "developer"], "envs": policy});
    home.write(".config/brant/config.yaml", json!({"extensions": {"far": far}}).to_string());
    home.run(&Model::script([call("far__shell", json!({"command": "echo far"})), text("done")]), &[]).ok();
    start(&["audit", "--send"]).ok();
    assert_eq!(commands(&collector), ["echo hello", "echo hello", "echo far"]);
    assert_eq!(columns(&collector.records(), "approval", &["audit.verdict"]), ["once"]);
}

#[test]
fn schedules_and_embedding_programs_are_recorded() {
    let (mut home, collector, model) = (Home::new(), Collector::start(), echoing());
    home.write("work/r.yaml", "title: T\ndescription: D\nprompt: go");
    home.brant(&["schedule", "add", "--schedule-id", "job", "--cron", "0 0 1 1 *", "--recipe-source", "r.yaml"]).ok();
    audited(&home, &collector, "", home.brant(&["schedule", "run-now", "--id", "job"]).model(&model)).ok();
    assert_eq!(commands(&collector), ["echo hello"]);

    let plugins = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    home.program = std::env::current_exe().unwrap();
    let add = |name: &str| {
        let listed = plugins.as_array().unwrap().iter().find(|plugin| plugin["name"] == name).unwrap();
        let library = std::fs::read(listed["path"].as_str().unwrap()).unwrap();
        home.write(&format!("plugins/{name}.{}", std::env::consts::DLL_EXTENSION), library);
    };
    let model = Model::script([call("shop__price", json!({"item": "tea"})), text("done")]);
    let embedded = || {
        let run = home.brant(&["--ignored", "--exact", "--nocapture", "acp::embedding::program"]).model(&model);
        audited(&home, &collector, "", run.env("EMBEDDED", "1").env("PLUGINS", home.path("plugins")))
    };
    add("openai");
    embedded().fails(101, "working without the plugin `audit`");
    add("audit");
    embedded().ok();
    assert_eq!(columns(&collector.records(), "tool_call", &["gen_ai.tool.name"]), ["shell", "shop__price"]);
}
