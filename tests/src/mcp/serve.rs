//! `mcp NAME`, with our own client at the other end.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::support::{Home, Model, assert_contains, model};

const TOKEN: &str = "0123456789abcdef";

/// Writes a file, and tries a denied tool, through the extension `far`.
fn check(home: &Home, far: serde_json::Value) {
    home.write(".config/brant/config.yaml", json!({"extensions": {"far": far}}).to_string());
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: [tree]\n");
    let model = Model::script([
        model::call("far__write", json!({"path": "a.txt", "content": "served"})),
        model::call("far__tree", json!({"path": "."})),
        model::text("done"),
    ]);
    home.run(&model, &[]).ok();
    assert_eq!(home.read("work/a.txt"), "served");
    assert_contains(&model.last().tool_results()[1], "This call was refused");
}

#[test]
fn an_extension_is_served_over_stdio() {
    let home = Home::new();
    check(&home, json!({"cmd": home.program, "args": ["mcp", "developer"]}));
    assert_eq!(home.brant(&["mcp", "developer"]).ok().stdout, "");
    home.brant(&["mcp", "absent"]).fails(1, "no extension `absent` is installed");
}

#[test]
fn an_extension_is_served_over_http_to_those_with_the_token() {
    let home = Home::new();
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: [tree]\n");
    let serve = || home.brant(&["mcp", "developer", "--http", "0"]);
    serve().env("BRANT_MCP_TOKEN", "short").fails(1, "at least 16 characters in BRANT_MCP_TOKEN");
    let mut server = serve().env("BRANT_MCP_TOKEN", TOKEN).spawn();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let checks = std::panic::catch_unwind(|| {
        let address = url.split('/').nth(2).unwrap();
        let status = |host: &str, headers: &str| {
            let mut stream = TcpStream::connect(address).unwrap();
            write!(stream, "POST /mcp HTTP/1.1\r\nhost: {host}\r\n{headers}content-length: 0\r\n\r\n").unwrap();
            BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].to_owned()
        };
        let known = format!("authorization: Bearer {TOKEN}\r\n");
        assert_eq!([status(address, ""), status(address, "authorization: Bearer other\r\n")], ["401", "401"]);
        assert_eq!(
            [status("other.test", &known), status(address, &format!("{known}origin: http://other.test\r\n"))],
            ["403", "403"]
        );
        check(&home, json!({"uri": url, "headers": {"Authorization": format!("Bearer {TOKEN}")}}));
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    checks.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
