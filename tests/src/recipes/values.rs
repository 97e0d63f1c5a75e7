//! A value is data, wherever it stands.

use serde_json::json;

use super::{home_with, render, run};
use crate::support::{Home, Model, assert_contains, model};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\"", "'", "\\", "\\n", ": ", " #", "\n", "\r\n", "\r", "\t", "  ", "\n  ", "{{ v0 }}", "{% if", "%}", "{#", "}}",
    "\nprompt: x", "\n---\n", "- ", "*a", "&a", "!!int", "|", ">", "[", "{", ",", "null", "~", "1.10", "true", "=",
    "$(touch ran)", "`touch ran`", "; touch ran", "$HOME", "${", ")", "*", "é", "😀", "\u{85}", "\u{2028}", "\u{feff}",
    "\u{1b}", "\u{f0000}0\u{f0000}", "\u{f0001}", "\u{f0002}", "word",
];

/// Seeded strings, the empty one among them, with the `parameters` and the flags that give them as `v0`, `v1`...
fn strings(seed: u64, count: usize) -> (Vec<String>, String, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut piece = move || match random.u8(..8) {
        0 => random.char('\u{1}'..).to_string(),
        _ => FRAGMENTS[random.usize(..FRAGMENTS.len())].into(),
    };
    let values: Vec<String> = (0..count).map(|index| (0..index % 9).map(|_| piece()).collect()).collect();
    let parameters: String = (0..count).map(|index| format!("  - key: v{index}\n")).collect();
    let flags = values.iter().enumerate().map(|(index, value)| format!("--params=v{index}={value}")).collect();
    (values, format!("parameters:\n{parameters}"), flags)
}

#[test]
fn any_string_reaches_the_model_byte_for_byte() {
    let styles =
        ["prompt: |-\n  <TEXT>", "prompt: >-\n  <TEXT>", "prompt: \"<TEXT>\"", "prompt: '<TEXT>'", "prompt: <TEXT>"];
    let json = r#"{"title": "T", "description": "D", "prompt": "<TEXT>", "parameters": KEYS}"#;
    for (seed, style) in styles.into_iter().chain([json]).enumerate() {
        let (values, parameters, flags) = strings(seed as u64, 200);
        let slots: Vec<_> = (0..values.len()).map(|index| format!("{{{{ v{index} }}}}")).collect();
        let (text, model) = (style.replace("TEXT", &slots.join("|")), Model::script([model::text("ok")]));
        let home = home_with(&format!("extensions: []\n{parameters}{text}\n"));
        if style == json {
            let keys: Vec<_> = (0..values.len()).map(|index| json!({"key": format!("v{index}")})).collect();
            home.write("work/r.yaml", text.replace("KEYS", &json!(keys).to_string()));
        }
        run(&home, &model, &flags.iter().map(String::as_str).collect::<Vec<_>>()).ok();
        assert_contains(&model.last().texts("user").concat(), &format!("<{}>", values.join("|")));
    }
}

#[test]
fn any_string_reaches_a_check_as_one_word() {
    let (values, parameters, flags) = strings(99, 120);
    let places = ["{{ V }}", "\"{{ V }}\"", "'{{ V }}'", "\"$(printf %s. {{ V }})\"", "x\\ {{ V }}'y'"];
    let line = |index: usize| {
        let word = places[index % places.len()].replace('V', &format!("v{index}"));
        format!("        printf '%s\\0' {word} >> seen # it's {{{{ v{index} }}}}\n")
    };
    let lines: String = (0..values.len()).map(line).collect();
    let retry = format!("retry:\n  max_retries: 0\n  checks:\n    - command: |\n{lines}");
    let home = home_with(&format!("prompt: go\n{parameters}{retry}"));
    run(&home, &Model::script([model::text("ok")]), &flags.iter().map(String::as_str).collect::<Vec<_>>()).ok();
    let expected = values.iter().enumerate().map(|(index, value)| match index % places.len() {
        3 => format!("{value}.\0"),
        4 => format!("x {value}y\0"),
        _ => format!("{value}\0"),
    });
    assert_eq!(home.read("work/seen"), expected.collect::<String>());
    assert!(!home.path("work/ran").exists());
}

#[test]
fn a_value_is_refused_where_a_shell_would_compute_with_it() {
    for command in ["test $(( {{ v }} )) = 1", "cat <<'END' {{ v }}"] {
        let retry = json!({"max_retries": 0, "checks": [{"command": command}]});
        let home = home_with(&format!("prompt: go\nparameters: [{{key: v}}]\nretry: {retry:#}"));
        render(&home, "r", &["v=12"]);
        home.brant(&["run", "--recipe", "r", "--params", "v=a[$(b)]"]).fails(1, "first set a variable to it");
    }
}

#[test]
fn a_value_is_refused_where_another_shell_would_read_it_as_code() {
    let recipe = |command| {
        format!(
            "parameters: [{{key: v}}]\nprompt: go\nretry:\n  max_retries: 1\n  checks:\n  - type: shell\n    command: |-\n      {command}"
        )
    };
    let render = |command| {
        let home = home_with(&recipe(command));
        home.brant(&["run", "--render-recipe", "--recipe", "r.yaml", "--params", "v=x; true"]).output()
    };
    for command in ["bash -ec 'test -f {{ v }}'", "eval \"test -f {{ v }}\""] {
        crate::support::assert_contains(&render(command).expect(1).stderr, "would be code in a script");
    }
    render("sh -c 'test -f \"$1\"' sh '{{ v }}'").expect(0);
}

#[test]
fn indent_gives_what_its_author_meant() {
    for (prompt, expected) in [
        ("|-\n  A\n  {{ v | indent(2) }}\n  Z", "A\none\nb: c\n\n  d\nZ"),
        ("|-\n  A\n    {{ v | indent(4) }}\n  Z", "A\n  one\n  b: c\n\n    d\nZ"),
        ("|-\n  A\n{{ v | indent(4, first=True) }}\n  Z", "A\n  one\n  b: c\n\n    d\nZ"),
        ("|-\n    A: {{ v | indent(2) | upper }}", "A: ONE\nB: C\n\n  D"),
        ("{{ v | indent(2) }}", "one\nb: c\n\n  d"),
    ] {
        let home = home_with(&format!("parameters: [{{key: v}}]\nprompt: {prompt}"));
        assert_eq!(render(&home, "r", &["v=one\nb: c\n\n  d\n"])["prompt"], expected, "{prompt}");
    }
}

#[test]
fn values_have_their_types() {
    let check = |kind: &str, value: &str, template: &str, expected: Result<&str, &str>| {
        let parameter = format!("parameters:\n  - key: v\n    input_type: {kind}\n");
        let (home, param) = (home_with(&format!("{parameter}prompt: |-\n  {template}")), format!("v={value}"));
        home.write("work/notes.txt", "\u{feff}a: {{ b }}\n");
        match expected {
            Ok(prompt) => assert_eq!(render(&home, "r", &[&param])["prompt"], prompt),
            Err(message) => drop(home.brant(&["run", "--recipe", "r", "--params", &param]).fails(1, message)),
        }
    };
    let flag = r#"{{ v }}{% if v %} on{% endif %}{% if v == "false" %} off{% endif %}{% if v == true %}!{% endif %}"#;
    check("boolean", "false", flag, Ok("false off"));
    check("Boolean", "YES", flag, Ok("true on!"));
    check("boolean", "maybe", flag, Err("`v`: expected true or false, found `maybe`"));
    check("number", "1.50", "{{ v }} {{ v * 2 }} {{ 'big' if v > 10 else 'small' }}", Ok("1.50 3.0 small"));
    check("number", "3", "{% for i in range(v) %}{{ i }}{% endfor %}{{ '!' if v == '3' }}", Ok("012!"));
    check("number", "abc", "{{ v }}", Err("expected a number, found `abc`"));
    check("date", "2026-02-28", "{{ v }}", Ok("2026-02-28"));
    check("date", "2026-02-30", "{{ v }}", Err("expected a date"));
    check("select\n    options: [low, 2]", "LOW", "{{ v }}", Ok("low"));
    check("select\n    options: [low, 2]", "high", "{{ v }}", Err("expected one of low, 2, found `high`"));
    check("file", "notes.txt", "{{ v }}", Ok("a: {{ b }}\n"));
    check("file", "gone.txt", "{{ v }}", Err("gone.txt"));
}

#[test]
fn values_stand_for_numbers_and_arguments() {
    let home = home_with(
        "prompt: go\nparameters: [{key: n, default: 7}, {key: a, default: 1.10}]\nsettings: {max_turns: {{ n }} }\n\
         extensions:\n  - {name: s, cmd: s, args: [{{ a }}, 3.10], timeout: {{ n }} }\n\
         response:\n  json_schema:\n    maxProperties: {{ n }}\n    title: '{{ n }}'\n",
    );
    let recipe = render(&home, "r", &[]);
    assert_eq!(recipe["settings"], json!({"max_turns": 7}));
    assert_eq!(recipe["response"]["json_schema"], json!({"maxProperties": 7, "title": "7"}));
    assert_eq!(recipe["extensions"][0]["timeout"], 7);
    assert_eq!(render(&home, "r", &["a=x, y"])["extensions"][0]["args"], json!(["x, y", "3.10"]));
}

#[test]
fn templates_include_and_extend() {
    let home = Home::new();
    let base = "title: T\ndescription: D\nparameters: [{key: who}]\nprompt: |-\n  {% block task %}Base{% endblock %}";
    home.write("work/base.yaml", base);
    home.write("work/team/item.txt", "[{{ item }} {{ who }}]");
    let task = "{{ super() }} {% for item in [1, 2] %}{% include 'item.txt' %}{% endfor %} {{ two words }} {{'{{x}}'}}";
    home.write("work/team/r.yaml", format!("{{% extends '../base.yaml' %}}{{% block task %}}{task}{{% endblock %}}"));
    assert_eq!(render(&home, "team/r.yaml", &["who=a: b"])["prompt"], "Base [1 a: b][2 a: b] {{ two words }} {{x}}");
}

#[test]
fn the_user_is_asked_for_a_value_where_there_is_a_terminal() {
    let home =
        home_with("prompt: Greet {{ who }}\nparameters: [{key: who, requirement: user_prompt, description: Whom}]");
    let model = Model::script([model::text("Hello")]);
    run(&home, &model, &[]).fails(1, "no value was given for the parameter who (string, required): Whom");
    let mut terminal = run(&home, &model, &[]).on_terminal(100);
    terminal.sees("who: Whom");
    // Keys that come at once after a question appears are taken for typing ahead.
    std::thread::sleep(std::time::Duration::from_millis(600));
    terminal.press("a: b\r").sees("Hello");
    terminal.ends(0);
    assert_contains(&model.last().texts("user").concat(), "Greet a: b");
}

#[test]
fn a_number_keeps_its_spelling_and_still_computes() {
    let check = |value: &str, cases: &[(&str, &str)]| {
        let lines: String = cases.iter().map(|(template, _)| format!("\n  é {template}")).collect();
        let home = home_with(&format!("parameters: [{{key: v, input_type: number}}]\nprompt: |-{lines}"));
        let expected: Vec<_> = cases.iter().map(|(_, text)| format!("é {text}")).collect();
        let recipe = render(&home, "r", &[&format!("v={value}")]);
        assert_eq!(recipe["prompt"].as_str().unwrap().lines().collect::<Vec<_>>(), expected);
    };
    for value in
        ["3.10", "007", "12345678901234567890", "1e3", "+5", "-0.50", "123456789012345678901234567890123456789012"]
    {
        let templates = [
            "{{ '' ~ v }}",
            "{{ v | trim }}",
            "{{ v | string | replace('x', v) }}",
            "{% set other = v %}{{ other }}",
            "{% for item in [] + [v] %}{{ item }}{% endfor %}",
            "{{ [v] | join(',') }}",
            "{{ {'key': v}.key | default(1) }}",
            "{{ v if v else 'none' }}",
            "{% macro show(it) %}{{ it }}{% endmacro %}{{ show(v) }}",
            "{{ '%s' | format(v) }}",
        ];
        check(value, &templates.map(|template| (template, value)));
    }
    check(
        "007",
        &[
            ("{{ v + 1 }} {{ -v }} {{ 2 ** v }} {{ (v or 1) // 2 }} {{ -v | abs }}", "8 -7 128 3 7"),
            ("{% set n = v %}{{ n * 2 }} {{ n }} {{ 'same' if n == '007' and n == 7 }}", "14 007 same"),
            ("{{ 'yes' if v < 10 and 6 < v <= 7 and v in [7] and v not in [1] and v in ['007'] }}", "yes"),
            ("{{ 'yes' if v is odd and v is number and 14 is divisibleby v and v is defined }}", "yes"),
            ("{{ range(v) | last }} {{ 'abcdefghi'[v] }} {{ 'abcdefghi'[v:] }} {{ '%03x' | format(v) }}", "6 h hi 007"),
            (
                "{% set all = [v, 10] %}{{ all | sum }} {{ all | max }} {{ all[0] + 1 }} {{ all | first + 1 }}",
                "17 10 8 8",
            ),
            ("{% macro next(n) %}{{ n + 1 }}{% endmacro %}{{ next(v) }} {{ [v] | map('int') | first }}", "8 7"),
            ("{% for i in [7] %}{{ i }}{% endfor %} {{ v * 1 }} {{ (1 not in [v]) | int + 1 }}", "7 7 2"),
            ("{% filter upper %}a{{ v }}{% endfilter %}", "A007"),
        ],
    );
    check(
        "3.10",
        &[("{{ v | round | int }} {{ '%.3f of %s' | format(v, v) }} {{ 'no' if not v > 3.9 }}", "3 3.100 of 3.10 no")],
    );
    check("0.00", &[("{{ 'on' if v else 'off' }}", "off")]);
    check("12345678901234567890", &[("{{ v + 1 }}", "12345678901234567891")]);

    let home = Home::new();
    let parameter = r#"{"key": "v", "input_type": "number", "default": 3.10}"#;
    home.write(
        "work/r.json",
        format!(r#"{{"title": "T", "description": "D", "prompt": "{{{{ v }}}}", "parameters": [{parameter}]}}"#),
    );
    assert_eq!(render(&home, "r", &[])["prompt"], "3.10");
}
