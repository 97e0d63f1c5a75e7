//! Charts with too much in them.

use serde_json::{Value, json};

use super::{check_calls, limit, stating, vast};
use crate::computer::samples;
use crate::support::Home;

/// One more than the limit of what `make` gives for each number.
fn too_many(name: &str, make: impl Fn(usize) -> Value) -> (Value, String) {
    ((0..=limit(name)).map(make).collect(), stating(name, "over the limit of {N};"))
}

fn label(number: usize) -> Value {
    format!("n{number}").into()
}

#[test]
fn data() {
    let case = |tool: &'static str, (many, refusal): (Value, String), data: fn(Value) -> Value| {
        (tool, json!({"data": data(many)}), refusal)
    };
    let (chart, donut, radar) =
        ("autovisualiser__show_chart", "autovisualiser__render_donut", "autovisualiser__render_radar");
    let (sankey, treemap) = ("autovisualiser__render_sankey", "autovisualiser__render_treemap");
    let long = |name| (json!("x".repeat(limit(name) + 1)), stating(name, "over the limit of {N};"));
    let titled = |title| json!({"type": "bar", "title": title, "datasets": []});
    let one = |_| json!(1);
    let dataset = |_| json!({"data": [1]});
    let node = |number| json!({"name": label(number), "value": 1});
    let link = |_| json!({"source": "a", "target": "b", "value": 1});
    let category = |number| json!({"name": "a", "value": 1, "category": label(number)});
    let tree = |children| json!({"name": "a", "children": children});
    let cases = [
        case(chart, long("autovisualiser::input::MAX_BYTES"), titled),
        case(chart, long("input::MAX_LABEL"), titled),
        case(chart, too_many("chart::MAX_DATASETS", dataset), |it| json!({"type": "bar", "datasets": it})),
        case(chart, too_many("chart::MAX_VALUES", one), |it| json!({"type": "bar", "datasets": [{"data": it}]})),
        case(donut, too_many("donut::MAX_CHARTS", |_| json!({"values": [1]})), |it| it),
        case(donut, too_many("donut::MAX_SLICES", one), |it| json!({"values": it})),
        case(radar, too_many("radar::MAX_LABELS", label), |it| json!({"labels": it, "datasets": []})),
        case(radar, too_many("radar::MAX_DATASETS", dataset), |it| json!({"labels": ["a"], "datasets": it})),
        case(
            sankey,
            too_many("sankey::MAX_NODES", |number| json!({"name": label(number)})),
            |it| json!({"nodes": it, "links": []}),
        ),
        case(sankey, too_many("sankey::MAX_LINKS", link), |it| json!({"nodes": [], "links": it})),
        case(treemap, too_many("treemap::MAX_NODES", node), tree),
        case(treemap, too_many("treemap::MAX_CATEGORIES", category), tree),
        case(
            "autovisualiser__render_chord",
            too_many("chord::MAX_LABELS", label),
            |it| json!({"labels": it, "matrix": []}),
        ),
        case(
            "autovisualiser__render_map",
            too_many("map::MAX_MARKERS", |_| json!({"lat": 0, "lng": 0})),
            |it| json!({"markers": it}),
        ),
    ];
    check_calls(&Home::new().capped(), "autovisualiser", &cases);
}

#[test]
fn diagrams() {
    let case = |name: &str, line: fn(usize) -> String| {
        let code = format!("flowchart TD\n{}", (0..=limit(name)).map(line).collect::<String>());
        ("autovisualiser__render_mermaid", json!({"mermaid_code": code}), stating(name, "over the limit of {N};"))
    };
    let cases = [
        case("mermaid::MAX_CODE_BYTES", |_| "a".into()),
        case("mermaid::MAX_NODES", |number| format!("n{number}\n")),
        case("mermaid::MAX_EDGES", |number| format!("a{} --> b{}\n", number / 20, number % 20)),
    ];
    check_calls(&Home::new().capped(), "autovisualiser", &cases);
}

#[test]
fn tables() {
    let home = Home::new().capped();
    vast(&home, "work/vast.csv", "");
    home.write("work/bomb.xlsx", samples::xlsx("", Some(4_000_000_000)));
    home.write("work/long.csv", "1,2\n".repeat(limit("cells::MAX_ROWS") + 1));
    home.write("work/wide.csv", "1,".repeat(limit("cells::MAX_COLUMNS") + 1));
    let case = |path: &str, name: &str, refusal: &str| {
        let arguments = json!({"data": {"type": "bar"}, "table": {"path": path}});
        ("autovisualiser__show_chart", arguments, stating(name, refusal))
    };
    let cases = [
        case("vast.csv", "cells::MAX_FILE_BYTES", "bytes are over the limit of {N};"),
        case("bomb.xlsx", "cells::MAX_UNPACKED_BYTES", "unpacks to over {MB} MB"),
        case("long.csv", "cells::MAX_ROWS", "rows are over the limit of {N};"),
        case("wide.csv", "cells::MAX_COLUMNS", "columns are over the limit of {N};"),
    ];
    check_calls(&home, "autovisualiser", &cases);
}
