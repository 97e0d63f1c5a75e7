//! What `recipe validate` says, and the files that must not bring it down.

use std::path::{MAIN_SEPARATOR, Path};

use brant_sdk::path::RealPath;

use super::{HEAD, home_with, render};
use crate::support::{Home, assert_contains};

/// Standard error, without the home's path.
#[track_caller]
fn validate(home: &Home, status: i32) -> String {
    let said = home.brant(&["recipe", "validate", "r.yaml"]).output().expect(status).stderr;
    said.replace(&format!("{}{MAIN_SEPARATOR}", home.path("work").real_path().unwrap().display()), "")
}

#[test]
fn every_problem_is_reported_at_once_with_its_line() {
    let home = home_with(
        "parameters:
  - key: topic
  - key: spare
    choices: [a]
  - name: old
prompt: |
  {% if topic %}
  About {{ topc }}
  {% endif %}
setings: {}
settings: {max_turns: many}
extensions:
  - {type: sse, name: s, uri: x}
  - {type: stdio, name: t}
response:
  json_schema: {required: a}
sub_recipes:
  - {name: a, path: gone.yaml}
  - {name: b, path: b.yaml, values: {n: x}}
",
    );
    let child = "prompt: '{{ n }}'\nparameters: [{key: n, input_type: number}]\nsub_recipes: [{name: r, path: r.yaml}]";
    home.write("work/b.yaml", format!("{HEAD}{child}"));
    let expected = "\
warning: r.yaml:5: parameters: `spare` is never used; write `{{ spare }}` where it belongs
warning: r.yaml:6: parameters.choices: this key is unknown, and has no effect; did you mean `options`?
warning: r.yaml:7: parameters.name: this key is unknown, and has no effect; did you mean `key`?
error: r.yaml:7: parameters: `key` is missing; rename `name` to `key`
error: r.yaml:10: `topc` is no parameter; did you mean `topic`?
warning: r.yaml:12: setings: this key is unknown, and has no effect; did you mean `settings`?
error: r.yaml:13: settings.max_turns: expected a whole number, found `many`
error: r.yaml:15: extensions.type: this type is not supported: the SSE transport is retired; use `type: streamable_http` with the server's newer address
error: r.yaml:16: extensions: `cmd` is missing
error: r.yaml:18: response.json_schema: not a valid JSON Schema: at `/required`: want array, but got string
error: r.yaml:20: sub_recipes.path: there is no file gone.yaml; the path starts from this recipe's folder
error: r.yaml:21: sub_recipes.values: the parameter `n`: expected a number, found `x`
error: b.yaml:5: sub_recipes.path: this makes a cycle, r.yaml -> b.yaml -> r.yaml; remove one of its steps
";
    assert_eq!(validate(&home, 1), expected);
}

#[test]
fn each_fault_names_its_place_and_fix() {
    for (body, status, message) in [
        ("prompt: go\nextra: 1", 0, "warning: r.yaml:4: extra: this key is unknown"),
        ("", 1, "r.yaml:1: there is nothing to do; add `prompt` or `instructions`"),
        ("prompt: |\n  a\n  ${{ secrets.X }}", 1, "r.yaml:5: `secrets` is no parameter; add it under `parameters`"),
        ("prompt: |\n  {% if a %}", 1, "r.yaml:4: unexpected end of input"),
        ("{% if false %}\n\n\n{% endif %}\nprompt: a: b", 1, "r.yaml:7: not valid YAML or JSON: mapping values"),
        ("prompt: go\nretry:\n\tmax_retries: 1", 1, "indent with spaces, not tabs"),
        ("prompt: go\n{% include 'part.yaml' %}", 1, "part.yaml:2: retry.max_retries: expected a whole number"),
        ("prompt: go\n{% include 'gone.yaml' %}", 1, "r.yaml:4: template not found"),
        ("prompt: '{{ f }}'\nparameters: [{key: f, input_type: file, default: x}]", 1, "a file has no default"),
        ("prompt: '{{ a }}'\nparameters: [{key: a}, {key: a}]", 1, "r.yaml:4: parameters: `a` is declared twice"),
        ("prompt: go\nresponse: {json_schema: {$ref: 'file:///x.json'} }", 1, "whole in itself"),
        ("prompt: go\nparameters: [{key: t}]\nsettings:\n  max_turns: {{ t }}", 0, ""),
    ] {
        let home = home_with(body);
        home.write("work/part.yaml", "retry:\n  max_retries: lots\n");
        assert_contains(&validate(&home, status), message);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_recipe() {
    let clean = "title: T\ndescription: D\nparameters:\n  - key: a\n    input_type: number\n    default: 5\n\
        prompt: |\n  One {{ a }}\n  {% if a %}\n  Two\n  {% endif %}\nsettings:\n  max_turns: 3\n";
    let home = Home::new();
    home.write("work/r.yaml", clean);
    let expected = render(&home, "r", &[]);
    let nested: String = clean.lines().map(|line| format!("  {line}\n")).collect();
    for (name, text) in [
        ("bom.yaml", format!("\u{feff}{clean}")),
        ("crlf.yml", format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        ("marked.YAML", format!("# A comment\n---\n{clean}...\n")),
        ("quoted.yaml", clean.replace(": 5", ": '5'").replace(": 3", ": \"3\"").replace("number", "Number")),
        ("empty keys.yaml", format!("{clean}retry:\nresponse:\nsub_recipes:\nauthor:\nextensions:\n")),
        ("merged.yaml", clean.replace("  max_turns: 3", "  <<: &usual {max_turns: 3}")),
        ("desktop.yaml", format!("name: x\nisGlobal: true\nrecipe:\n{nested}")),
        ("tabs.json", format!("\u{feff}{expected:#}").replace("\n  ", "\r\n\t").replace("One 5", "One {{ a }}")),
    ] {
        home.write(&format!("work/{name}"), text);
        assert_eq!(render(&home, name, &[]), expected, "{name}");
    }
}

/// A list that repeats `leaf` ten times at each of `levels`.
fn aliases(leaf: &str, levels: usize) -> String {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, vec![format!("*a{n}"); 10].join(", "));
    format!("a0: &a0 {leaf}\n{}", (0..levels).map(level).collect::<String>())
}

#[test]
fn files_that_would_never_end_are_refused() {
    let doubling = "{% set n = namespace(s='x') %}{% for i in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}";
    for (body, message) in [
        (aliases("x", 12), "its aliases repeat too much"),
        (aliases(&"x".repeat(200_000), 3), "its aliases repeat too much"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}".into(), "too much work"),
        (doubling.into(), "too much work"),
        ("x: {{ 'x' * 99999999 }}".into(), "too much work"),
        ("x: {{ 'a' | indent(99999999999, true) }}".into(), "too much work"),
        ("{% include 'r.yaml' %}".into(), "includes itself"),
        ("{% extends 'r.yaml' %}".into(), "too much work"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "calls itself"),
        (format!("x: {}", "[".repeat(100_000)), "brackets are open"),
        (format!("x: {{{{ {}1 }}}}", "1+".repeat(50_000)), "chains over 250 operators"),
        (format!("x: {{{{ {}1 }}}}", "not -".repeat(50_000)), "chains over 250 operators"),
        (format!("{{% set a = '%}}' ~ {}1 %}}", "-".repeat(50_000)), "chains over 250 operators"),
        (format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(20_000)), "chains over 250 operators"),
        ("#".repeat(2 << 20), "larger than 1 MB"),
    ] {
        assert_contains(&validate(&home_with(&format!("prompt: go\n{body}")).capped(), 1), message);
    }
    let home = Home::new();
    home.write(".config/brant/config.yaml", aliases(&"x".repeat(200_000), 3));
    home.brant(&["config", "get", "mode"]).fails(1, "config.yaml: its aliases repeat too much");
}

#[test]
fn the_worked_recipes_are_valid_without_a_warning() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/recipes");
    let home = Home::new();
    let said = home.brant(&["recipe", "validate", "release-risk", "triage", "check-docs"]).dir(&folder).ok();
    assert_eq!((said.stdout.lines().count(), said.stderr.as_str()), (3, ""));
    let said = home.brant(&["run", "--recipe", "release-risk", "--explain"]).dir(&folder).ok().stdout;
    assert_contains(&said, "base (string, required)");
    assert_contains(&said, "uvx mcp-server-git --repository .");
}

#[test]
fn the_published_schema_takes_the_recipes_that_we_write() {
    let home = Home::new();
    let schema = home.brant(&["recipe", "schema"]).ok().json();
    let outer =
        serde_json::json!({"title": "T", "description": "D", "prompt": "go", "response": {"json_schema": schema}});
    home.write("work/r.yaml", format!("{{% raw %}}{outer}{{% endraw %}}"));
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/recipes/release-risk.yaml");
    let good = render(&home, file, &["base=v1"]);
    let mut bad = good.clone();
    bad["retry"]["checks"][0]["comand"] = "x".into();
    let answers = [bad, good].map(|recipe| crate::support::model::call("recipe__final_output", recipe));
    let model = crate::support::Model::script(answers);
    super::run(&home, &model, &[]).ok();
    assert_contains(&model.last().tool_results()[0], "'comand' not allowed");
}

#[test]
fn a_template_that_panics_the_engine_is_an_error_that_names_its_file() {
    const FAULT: &str = "{% for x in [1, 2] %}{{ loop.cycle() }}{% endfor %}";
    let (home, model) =
        (crate::support::Home::new(), crate::support::Model::new(|_, _| crate::support::model::text("ok")));
    home.write(".config/brant/recipes/faulty.yaml", format!("title: T\ndescription: D\nprompt: |\n  {FAULT}"));
    home.write(".config/brant/recipes/sound.yaml", "title: T\ndescription: Sound\nprompt: go");
    assert_eq!(home.run(&model, &["-q"]).ok().stderr, "");
    let listing = home.brant(&["recipe", "list"]).fails(0, "faulty.yaml is left out");
    assert_eq!(listing.stdout, "sound  Sound\n");
    let refused =
        home.brant(&["run", "--recipe", "faulty"]).model(&model).fails(1, "faulty.yaml: the template engine failed");
    assert_eq!(refused.stderr.lines().count(), 1);
    home.brant(&["recipe", "validate", "faulty"]).output().expect(1);

    let mut editor = home.brant(&["acp"]).model(&model).peer(serde_json::json!({}));
    editor.call("_agent/recipes", serde_json::json!({"cwd": home.path("work")}));
    let session = editor.open(&home.path("work"));
    assert_eq!(editor.prompt(&session, "go"), "end_turn");

    home.write(".config/brant/prompts/system.md", FAULT);
    home.run(&model, &[]).fails(1, "system.md: the template engine failed");
}
