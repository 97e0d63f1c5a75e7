//! Manifests, the libraries that hold them, and recipes.

use brant_automation::recipe::{Template, Values};
use brant_loader::manifest;
use serde_json::Value;

use super::fuzz;
use crate::support::plugins::repository;

const MANIFESTS: [&str; 4] = [
    include_str!("../../../plugins/providers/bedrock/manifest.json"),
    include_str!("../../../plugins/extensions/platform/manifest.json"),
    include_str!("../../../plugins/guards/telemetry/manifest.json"),
    r#"{"name": "a", "version": "1.0.0-b+c", "interfaces": ["provider/1", "provider/2"],
        "providers": [{"id": "a", "config": {"b": [[1]]}}], "needs": {"read": ["~/a", "$WORKSPACE/b"], "write": ["/c"]}}"#,
];
const RECIPES: [&str; 4] = [
    include_str!("../../../examples/recipes/triage.yaml"),
    r#"title: &t T
description: *t
parameters:
  - {key: a, input_type: string, requirement: optional, default: "x\ny", description: A}
  - {key: n, input_type: number, requirement: required, description: N}
prompt: |
  {% for i in range(n) if n == "2" %}{{ a | indent(2) }} {{ two words }}{% else %}{# no #}{% endfor %}
  {% raw %}{{ b }}{% endraw %}{% macro m(c) %}{{ c ~ {"d": [1]}.d[0] }}{% endmacro %}{{- m(a[1:]) -}}
retry:
  max_retries: {{ n }}
  checks: [{type: shell, command: "test \"{{ a }}\" = '{{ n }}' && echo $({{ a }}) <<E"}]
  on_failure: rm {{ a }}
"#,
    r#"{"title": "T", "description": "D", "prompt": "{% if a %}{{ a ~ \"é\" }}{% elif 1 %}{% endif %}",
 "parameters": [{"key": "a", "input_type": "select", "options": ["b"], "requirement": "required", "description": "A"}],
 "response": {"json_schema": {"type": "object", "properties": {"c": {"type": "string", "pattern": "^a"}}}}}"#,
    r#"recipe:
  <<: {title: T, description: D}
  instructions: >-
    {% block b %}{% set c = recipe_dir | upper %}{{ c }}{% endblock %}
  settings: {temperature: 1.10, max_turns: "3"}
  extensions: [developer, {type: stdio, name: s, cmd: c, args: [1], envs: {A: b}}]
  sub_recipes: [{name: s, path: "{{ recipe_dir }}/absent.yaml", values: {a: 1}}]
"#,
];
const SYNTAX: [&str; 30] = [
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "#}",
    "{{ a }}",
    "{% raw %}",
    "{% if a %}",
    "{% elif a %}",
    "{% endif %}",
    "|e",
    "+1",
    "-",
    "not ",
    "(",
    "[",
    "]",
    "{",
    "}",
    ": ",
    "- ",
    "\n  ",
    "&a ",
    "*a",
    "!t ",
    "? ",
    "---\n",
    "$(",
    "`",
];

#[test]
fn manifests() {
    fuzz("texts::manifests", 500, |fuzzer| {
        let trees = MANIFESTS.map(|text| serde_json::from_str::<Value>(text).unwrap());
        assert!(MANIFESTS.iter().all(|text| manifest::parse(text.as_bytes()).is_ok()));
        for round in 0..fuzzer.rounds {
            let (mut tree, other) = (fuzzer.mutator.pick(&trees).clone(), fuzzer.mutator.pick(&trees));
            fuzzer.mutator.json(&mut tree, other);
            let words = ["[", "{\"a\":", "/", "..", "$"];
            let text = if round % 2 == 0 { tree.to_string() } else { fuzzer.mutator.text(&MANIFESTS, &words) };
            if let Ok(found) = fuzzer.attempt(text.as_bytes(), || manifest::parse(text.as_bytes())) {
                assert_eq!(manifest::parse(&serde_json::to_vec(&found).unwrap()).unwrap().name, found.name);
            }
        }
    });
}

#[test]
fn libraries() {
    fuzz("texts::libraries", 500, |fuzzer| {
        let good = std::fs::read(repository().join(crate::frozen::LIBRARY)).unwrap();
        assert_eq!(manifest::read_for_any_system(&good).unwrap().name, "frozen");
        for _ in 0..fuzzer.rounds {
            let (mut bytes, mutator) = (good.clone(), &mut fuzzer.mutator);
            // The headers lie at the two ends, and a change of length would only move them.
            for _ in 0..mutator.random.usize(1..9) {
                let offset = mutator.random.usize(..2048);
                bytes[if mutator.random.bool() { offset / 4 } else { good.len() - 1 - offset }] = mutator.random.u8(..);
            }
            let _ = fuzzer.attempt(&bytes, || manifest::read_for_any_system(&bytes));
        }
    });
}

#[test]
fn recipes() {
    fuzz("texts::recipes", 100, |fuzzer| {
        let dir = std::env::current_dir().unwrap();
        let template = |text: &str| Template { dir: dir.clone(), text: text.into(), ..Template::default() };
        let values = Values::from([("a".into(), "b".into()), ("n".into(), "2".into())]);
        template(RECIPES[2]).render(&values, &dir).unwrap();
        fuzzer.texts(&RECIPES, &SYNTAX, |text| {
            let template = template(text);
            let _ = (template.render(&values, &dir), template.link("a", &values));
        });
    });
}
