//! Sankey diagrams.

use brant_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Names;
use crate::canvas::{Area, Canvas, LINE, MARGIN, Point, SIZE, START, WIDTH};
use crate::colour;
use crate::input::{Amount, Label, at_most};
use crate::page::{Page, Table};
use crate::scale::{greatest, spread};
use crate::text::{clip, number, width, wrap};

/// Limit: nodes in `render_sankey`. Past it: refused.
const MAX_NODES: usize = 200;
/// Limit: links in `render_sankey`. Past it: refused.
const MAX_LINKS: usize = 1_000;
const NODE_WIDTH: f64 = 14.0;
const GAP: f64 = 20.0;

#[derive(Deserialize, JsonSchema)]
pub struct Sankey {
    nodes: Vec<Node>,
    links: Vec<Link>,
    title: Option<Label>,
}

#[derive(Deserialize, JsonSchema)]
struct Node {
    name: Label,
    category: Option<Label>,
}

#[derive(Deserialize, JsonSchema)]
struct Link {
    /// A node's name.
    source: Label,
    target: Label,
    value: Amount,
}

struct Flow {
    /// The source and the target.
    ends: [usize; 2],
    value: f64,
}

#[derive(Clone, Copy, Default)]
struct Place {
    column: usize,
    value: f64,
    top: f64,
    height: f64,
}

pub fn draw(Sankey { nodes, links, title }: Sankey) -> Result<Page> {
    at_most(MAX_NODES, nodes.len(), "nodes")?;
    at_most(MAX_LINKS, links.len(), "links")?;
    let (mut flows, mut table) = (Vec::new(), Table::new(&["From", "To", "Value"]));
    for (index, Link { source, target, value }) in links.iter().enumerate() {
        let find = |name: &str| {
            let named = nodes.iter().position(|node| node.name.0 == name);
            let found = named.or(name.parse().ok().filter(|index| *index < nodes.len()));
            found.ok_or_else(|| Error::invalid(format_args!("links[{index}] names `{name}`; add it to `nodes`")))
        };
        let ends = [find(source)?, find(target)?];
        table.add(&[&nodes[ends[0]].name, &nodes[ends[1]].name, &number(value.0)]);
        flows.extend((value.0 > 0.0).then_some(Flow { ends, value: value.0 }));
    }
    let mut canvas = Canvas::new("Sankey diagram", &title.unwrap_or_default(), "");
    if flows.is_empty() {
        return Ok(canvas.finish_empty(table));
    }
    let mut places = rank(&nodes, &flows)?;
    let mut columns = vec![Vec::new(); places.iter().map(|place| place.column + 1).max().unwrap_or(0)];
    for (node, place) in places.iter().enumerate().filter(|(_, place)| place.value > 0.0) {
        columns[place.column].push(node);
    }
    let last = columns.len() - 1;
    let caption = |node: usize| width(&nodes[node].name, SIZE) + width(&number(places[node].value), SIZE) + 16.0;
    let last_room = greatest(columns[last].iter().map(|node| caption(*node))).min(220.0) + NODE_WIDTH;
    let step = ((WIDTH - 2.0 * MARGIN - last_room) / last as f64).max(130.0);
    canvas.width = step * last as f64 + last_room + 2.0 * MARGIN;

    let (mut categories, has_categories) = (Names::default(), nodes.iter().any(|node| node.category.is_some()));
    let shade = |(index, node): (usize, &Node)| match has_categories {
        true => colour::nth(categories.place(node.category.as_deref().unwrap_or_default())),
        false => colour::nth(index),
    };
    let colours: Vec<_> = nodes.iter().enumerate().map(shade).collect();
    canvas.legend(categories.legend());
    let area = canvas.take(340.0 + GAP * columns.iter().map(Vec::len).max().unwrap_or(0) as f64);
    let unit = 340.0 / greatest(columns.iter().map(|column| column.iter().map(|node| places[*node].value).sum()));
    arrange(&mut places, &mut columns, &flows, area, unit);

    let left = |node: usize| area.left + step * places[node].column as f64;
    for (Flow { ends: [source, target], value }, [from, to]) in flows.iter().zip(stack(&places, &flows, unit)) {
        let (start, end, thickness) = (left(*source) + NODE_WIDTH, left(*target), (value * unit).max(0.7));
        let bend = |from: f64, to: Point| format!("C{0:.1},{from:.1} {0:.1},{1:.1} {to}", (start + end) / 2.0, to.1);
        let (there, back) = (bend(from, Point(end, to)), bend(to + thickness, Point(start, from + thickness)));
        let path = format!("M{}{there}v{thickness:.1}{back}Z", Point(start, from));
        let tip = format!("{} → {}: {}", nodes[*source].name.0, nodes[*target].name.0, number(*value));
        canvas.shape(&path, format_args!(r#"fill="{}" fill-opacity="0.3""#, colours[*source]), &tip);
    }
    for &node in columns.iter().flatten() {
        let (Place { column, value, top, height }, name) = (places[node], &nodes[node].name.0);
        let (bar, value) = (Area { left: left(node), top, width: NODE_WIDTH, height: height.max(1.0) }, number(value));
        canvas.fill(&bar.path(), &colours[node], &format!("{name}: {value}"));
        let (x, y) = (bar.right() + 6.0, bar.centre().1);
        let room = if column == last { last_room } else { step } - NODE_WIDTH - 10.0;
        match ((height + GAP) / LINE).min(4.0) as usize {
            0 | 1 => {
                let name = clip(name, SIZE, room - width(&value, SIZE) - 6.0);
                canvas.text(Point(x, y), START, &name);
                canvas.text(Point(x + width(&name, SIZE) + 6.0, y), START.muted(), &value);
            }
            lines => {
                let used = wrap(name, SIZE, room, lines - 1).len() as f64;
                canvas.label(Point(x, y - LINE / 2.0), START, name, room, lines - 1);
                canvas.text(Point(x, y + used * LINE / 2.0), START.muted(), &value);
            }
        }
    }
    Ok(canvas.finish(table))
}

/// Puts each node in the first column after all its sources.
fn rank(nodes: &[Node], flows: &[Flow]) -> Result<Vec<Place>> {
    let mut places = vec![Place::default(); nodes.len()];
    let mut waiting: Vec<_> = flows.iter().collect();
    while !waiting.is_empty() {
        let mut feeder = vec![None; nodes.len()];
        waiting.iter().for_each(|flow| feeder[flow.ends[1]] = Some(flow.ends[0]));
        let ready: Vec<_> = waiting.extract_if(.., |flow| feeder[flow.ends[0]].is_none()).collect();
        if ready.is_empty() {
            // Going upstream for as many steps as there are nodes ends inside the loop.
            let node = nodes.iter().fold(waiting[0].ends[0], |node, _| feeder[node].unwrap_or(node));
            let fix = "give it a second node for what comes back, or draw a chord diagram";
            return Err(Error::invalid(format_args!("the links loop through `{}`; {fix}", nodes[node].name.0)));
        }
        for &Flow { ends: [source, target], .. } in ready {
            places[target].column = places[target].column.max(places[source].column + 1);
        }
    }
    for (node, place) in places.iter_mut().enumerate() {
        let through = |end: usize| flows.iter().filter(|flow| flow.ends[end] == node).map(|flow| flow.value).sum();
        place.value = greatest([through(0), through(1)]);
    }
    Ok(places)
}

/// Stacks each column, then draws each node towards those it is linked to, so that few flows cross.
fn arrange(places: &mut [Place], columns: &mut [Vec<usize>], flows: &[Flow], area: Area, unit: f64) {
    places.iter_mut().for_each(|place| (place.top, place.height) = (area.top, place.value * unit));
    let count = columns.len();
    for (sweep, end) in [1, 0, 1, 0, 1].into_iter().enumerate() {
        for index in 0..count {
            let column = &mut columns[if end == 1 { index } else { count - 1 - index }];
            for &node in column.iter() {
                let own = || flows.iter().filter(|flow| flow.ends[end] == node);
                let middle = |flow: &Flow| places[flow.ends[1 - end]].top + places[flow.ends[1 - end]].height / 2.0;
                let weight: f64 = own().map(|flow| flow.value).sum();
                if weight > 0.0 {
                    let pull: f64 = own().map(|flow| middle(flow) * flow.value / weight).sum();
                    places[node].top = pull - places[node].height / 2.0;
                }
            }
            // Rounded, so that nodes with one source keep the order that they were given in.
            column.sort_by_key(|node| ((places[*node].top + places[*node].height / 2.0) * 4.0).round() as i64);
            let mut spans: Vec<_> = column.iter().map(|node| (places[*node].top, places[*node].height)).collect();
            let wanted: f64 = spans.iter().map(|span| span.0).sum();
            spread(&mut spans, GAP, f64::MIN, f64::MAX);
            let drift = (spans.iter().map(|span| span.0).sum::<f64>() - wanted) / spans.len() as f64;
            spans.iter_mut().for_each(|span| span.0 -= if sweep == 0 && index == 0 { 0.0 } else { drift });
            spread(&mut spans, GAP, area.top, area.bottom());
            column.iter().zip(spans).for_each(|(node, (top, _))| places[*node].top = top);
        }
    }
}

/// Where each flow's upper edge meets its source and its target.
fn stack(places: &[Place], flows: &[Flow], unit: f64) -> Vec<[f64; 2]> {
    let mut tops = vec![[0.0; 2]; flows.len()];
    for end in [0, 1] {
        let far = |flow: &usize| places[flows[*flow].ends[1 - end]].top;
        let mut order: Vec<_> = (0..flows.len()).collect();
        order.sort_by(|a, b| far(a).total_cmp(&far(b)));
        let mut next: Vec<_> = places.iter().map(|place| place.top).collect();
        for flow in order {
            tops[flow][end] = next[flows[flow].ends[end]];
            next[flows[flow].ends[end]] += flows[flow].value * unit;
        }
    }
    tops
}
