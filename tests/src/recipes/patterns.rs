//! Patterns in the schema of a result.

use serde_json::json;

use super::{home_with, run};
use crate::support::model::call;
use crate::support::{Model, assert_contains};

#[test]
fn a_pattern_may_look_ahead() {
    let schema = json!({
        "type": "object",
        "properties": {"enum": {"type": "string", "pattern": r"^(?=.*\d)(?!tmp)\w+$"}},
        "patternProperties": {"^x(?!id)": {"type": "integer"}},
    });
    let home = home_with(&format!("prompt: go\nresponse:\n  json_schema: {schema:#}").replace("\n}", "\n  }"));
    let good = json!({"enum": "v1", "xid": "text", "xn": 1});
    let answers = [json!({"enum": "tmp1"}), json!({"enum": "v٣"}), json!({"enum": "v1", "xn": "text"}), good.clone()];
    let model = Model::script(answers.map(|answer| call("recipe__final_output", answer)));
    assert_eq!(run(&home, &model, &["-q"]).ok().json(), good);
    let refusals = model.last().tool_results();
    assert_contains(&refusals[0], "at `/enum`: 'tmp1' does not match pattern '^(?=.*");
    assert_contains(&refusals[1], "does not match pattern");
    assert_contains(&refusals[2], "at `/xn`: want integer");
}
