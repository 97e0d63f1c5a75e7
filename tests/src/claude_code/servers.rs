//! `.mcp.json`, and `mcp add|list|remove`.

use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::answering;
use crate::mcp::fixture;
use crate::support::server::{Response, Server};
use crate::support::{Home, assert_contains};

const TOKEN: &str = "tk-4f9a1c77e0b2d6";

/// A server that fails every request, and the `X-Key` of each.
fn noting_keys() -> (Server, Receiver<String>) {
    let (sender, keys) = channel();
    let server = Server::start(move |request| {
        sender.send(request.headers.get("x-key").cloned().unwrap_or_default()).unwrap();
        Response::new(500, "")
    });
    (server, keys)
}

#[test]
fn a_projects_servers_start_with_their_variables_once_trusted() {
    let home = Home::new();
    let model = answering();
    let (remote, keys) = noting_keys();
    let servers = json!({
        "near": {"command": "${PROGRAM}", "args": fixture::config("ok")["args"], "env": {"FIXTURE": "${KIND:-ok}"}},
        "far": {"type": "http", "url": format!("${{BASE:-{}}}/mcp", remote.url()), "headers": {"X-Key": "${FAR_TOKEN}"}},
        "old": {"type": "sse", "url": remote.url()},
    });
    home.write("work/.mcp.json", json!({"mcpServers": servers}).to_string());
    let run = || home.run(&model, &[]).env("PROGRAM", std::env::current_exe().unwrap()).env("FAR_TOKEN", TOKEN).ok();
    assert_contains(&run().stderr, ".mcp.json is not trusted, so its servers are not started");
    assert!(keys.try_recv().is_err() && !home.path("work/ok.pid").exists());

    home.brant(&["trust"]).ok();
    assert_contains(&run().stderr, "the server `old` is skipped: the transport `sse` is not supported");
    assert!(model.last().tool_names().contains(&"near__probe".into()));
    assert_eq!(keys.try_recv().unwrap(), TOKEN);
    for file in std::fs::read_dir(home.path(".local/share/brant/sessions")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN));
    }

    assert_contains(&home.brant(&["mcp", "remove", "far"]).ok().stderr, "Turned far off");
    assert_contains(&home.brant(&["mcp", "list"]).ok().stdout, "far   off");
}

#[test]
fn a_server_is_added_with_its_secrets_in_the_store_and_removed_with_them() {
    let home = Home::new();
    let (remote, keys) = noting_keys();
    let script = "printenv API_KEY LEVEL > seen";
    home.brant(&["mcp", "add", "far", &remote.url(), "-H", &format!("X-Key: {TOKEN}")]).ok();
    home.brant(&["mcp", "add", "near", "-e", &format!("API_KEY={TOKEN}"), "-e", "LEVEL=3", "--", "sh", "-c", script])
        .ok();
    home.brant(&["mcp", "add", "near", "true"]).fails(1, "named `near` already");
    home.brant(&["mcp", "add", "developer", "true"]).fails(1, "named `developer` already");
    assert!(!home.read(".config/brant/config.yaml").contains(TOKEN));
    assert_eq!(
        home.brant(&["mcp", "list"]).ok().stdout,
        format!("far   on  {}\nnear  on  sh -c {script}\n", remote.url())
    );

    home.run(&answering(), &[]).ok();
    assert_eq!(keys.try_recv().unwrap(), TOKEN);
    assert_eq!(home.read("work/seen"), format!("{TOKEN}\n3\n"));

    for name in ["far", "near"] {
        home.brant(&["mcp", "remove", name]).ok();
    }
    home.brant(&["mcp", "remove", "far"]).fails(1, "there is no MCP server `far`");
    assert_eq!(home.brant(&["secret", "list"]).ok().stdout, "");
}

#[test]
fn a_server_json_becomes_an_entry() {
    let home = Home::new();
    let add = |name: &str, server: serde_json::Value, more: &[&str]| {
        home.write("work/server.json", server.to_string());
        home.brant(&[&["mcp", "add", name, "server.json"], more].concat())
    };
    let npm = json!({"packages": [{
        "registryType": "npm", "identifier": "@acme/files", "version": "1.2.0", "transport": {"type": "stdio"},
        "packageArguments": [
            {"type": "named", "name": "--depth", "default": "2"},
            {"type": "named", "name": "--port"},
            {"type": "positional", "valueHint": "folder", "isRequired": true},
        ],
        "environmentVariables": [{"name": "OPENAI_API_KEY", "isRequired": true, "isSecret": true}],
    }]});
    add("files", npm.clone(), &[]).fails(1, "server.json: it needs a value for `folder`; add --env folder=VALUE");
    let said = add("files", npm, &["-e", "folder=/srv"]).ok().stderr;
    assert_contains(&said, "Added files: npx -y @acme/files@1.2.0 --depth 2 /srv");
    assert_contains(&said, "brant secret set MCP_FILES_OPENAI_API_KEY");

    let variables = json!([{"name": "LEVEL", "default": "3"}]);
    let image =
        json!({"packages": [{"registryType": "oci", "identifier": "a/b:1", "environmentVariables": variables}]});
    assert_contains(&add("box", image, &[]).ok().stderr, "Added box: docker run -i --rm -e LEVEL a/b:1");

    let remote = |value: &str| {
        let header = json!({"name": "X-Key", "value": value, "variables": {"key": {"isSecret": true}}});
        json!({"remotes": [{"type": "streamable-http", "url": "http://127.0.0.1:9/mcp", "headers": [header]}]})
    };
    let given = ["-e", &format!("key={TOKEN}")];
    add("far", remote("${OPENAI_API_KEY}"), &given).fails(1, "would read one of your variables");
    add("far", remote("Bearer {key}"), &given).ok();
    assert_contains(&home.read(".config/brant/config.yaml"), "Bearer ${MCP_FAR_KEY}");
    add("none", json!({"remotes": [{"type": "sse"}]}), &[]).fails(1, "it has no `streamable-http` remote");
}
