//! `analyze` in the real host.

use serde_json::json;

use crate::support::{Home, Model, assert_contains, model};

#[test]
fn it_is_offered_by_default_and_loaded_by_its_first_call() {
    let home = Home::new();
    home.write("work/a.py", "def leaf(): pass\ndef main():\n  leaf()\n");
    let quiet = Model::script([model::text("done")]);
    home.run(&quiet, &[]).ok();
    assert_contains(&quiet.last().json()["tools"].to_string(), "analyze");
    assert!(!home.has_loaded("analyze") && home.has_loaded("developer"));

    let calls = [
        ("analyze", json!({"path": ".", "focus": "leaf", "max_depth": "1"})),
        ("developer__analyze", json!({"path": "a.py"})),
    ];
    let model = Model::script([model::calls(&calls), model::text("done")]);
    home.run(&model, &[]).ok();
    assert_contains(&model.last().tool_results()[0], "Callers:\n  main a.py:3");
    assert_contains(&model.last().tool_results()[1], "2-3 function main()");
    assert!(home.has_loaded("analyze"));
}
