//! What scripts and benchmarks read: a result, and a trajectory.

use super::*;

const SCHEMA: &str = r#"{"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}"#;

fn hand_in(result: Value) -> Response {
    call("recipe__final_output", result)
}

#[test]
fn an_output_schema_gives_json_and_nothing_else() {
    let home = Home::new();
    home.write("work/schema.json", SCHEMA);
    let script = || Model::script([text("About three."), hand_in(json!({"count": "x"})), hand_in(json!({"count": 3}))]);
    let flag = ["--output-schema", "schema.json"];
    assert_eq!(home.run(&script(), &flag).ok().json(), json!({"count": 3}));
    let as_json = [&flag[..], &["--output-format", "json"]].concat();
    assert_eq!(home.run(&script(), &as_json).ok().json()["result"], json!({"count": 3}));
    let output = home.run(&Model::new(|_, _| text("No.")), &flag).fails(1, "did not hand in");
    assert_eq!(output.stdout, "");
    home.write("work/schema.json", r#"{"count": 0}"#);
    home.run(&script(), &flag).fails(1, "schema.json: expected a JSON Schema");
    home.write("work/schema.json", r#"{"type": "thing"}"#);
    home.run(&script(), &flag).fails(1, "schema.json: not a valid JSON Schema");
}

#[test]
fn json_has_the_answer_as_its_result_unless_the_run_failed() {
    let home = Home::new();
    assert_eq!(home.run(&doing([shell("true")]), &["--output-format", "json"]).ok().json()["result"], "done");
    let stream = home.run(&doing([]), &["--output-format", "stream-json"]).ok().stdout;
    assert_contains(stream.lines().last().unwrap(), r#""result":"done""#);
    let cut = Model::script([reply([json!({"content": "half"})], "length", 100)]);
    assert_eq!(home.run(&cut, &["--output-format", "json"]).output().expect(3).json()["result"], Value::Null);
}

/// With `HARBOR_PYTHON` naming a Python that has Harbor, its validator judges the export too.
#[test]
fn a_trajectory_has_its_subagent_and_its_compaction_and_no_secret() {
    let home = Home::new();
    let delegate = ("delegate", json!({"instructions": "Count."}));
    let model = doing([calls(&[delegate]), shell("echo 7 sk-test-key"), text("Seven.")]);
    home.run(&model, &["--name", "job"]).ok();
    home.brant(&["run", "--resume", "-t", "/compact"]).model(&Model::script([text("Notes.")])).ok();
    home.run(&doing([]), &["--resume"]).ok();
    home.brant(&["session", "export", "--name", "job", "--format", "atif", "-o", "atif.json"]).ok();

    let exported = home.read("work/atif.json");
    assert!(!exported.contains("sk-test-key"));
    let trajectory: Value = serde_json::from_str(&exported).unwrap();
    let steps = trajectory["steps"].as_array().unwrap();
    let sources: Vec<_> = steps.iter().map(|step| step["source"].as_str().unwrap()).collect();
    assert_eq!(sources, ["user", "system", "agent", "agent", "system", "agent", "user", "system", "agent"]);
    let subagent = &trajectory["subagent_trajectories"][0];
    let results = &steps[2]["observation"]["results"];
    assert_eq!(results[0]["content"], "Seven.");
    assert_eq!(results[1]["subagent_trajectory_ref"][0]["trajectory_id"], subagent["trajectory_id"]);
    assert_eq!(subagent["steps"][2]["tool_calls"][0]["function_name"], "shell");
    assert_eq!(steps[4]["extra"]["context_management"]["type"], "compaction");
    assert_eq!(trajectory["final_metrics"]["total_prompt_tokens"], 600);

    if let Some(python) = std::env::var_os("HARBOR_PYTHON") {
        let mut validator = std::process::Command::new(python);
        validator.args(["-m", "harbor.utils.trajectory_validator"]).arg(home.path("work/atif.json"));
        assert!(validator.status().unwrap().success());
    }
}
