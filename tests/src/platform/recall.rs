//! `chatrecall`.

use serde_json::{Value, json};

use crate::support::model::{call, text};
use crate::support::{Home, Model, assert_contains};

#[test]
fn past_sessions_are_searched_and_read() {
    let (home, past) = (Home::new(), Model::new(|index, _| text(&format!("Answer {index}"))));
    let say = |args: &[&str]| home.brant(&[&["run"], args].concat()).model(&past).ok();
    let id = say(&["--output-format", "json", "-t", "We are migrating the database with sk-test-key"]).json();
    let id = id["metadata"]["session_id"].as_str().unwrap();
    for more in ["two", "three", "four"] {
        say(&["--resume", "-t", more]);
    }
    let recall = |arguments: Value| {
        let model = Model::script([call("chatrecall__chatrecall", arguments), text("done")]);
        let args = ["run", "-t", "What of the database migrating?", "--with-builtin", "chatrecall", "--no-session"];
        home.brant(&args).model(&model).ok();
        model.last().tool_results().concat()
    };

    let found = recall(json!({"query": "DATABASE migrate", "limit": "5", "after_date": "2020-01-01"}));
    assert!(found.starts_with(&format!("Session {id} (We are migrating")), "{found}");
    assert_contains(&found, " user: We are migrating the database with ");
    assert!(!found.contains("sk-test-key"));
    let today = &found.split("\n- ").nth(1).unwrap()[..10];
    assert_eq!(recall(json!({"query": "database", "after_date": today, "before_date": today})), found);
    for (arguments, expected) in [
        (json!({"query": "database", "before_date": "2020-01-01T00:00:00Z"}), "No past message"),
        (json!({"query": "database\" OR (two*"}), "No past message"),
        (json!({"query": "database", "after_date": "last week"}), "`last week` is no date"),
        (json!({"session_id": id}), " user: two\n(2 more)\n- "),
        (json!({"session_id": "gone"}), "gone"),
        (json!({"query": " "}), "Give a `query` or a `session_id`."),
    ] {
        assert_contains(&recall(arguments), expected);
    }
}
