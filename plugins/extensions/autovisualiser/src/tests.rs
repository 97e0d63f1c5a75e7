use brant_sdk::testing::{TestHost, TestInstance};
use brant_sdk::{Content, Result};
use serde_json::{Map, Value, json};

use crate::text;

const MARKUP: &str = "</svg><script>alert(1)</script> <b>R&D</b>";

fn open() -> TestInstance {
    TestHost::new(crate::PLUGIN).open().unwrap()
}

/// A call for each kind of picture, with this label in every place that takes one.
fn gallery(label: &str) -> Map<String, Value> {
    let label = json!(label).to_string();
    serde_json::from_str(&include_str!("../gallery.json").replace("LABEL", &label[1..label.len() - 1])).unwrap()
}

fn empty() -> [(&'static str, Value); 9] {
    [
        ("show_chart", json!({"type": "bar", "title": "Sales", "datasets": []})),
        ("show_chart", json!({"type": "line", "labels": ["a"], "datasets": [{"data": [null]}]})),
        ("render_donut", json!([{"values": [0, 0]}])),
        ("render_radar", json!({"labels": [], "datasets": []})),
        ("render_sankey", json!({"nodes": [], "links": []})),
        ("render_chord", json!({"labels": ["a"], "matrix": [[0]]})),
        ("render_treemap", json!({"name": "Disk", "children": []})),
        ("render_mermaid", json!(" ")),
        ("render_map", json!({"markers": []})),
    ]
}

/// The page, which is checked to be well-formed, free of scripts, and drawn with real numbers.
fn page(visualiser: &TestInstance, tool: &str, data: &Value) -> Result<String> {
    let name = if tool == "render_mermaid" { "mermaid_code" } else { "data" };
    let result = visualiser.tool(tool, json!({name: data}))?;
    let Some(Content::Resource { resource }) = result.content.last() else { panic!("{result:?}") };
    let html = resource.text.clone().unwrap();
    let document = roxmltree::Document::parse(html.strip_prefix("<!DOCTYPE html>").unwrap()).unwrap();
    for node in document.descendants() {
        assert!(!["script", "b"].contains(&node.tag_name().name()), "{html}");
        let is_broken = |value: &str| value.contains("NaN") || value.contains("inf");
        assert!(!node.attributes().any(|it| it.name() != "src" && is_broken(it.value())), "{tool} {data}: {node:?}");
    }
    Ok(html)
}

/// With `GALLERY=DIR`, the pages are left there to be looked at.
fn keep(name: &str, html: &str) {
    if let Some(dir) = std::env::var_os("GALLERY") {
        std::fs::write(std::path::Path::new(&dir).join(format!("{name}.html")), html).unwrap();
    }
}

#[test]
fn every_kind_keeps_any_label_whole_and_as_text() {
    let long = "Research, development and other long-term investment in the northern and western districts, before tax";
    let visualiser = open();
    for (variant, label) in [("plain", "Example"), ("long", long), ("markup", MARKUP)] {
        for (kind, call) in gallery(label) {
            let html = page(&visualiser, call[0].as_str().unwrap(), &call[1]).unwrap();
            keep(&format!("{variant}-{kind}"), &html);
            assert!(html.contains(&text::escape(label)), "{variant} {kind}");
        }
    }
}

#[test]
fn the_other_mermaid_diagrams_are_drawn() {
    let diagrams = [
        "classDiagram\nAnimal <|-- Duck\nAnimal : +int age\nDuck : +swim()",
        "stateDiagram-v2\n[*] --> Idle\nIdle --> Busy : start\nBusy --> [*]",
        "erDiagram\nCUSTOMER ||--o{ ORDER : places\nORDER {\nint id PK\n}",
        "gantt\ntitle Plan\ndateFormat YYYY-MM-DD\nsection Work\nBuild :a, 2025-01-06, 10d\nTest :after a, 5d",
        "pie title Pets\n\"Dogs\" : 3\n\"Cats\" : 2",
        "mindmap\n  root((Trip))\n    Tickets\n    Hotel",
        "timeline\ntitle Releases\n2024 : One\n2025 : Two",
        "gitGraph\ncommit\nbranch next\ncommit\ncheckout main\nmerge next",
        "graph TD\nsubgraph Mail\nA[\"me@example.com\"] --> B[(Store)]\nend\nstyle A fill:#fde\nclick A \"https://example.com\"",
    ];
    for (index, code) in diagrams.into_iter().enumerate() {
        let html = page(&open(), "render_mermaid", &json!(code)).unwrap_or_else(|error| panic!("{code}: {error}"));
        keep(&format!("mermaid-{index}"), &html);
        assert!(html.contains("%3Ctext") && !html.contains("href"), "{code}");
    }
}

#[test]
fn a_picture_of_nothing_says_so() {
    for (index, (tool, data)) in empty().iter().enumerate() {
        let html = page(&open(), tool, data).unwrap();
        keep(&format!("empty-{index}"), &html);
        assert!(html.contains(if *tool == "render_map" { ">There are no markers.<" } else { ">No data<" }), "{tool}");
    }
}

#[test]
fn any_numbers_give_a_picture_or_an_error() {
    fn scramble(value: &mut Value, random: &mut fastrand::Rng) {
        let odd = [0.0, 0.0, 1.0, 1.0, 1e-300, 1e-99, 0.1, 89.0, 1e15, 1e100, 1e15 + 1.0];
        match value {
            Value::Number(_) => *value = json!(odd[random.usize(..odd.len())]),
            Value::Array(items) => items.iter_mut().for_each(|item| scramble(item, random)),
            Value::Object(fields) => fields.values_mut().for_each(|field| scramble(field, random)),
            _ => {}
        }
    }
    let (visualiser, mut random, mut drawn) = (open(), fastrand::Rng::with_seed(1), 0);
    for call in gallery("a").values().filter(|call| !call[1].is_string()).cycle().take(144) {
        let mut data = call[1].clone();
        scramble(&mut data, &mut random);
        match page(&visualiser, call[0].as_str().unwrap(), &data) {
            Ok(_) => drawn += 1,
            Err(error) => assert!(error.message.contains("off the globe"), "{data}: {error}"),
        }
    }
    assert!(drawn >= 108, "{drawn}");
}

#[test]
fn wrong_data_is_refused_with_its_place() {
    let chart = |dataset: Value| json!({"type": "bar", "labels": ["a"], "datasets": [dataset]});
    let sankey = |links: &[(&str, &str)]| {
        let links: Vec<_> = links.iter().map(|(from, to)| json!({"source": from, "target": to, "value": 1})).collect();
        json!({"nodes": [{"name": "a"}, {"name": "b"}], "links": links})
    };
    let cases = [
        ("show_chart", chart(json!({"data": ["12%"]})), r#"datasets[0].data[0]: "12%" is not a plain number"#),
        ("show_chart", chart(json!({"data": ["NaN"]})), "not a plain number"),
        ("show_chart", chart(json!({"data": [1, 2]})), "more values than the 1 labels"),
        ("show_chart", chart(json!({"data": vec![1; 10_001]})), "10001 values are over the limit of 10000"),
        ("show_chart", chart(json!({"data": [1], "borderColor": "red\" x=\""})), "expected a CSS colour"),
        ("render_donut", json!([{"values": [1, -2]}]), "[0].values[1]: -2 is negative"),
        ("render_donut", json!("[{"), "not JSON"),
        ("render_radar", json!({"labels": [1, 2, 3], "datasets": [{"data": [1]}]}), "datasets[0] needs 3 values"),
        ("render_sankey", sankey(&[("a", "c")]), "links[0] names `c`"),
        ("render_sankey", sankey(&[("b", "a"), ("b", "b")]), "loop through `b`"),
        ("render_chord", json!({"labels": ["a", "b"], "matrix": [[1, 2], [3]]}), "2 rows of 2 values"),
        ("render_map", json!({"markers": [{"lat": 139, "lng": 35}]}), "markers[0] is off the globe"),
        ("render_mermaid", json!("Hello there"), "wrong Mermaid"),
        ("render_mermaid", json!("flowchart LR\nA-->B\nstyle A fill:red\" onclick=\"f()"), "holds markup"),
    ];
    for (tool, data, expected) in cases {
        let message = page(&open(), tool, &data).map_or_else(|error| error.message, |_| "it was drawn".into());
        assert!(message.contains(expected), "{expected:?} is not in {message:?}");
    }
}

#[test]
fn data_as_models_write_it_gives_the_same_page() {
    let draw = |data| page(&open(), "render_donut", &data).unwrap();
    let clean = draw(json!([{"values": [1, 2.5], "labels": ["2024", "b"]}]));
    assert_eq!(draw(json!({"values": ["1", " 2.5"], "labels": [2024, "b"], "title": null, "type": "donut"})), clean);
    assert_eq!(draw(json!(r#"[{"values": [{"label": 2024, "value": 1}, {"label": "b", "value": 2.5}]}]"#)), clean);
}

#[test]
fn bars_are_as_long_as_their_values() {
    let data = json!({"type": "bar", "labels": ["a", "b"], "datasets": [{"data": [50, 100]}]});
    let html = page(&open(), "show_chart", &data).unwrap();
    let height = |tip: &str| {
        let path = html.lines().find(|line| line.contains(tip)).unwrap();
        let numbers: Vec<f64> = path.split([',', 'H', 'V']).filter_map(|part| part.parse().ok()).collect();
        numbers[2] - numbers[0]
    };
    assert_eq!([height("a: 50"), height("b: 100")], [190.0, 380.0]);
}

#[test]
fn a_map_crosses_the_date_line_and_counts_what_it_leaves_out() {
    let markers = json!([{"lat": -18.1, "lng": 178.4}, {"lat": -13.8, "lng": -171.8}]);
    let html = page(&open(), "render_map", &json!({"markers": markers})).unwrap();
    assert!(html.contains("<title>Fiji<") && !html.contains("<title>Brazil<") && html.contains("Permission to use"));
    let elsewhere = json!({"markers": markers, "center": {"lat": 50, "lng": 10}, "zoom": 5});
    assert!(page(&open(), "render_map", &elsewhere).unwrap().contains("Markers outside this view: 2 of 2."));
}

#[test]
fn numbers_are_written_in_full() {
    let written = [0.1 + 0.2, -0.0, 2024.0, -123456.5, 0.00004, 123456789012345.0, 2.5e20].map(text::number);
    assert_eq!(written, ["0.3", "0", "2,024", "-123,456.5", "0.00004", "123,456,789,012,345", "2.5e20"]);
}
