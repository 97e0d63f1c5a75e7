//! Plugins that send or hold too much.

use serde_json::{Value, json};

use super::{assert_said, limit};
#[cfg(target_os = "linux")]
use crate::fuzz::frames::{header, home, say};
use crate::support::model::{call, calls, text};
use crate::support::plugins::{self, Unruly};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, Model, assert_contains};

#[test]
#[cfg(target_os = "linux")]
fn an_isolated_plugins_message() {
    let too_much = limit("isolated::MAX_FRAME_BYTES") as u32 + 1;
    let results = say(&home(), &[header(1, 1, [0, too_much, 0]), header(1, 1, [u32::MAX; 3]), header(9, 1, [0; 3])]);
    assert_eq!(results.len(), 3);
    assert_said(results.into_iter().zip(["a message that is too large", "a message that is too large", "wrote junk"]));
}

/// The fields of a manifest that let its plugin reach the server in `OWN_URL`.
fn reaching() -> [(&'static str, Value); 2] {
    [("needs", json!({"services": ["http"], "hosts": ["$OWN_URL"]})), ("settings", json!([{"name": "OWN_URL"}]))]
}

#[test]
#[cfg(target_os = "linux")]
fn an_isolated_plugins_requests() {
    let most = limit("peer::MAX_CALLS");
    // It takes connections, and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let fields = reaching().map(|(name, value)| format!("\"{name}\":{value},")).concat();
    let babbler = plugins::c("babbler", &[format!("-DFIELDS={}", json!(fields))]);
    let home = Home::new().capped_with_threads(most);
    home.brant(&["plugin", "install", crate::support::ACCEPT, babbler.to_str().unwrap()]).ok();

    let opening = json!({"instance": 1, "params": {"url": url}}).to_string();
    let request = |call| [header(0, call, [9, opening.len() as u32, 0]), format!("http/open{opening}").into()].concat();
    let requests: Vec<_> = (0..=most as u32).flat_map(request).collect();
    let model =
        Model::script([call("babbler__say", json!({"hex": hex::encode(requests), "stays": true})), text("done")]);
    home.run(&model, &["-q", "--no-profile", "--with-builtin", "babbler"]).env("OWN_URL", url).ok();
    assert_contains(&model.last().tool_results()[0], "had too many requests open at once");
}

#[test]
fn open_responses() {
    let (server, most) =
        (Server::start(|_| Response::new(200, "a").then(Piece::Stall)), limit("connections::MAX_OPEN"));
    let open = |number| json!({"method": "http/open", "params": {"url": format!("{}/{number}", server.url())}});
    let opening: Vec<_> = (0..=most).map(|number| ("unruly__service", open(number))).collect();
    let (home, model) = (Home::new().capped(), Model::script([calls(&opening), text("done")]));
    let plugin = reaching().into_iter().fold(Unruly::named("unruly"), |it, (name, value)| it.with(name, value)).build();
    home.run(&model, &["-q", "--no-profile", "--with-builtin", "unruly"])
        .plugin(&plugin)
        .env("OWN_URL", server.url())
        .ok();
    assert_said(
        model.last().tool_results().split_off(most - 1).into_iter().zip(["\"status\":200", "are open already"]),
    );
}
