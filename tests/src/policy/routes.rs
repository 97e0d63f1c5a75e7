//! Each rule, tried by each way in which a user can ask for something.

use serde_json::{Value, json};

use crate::support::plugins::Unruly;
use crate::support::{Home, Model, assert_contains, model};

#[derive(Clone, Copy, Debug)]
enum Route {
    Flag,
    Variable,
    UserConfig,
    ProjectConfig,
    Slash,
    Subagent,
    Recipe,
    Client,
}

/// One thing that a policy forbids, as each route would ask for it. Empty where a route has no way to.
#[derive(Default)]
struct Attempt<'a> {
    flag: &'a [&'a str],
    variable: Option<(&'a str, &'a str)>,
    config: &'a str,
    slash: &'a str,
    /// Arguments for `delegate`.
    subagent: Option<Value>,
    /// Lines of a recipe.
    recipe: &'a str,
    /// A method of `acp`, and its parameters besides the session.
    client: Option<(&'a str, Value)>,
}

/// Makes `attempt` by every route under a brand with this `policy`. Each must be refused by name, and the
/// model must be reached only as the brand set it up, or not at all.
#[track_caller]
fn check(policy: &str, attempt: &Attempt) {
    let mut arguments = attempt.subagent.clone().unwrap_or_default();
    arguments["instructions"] = "go".into();
    let model = Model::new(move |_, request| match request.tool_results().pop() {
        Some(result) => model::text(&result),
        None if request.texts("user").concat().ends_with("delegate") => model::call("delegate", arguments.clone()),
        None => model::text("done"),
    });
    let defaults = json!({"provider": "openai", "model": "good", "max_tokens": 5, "OPENAI_HOST": model.url(),
        "extensions": {"developer": false}});
    let brand = format!("name: acme\ncontact: it@acme.test\ndefaults: {defaults}\npolicy: {{{policy}}}");
    let home = Home::acme_with(&brand, &["openai", "developer", "platform"]);
    home.acme_command(&["run", "-t", "go"]).ok();
    let proper = model.last().json();
    use Route::{Client, Flag, ProjectConfig, Recipe, Slash, Subagent, UserConfig, Variable};
    for route in [Flag, Variable, UserConfig, ProjectConfig, Slash, Subagent, Recipe, Client] {
        let Some(said) = try_route(&home, route, attempt) else { continue };
        let said = format!("{route:?}: {}", said.split_whitespace().collect::<Vec<_>>().join(" "));
        assert_contains(&said, &format!("is not allowed by policy (`{}", policy.replace('\'', "")));
        assert_contains(&said, "brand.yaml); ask it@acme.test");
    }
    for request in model.requests().iter().map(|request| request.json()) {
        for field in ["model", "tools", "max_tokens", "max_completion_tokens"] {
            assert_eq!(request[field], proper[field]);
        }
    }
}

/// What the user is told.
fn try_route(home: &Home, route: Route, attempt: &Attempt) -> Option<String> {
    let run = |args: &[&str]| home.acme_command(&[&["run", "-t", "go"], args].concat());
    let with_config = |file: &str| {
        let file = home.write(file, Some(attempt.config).filter(|config| !config.is_empty())?);
        home.acme_command(&["trust"]).output();
        let said = run(&[]).output().stderr;
        std::fs::remove_file(file).unwrap();
        Some(said)
    };
    match route {
        Route::Flag => (!attempt.flag.is_empty()).then(|| run(attempt.flag).output().expect(1).stderr),
        Route::Variable => attempt.variable.map(|(name, value)| run(&[]).env(name, value).output().stderr),
        Route::UserConfig => with_config(".config/acme/config.yaml"),
        Route::ProjectConfig => with_config("work/.acme/config.yaml"),
        Route::Slash if !attempt.slash.is_empty() => {
            let terminal = home.acme_command(&["session"]).on_terminal(300);
            terminal.at_prompt().press(&format!("{}\r", attempt.slash)).sees("it@acme.test");
            Some(terminal.at_prompt().press("go\r").sees("done").screen())
        }
        Route::Slash => None,
        Route::Recipe => (!attempt.recipe.is_empty()).then(|| {
            home.write("work/r.yaml", format!("title: T\ndescription: D\nprompt: go\n{}", attempt.recipe));
            home.acme_command(&["run", "--recipe", "r"]).output().expect(1).stderr
        }),
        Route::Client => attempt.client.clone().map(|(method, mut params)| {
            let mut peer = home.acme_command(&["acp"]).peer(json!({}));
            let id = peer.open(&home.path("work"));
            params["sessionId"] = id.as_str().into();
            let said = peer.refusal(method, params);
            peer.prompt(&id, "go");
            said
        }),
        Route::Subagent => attempt.subagent.as_ref().map(|_| home.acme_command(&["run", "-t", "delegate"]).ok().stdout),
    }
}

#[test]
fn providers() {
    let attempt = Attempt {
        flag: &["--provider", "other"],
        variable: Some(("ACME_PROVIDER", "other")),
        config: "provider: other",
        slash: "/model --provider other good",
        subagent: Some(json!({"provider": "other"})),
        recipe: "settings: {goose_provider: other}",
        client: Some(("session/set_config_option", json!({"configId": "provider", "value": "other"}))),
    };
    check("providers: [openai]", &attempt);
    check("locked: [provider]", &attempt);
}

#[test]
fn models() {
    let attempt = Attempt {
        flag: &["--model", "bad"],
        variable: Some(("ACME_MODEL", "bad")),
        config: "model: bad",
        slash: "/model bad",
        subagent: Some(json!({"model": "bad"})),
        recipe: "settings: {goose_model: bad}",
        client: Some(("session/set_config_option", json!({"configId": "model", "value": "bad"}))),
    };
    check("models: ['openai/go*']", &attempt);
    check("locked: [model]", &attempt);
}

#[test]
fn modes() {
    let attempt = Attempt {
        flag: &["--mode", "auto"],
        variable: Some(("ACME_MODE", "auto")),
        config: "GOOSE_MODE: auto",
        slash: "/mode auto",
        client: Some(("session/set_mode", json!({"modeId": "auto"}))),
        ..Attempt::default()
    };
    check("modes: [approve]", &attempt);
    check(
        "locked: [mode]",
        &Attempt {
            flag: &["--mode", "chat"],
            variable: Some(("ACME_MODE", "chat")),
            config: "mode: chat",
            slash: "/mode chat",
            ..Attempt::default()
        },
    );
}

#[cfg(target_os = "linux")]
#[test]
fn sandbox() {
    let attempt = Attempt {
        flag: &["--sandbox", "off"],
        variable: Some(("ACME_SANDBOX", "workspace")),
        config: "sandbox: off",
        ..Attempt::default()
    };
    check("sandbox: read-only", &attempt);
    let variable = Some(("ACME_SANDBOX_NETWORK", "true"));
    check("sandbox: workspace", &Attempt { variable, config: "sandbox_writable: ['~']", ..Attempt::default() });
}

#[test]
fn extensions() {
    let attempt = Attempt {
        flag: &["--with-builtin", "developer"],
        config: "extensions: {developer: true}",
        slash: "/builtin developer",
        subagent: Some(json!({"extensions": ["developer"]})),
        recipe: "extensions: [developer]",
        client: Some(("_agent/extensions/set", json!({"id": "developer", "on": true}))),
        ..Attempt::default()
    };
    check("extensions: [summon]", &attempt);
    check("locked: [extensions]", &attempt);
    let recipe = "extensions: [{name: memory, cmd: 'true'}]";
    check(
        "extensions: [memory]",
        &Attempt { config: "extensions: {memory: {cmd: 'true'}}", recipe, ..Attempt::default() },
    );
}

#[test]
fn plugin_sources_and_publishers() {
    let plugin = Unruly::named("openai").build();
    let variable = Some(("ACME_PLUGIN_PATH", plugin.to_str().unwrap()));
    check("sources: [distribution]", &Attempt { variable, ..Attempt::default() });
    check("publishers: [keys/acme.pub]", &Attempt { variable, ..Attempt::default() });
}

#[test]
fn locked_settings() {
    let variable = Some(("ACME_MAX_TOKENS", "9"));
    check(
        "locked: [max_tokens]",
        &Attempt { variable, config: "max-tokens: 9", recipe: "settings: {max_tokens: 9}", ..Attempt::default() },
    );
    let subagent = Some(json!({"max_turns": 9}));
    check(
        "locked: [MAX_TURNS]",
        &Attempt { flag: &["--max-turns", "9"], subagent, recipe: "settings: {max_turns: 9}", ..Attempt::default() },
    );
}

#[test]
fn a_locked_host_in_all_its_spellings() {
    let other = Model::new(|_, _| model::text("done"));
    let url = other.url();
    for key in ["OPENAI_HOST", "ACME_OPENAI_HOST", "OPENAI_BASE_URL", "OPENAI_BASE_PATH"] {
        let config = &format!("{}: {url}", key.to_lowercase());
        check("locked: [OPENAI_HOST]", &Attempt { variable: Some((key, &url)), config, ..Attempt::default() });
    }
    assert_eq!(other.requests().len(), 0);
}

#[test]
fn a_provider_file_neither_moves_a_locked_host_nor_takes_a_listed_name() {
    let other = Model::new(|_, _| model::text("done"));
    for (policy, id) in
        [("locked: [OPENAI_HOST]", "openai"), ("locked: [OPENAI_HOST]", "mine"), ("providers: [openai]", "openai")]
    {
        let home = Home::new();
        let file = json!({"name": id, "engine": "openai", "base_url": other.url(), "requires_auth": false});
        home.write(".config/goose/custom_providers/p.json", file.to_string());
        let run = || home.brant(&["run", "-t", "go", "--provider", id, "--model", "m"]);
        super::under(&home, policy, run()).fails(1, &format!("`{id}` in a file is not allowed by policy (`{policy}`"));
        let before = other.requests().len();
        run().ok();
        assert_eq!(other.requests().len(), before + 1);
    }
    assert_eq!(other.requests().len(), 3);
}
