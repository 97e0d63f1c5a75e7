//! Mermaid diagrams, which `mermaid-rs-renderer` lays out.

use brant_sdk::{Error, Result};
use mermaid_rs_renderer::{LayoutConfig, Theme, compute_layout, parse_mermaid_strict, render_svg};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::canvas::{Canvas, FONT, WIDTH};
use crate::input::at_most;
use crate::page::{Page, Table};
use crate::text::escape;

/// Limit: the code for `render_mermaid`, in bytes. Past it: refused.
const MAX_CODE_BYTES: usize = 20_000;
/// Limit: nodes in `render_mermaid`. Past it: refused.
const MAX_NODES: usize = 100;
/// Limit: edges in `render_mermaid`. Past it: refused.
const MAX_EDGES: usize = 150;
const TITLE: &str = "Diagram";
const IN_DATA: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'"').add(b'&').add(b'<').add(b'>');

pub fn draw(code: &str) -> Result<Page> {
    at_most(MAX_CODE_BYTES, code.len(), "bytes of code")?;
    let code = brant_sdk::text::decode(code.as_bytes());
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("```"));
    let code = lines.collect::<Vec<_>>().join("\n");
    if code.trim().is_empty() {
        return Ok(Canvas::new(TITLE, "", "").finish_empty(Table::new(&[])));
    }
    let parsed = parse_mermaid_strict(&code).map_err(|error| Error::invalid(format_args!("wrong Mermaid: {error}")))?;
    let mut graph = parsed.graph;
    at_most(MAX_NODES, graph.nodes.len(), "nodes")?;
    at_most(MAX_EDGES, graph.edges.len(), "edges")?;
    graph.node_links.clear();

    // The renderer copies a font that it finds into a cache of its own. With none, it estimates, alike on any machine.
    let theme = Theme {
        font_family: "no-such-font".into(),
        pie_colors: std::array::from_fn(crate::colour::nth),
        ..Theme::modern()
    };
    let config = LayoutConfig { fast_text_metrics: true, ..LayoutConfig::default() };
    let svg = render_svg(&compute_layout(&graph, &theme, &config), &theme, &config);
    let body = svg.trim_end().trim_end_matches("</svg>");
    let svg = format!("{body}<style>text, tspan {{ font-family: {FONT} !important }}</style></svg>");
    if !is_only_a_picture(&svg) {
        return Err(Error::invalid("a style or label holds markup or control characters; take them out"));
    }
    Ok(Page {
        title: TITLE.into(),
        figure: format!(r#"<img alt="{TITLE}" src="data:image/svg+xml,{}"/>"#, utf8_percent_encode(&svg, IN_DATA)),
        width: width_of(&svg).unwrap_or(WIDTH),
        svg,
        appendix: format!("<details><summary>Source</summary><pre>{}</pre></details>", escape(&code)),
        notes: Vec::new(),
    })
}

/// That of its `viewBox`, since some kinds of diagram give their own as a percentage.
fn width_of(svg: &str) -> Option<f64> {
    let document = roxmltree::Document::parse(svg).ok()?;
    document.root_element().attribute("viewBox")?.split_whitespace().nth(2)?.parse().ok()
}

/// The renderer copies some values, such as a style's, into its markup as they are.
fn is_only_a_picture(svg: &str) -> bool {
    const ELEMENTS: &str = "svg g defs style title desc marker clipPath linearGradient stop symbol use image \
        path rect circle ellipse line polyline polygon text tspan";
    let leads_out = |text: &str| {
        text.contains(['@', '\\']) || text.to_lowercase().split("url(").skip(1).any(|rest| !rest.starts_with('#'))
    };
    let is_inert = |attribute: roxmltree::Attribute| match attribute.name() {
        "href" => attribute.value().starts_with('#') || attribute.value().starts_with("data:image/png"),
        name => name.starts_with("data-") || !(name.starts_with("on") || leads_out(attribute.value())),
    };
    roxmltree::Document::parse(svg).is_ok_and(|document| {
        document.descendants().filter(roxmltree::Node::is_element).all(|node| {
            let name = node.tag_name().name();
            ELEMENTS.split(' ').any(|known| known == name)
                && node.attributes().all(is_inert)
                && !(name == "style" && node.children().filter_map(|child| child.text()).any(leads_out))
        })
    })
}
