//! Treemaps, laid out by the squarified method of Bruls, Huizing and van Wijk.

use brant_sdk::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Names;
use crate::canvas::{Area, Canvas, END, LINE, Pen, Point, SIZE, START};
use crate::colour::{self, GRID, PAPER};
use crate::input::{Amount, Label, at_most};
use crate::page::{Page, Table};
use crate::text::{self, number};

/// Limit: nodes in `render_treemap`. Past it: refused.
const MAX_NODES: usize = 5_000;
/// Limit: categories in `render_treemap`. Past it: refused.
const MAX_CATEGORIES: usize = 30;
const HEADER: f64 = 20.0;

#[derive(Deserialize, JsonSchema)]
pub struct Node {
    name: Label,
    /// For a leaf. A branch is the sum of its children.
    value: Option<Amount>,
    category: Option<Label>,
    /// More of the same shape.
    #[schemars(with = "Option<Vec<serde_json::Map<String, serde_json::Value>>>")]
    children: Option<Vec<Node>>,
}

/// A node with its size known, and its children from the largest down.
struct Tile<'a> {
    name: &'a str,
    /// Its parent's name and its own.
    place: String,
    value: f64,
    category: &'a str,
    children: Vec<Tile<'a>>,
}

impl Node {
    fn children(&self) -> &[Node] {
        self.children.as_deref().unwrap_or_default()
    }

    fn count(&self, counts: fn(&Node) -> bool) -> usize {
        self.children().iter().map(|child| child.count(counts)).sum::<usize>() + usize::from(counts(self))
    }

    fn weigh<'a>(&'a self, parent: &str, category: &'a str, table: &mut Table) -> Tile<'a> {
        let category = self.category.as_deref().unwrap_or(category);
        let mut children: Vec<_> = self.children().iter().map(|it| it.weigh(&self.name, category, table)).collect();
        children.retain(|child| child.value > 0.0);
        children.sort_by(|a, b| b.value.total_cmp(&a.value));
        let value = children.iter().map(|child| child.value).reduce(|sum, value| sum + value);
        let value = value.unwrap_or(self.value.unwrap_or_default().0);
        table.add(&[parent, &self.name, category, &number(value)]);
        Tile { name: &self.name, place: format!("{parent}\n{}", self.name.0), value, category, children }
    }
}

pub fn draw(root: Node) -> Result<Page> {
    at_most(MAX_NODES, root.count(|_| true), "nodes")?;
    let mut table = Table::new(&["Within", "Name", "Category", "Value"]);
    let whole = root.weigh("", "", &mut table);
    if whole.value == 0.0 {
        return Ok(Canvas::new("Treemap", whole.name, "").finish_empty(table));
    }
    let mut canvas = Canvas::new("Treemap", whole.name, &format!("Total {}", number(whole.value)));
    let mut categories = Names::default();
    if root.count(|node| node.category.is_some()) > 0 {
        list_categories(&whole, &mut categories);
        at_most(MAX_CATEGORIES, categories.list.len(), "categories")?;
    }
    canvas.legend(categories.legend());
    let area = canvas.take(500.0);
    let tiles = if whole.children.is_empty() { std::slice::from_ref(&whole) } else { &whole.children };
    for (branch, (tile, area)) in tiles.iter().zip(squarify(tiles, area)).enumerate() {
        let shade = |tile: &Tile| colour::nth(categories.places.get(tile.category).copied().unwrap_or(branch));
        paint(&mut canvas, tile, area, &shade);
    }
    Ok(canvas.finish(table))
}

fn list_categories(tile: &Tile, categories: &mut Names) {
    if tile.children.is_empty() {
        categories.place(tile.category);
    }
    tile.children.iter().for_each(|child| list_categories(child, categories));
}

fn paint(canvas: &mut Canvas, tile: &Tile, mut area: Area, shade: &dyn Fn(&Tile) -> String) {
    let (value, room, x) = (number(tile.value), area.width - 12.0, area.left + 6.0);
    let (tip, value_width) = (format!("{}: {value}", tile.place.trim_start()), text::width(&value, SIZE));
    let edge = if area.width.min(area.height) > 4.0 { PAPER } else { "none" };
    if !tile.children.is_empty() {
        let whole = area;
        if area.height > 3.0 * HEADER && room > 40.0 {
            canvas.fill(&Area { height: HEADER, ..area }.path(), GRID, &tip);
            let (y, shows_value) = (area.top + HEADER / 2.0 + 1.0, room > value_width + 80.0);
            let name_room = if shows_value { room - value_width - 8.0 } else { room };
            canvas.label(Point(x, y), Pen { bold: true, ..START }, tile.name, name_room, 1);
            if shows_value {
                canvas.text(Point(x + room, y), END, &value);
            }
            area = Area { top: area.top + HEADER, height: area.height - HEADER, ..area };
        }
        for (child, area) in tile.children.iter().zip(squarify(&tile.children, area)) {
            paint(canvas, child, area, shade);
        }
        canvas.shape(&whole.path(), format_args!(r#"fill="none" stroke="{edge}" stroke-width="3""#), "");
        return;
    }
    let fill = shade(tile);
    canvas.shape(&area.path(), format_args!(r#"fill="{fill}" stroke="{edge}""#), &tip);
    let (pen, lines) = (Pen { fill: colour::ink_on(&fill), ..START }, ((area.height - 8.0) / LINE).min(4.0) as usize);
    if room >= 26.0 && lines > 0 {
        let breaks_a_word = tile.name.split(' ').any(|word| word.is_ascii() && text::width(word, SIZE) > room);
        let limit = if breaks_a_word { 1 } else { (lines - 1).max(1) };
        let used = text::wrap(tile.name, SIZE, room, limit).len() as f64 * LINE;
        canvas.label(Point(x, area.top + 5.0 + used / 2.0), pen, tile.name, room, limit);
        if lines > 1 && value_width <= room {
            canvas.text(Point(x, area.top + 13.0 + used), Pen { size: 12.0, bold: true, ..pen }, &value);
        }
    }
}

/// Fills the area with rows along its shorter side, each as long as keeps its tiles nearest to square.
fn squarify(tiles: &[Tile], mut free: Area) -> Vec<Area> {
    // Summed from the smallest up, so that a huge tile does not swallow the others' sum.
    let mut remaining: Vec<_> = tiles.iter().map(|tile| tile.value).collect();
    (1..tiles.len()).rev().for_each(|index| remaining[index - 1] += remaining[index]);
    let mut areas = Vec::new();
    while let rest @ [first, ..] = &tiles[areas.len()..] {
        let (total, is_wide) = (remaining[areas.len()], free.width >= free.height);
        let (long, short) = if is_wide { (free.width, free.height) } else { (free.height, free.width) };
        let worst = |sum: f64, least: f64| {
            let depth = long * sum / total;
            (short * first.value / sum / depth).max(depth / (short * least / sum))
        };
        let (mut count, mut sum) = (1, first.value);
        while rest.get(count).is_some_and(|it| worst(sum + it.value, it.value) <= worst(sum, rest[count - 1].value)) {
            (count, sum) = (count + 1, sum + rest[count].value);
        }
        let (depth, mut offset) = ((long * sum / total).min(long), 0.0);
        for length in rest[..count].iter().map(|tile| short * tile.value / sum) {
            areas.push(match is_wide {
                true => Area { top: free.top + offset, width: depth, height: length, ..free },
                false => Area { left: free.left + offset, width: length, height: depth, ..free },
            });
            offset += length;
        }
        free = match is_wide {
            true => Area { left: free.left + depth, width: free.width - depth, ..free },
            false => Area { top: free.top + depth, height: free.height - depth, ..free },
        };
    }
    areas
}
