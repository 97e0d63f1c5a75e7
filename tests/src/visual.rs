//! Charts and apps: the model gets a line, the front end a page, and the user a link to a file.

use serde_json::json;

use crate::support::{Home, Model, assert_contains, model};

/// The text of the file that the terminal links.
fn linked(printed: &str) -> String {
    let (_, rest) = printed.split_once("→ file://").unwrap_or_else(|| panic!("no link in:\n{printed}"));
    std::fs::read_to_string(rest.lines().next().unwrap()).unwrap()
}

#[test]
fn a_chart_is_saved_and_linked_and_stays_out_of_the_context() {
    let home = Home::new();
    let data = json!({"title": "Offices", "markers": [{"lat": 51.5, "lng": 0, "name": "London"}]});
    let script =
        || Model::script([model::call("autovisualiser__render_map", json!({"data": data})), model::text("ok")]);
    let model = script();
    let output = home.run(&model, &["--with-builtin", "autovisualiser"]).ok();
    let page = linked(&output.stderr);
    assert_contains(&page, ">London<");
    assert!(!output.stderr.contains("ui://"), "{}", output.stderr);
    let told = model.last().tool_results().concat();
    assert!(page.len() > 10_000 && told.len() < 400 && told.contains("offices-"), "{told}");

    let events = home.run(&script(), &["--with-builtin", "autovisualiser", "--output-format", "stream-json"]).ok();
    assert_contains(&events.stdout, "ui://autovisualiser/offices-");
    assert_contains(&events.stdout, &json!(page).to_string());
}

#[test]
fn an_app_is_written_on_the_side_and_outlasts_the_session() {
    let home = Home::new();
    let page = model::text("<html><title>Tally</title><button>Add one</button></html>");
    let model = Model::script([model::call("apps__create_app", json!({"prd": "A tally"})), page, model::text("ok")]);
    assert_contains(&linked(&home.run(&model, &["--with-builtin", "apps"]).ok().stderr), "<button>Add one</button>");
    assert_eq!(model.requests()[1].texts("user"), ["A tally"]);
    assert!(!model.last().json().to_string().contains("Add one"));

    let model = Model::script([model::call("apps__list_apps", json!({})), model::text("ok")]);
    home.run(&model, &["--with-builtin", "apps"]).ok();
    assert_contains(&model.last().tool_results()[0], "tally: Tally");
}
