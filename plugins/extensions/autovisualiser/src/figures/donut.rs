//! Donut and pie charts, one below the other, each beside a list of its slices.

use std::f64::consts::TAU;

use brant_sdk::{Error, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::canvas::{Canvas, END, MIDDLE, Pen, Point, SIZE, START};
use crate::colour::{self, PAPER};
use crate::input::{Amount, Label, Number, Several, at_most};
use crate::page::{Page, Table};
use crate::scale::greatest;
use crate::text::{number, percent, width};

/// Limit: charts in `render_donut`. Past it: refused.
const MAX_CHARTS: usize = 20;
/// Limit: slices of one chart in `render_donut`. Past it: refused.
const MAX_SLICES: usize = 100;
const RADIUS: f64 = 160.0;

#[derive(Deserialize, JsonSchema)]
pub struct Donut {
    #[schemars(schema_with = "values_schema")]
    values: Vec<Slice>,
    /// For values that are bare numbers.
    labels: Option<Vec<Label>>,
    title: Option<Label>,
    #[serde(rename = "type")]
    kind: Option<Kind>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[serde(alias = "donut", alias = "Donut", alias = "Doughnut")]
    Doughnut,
    #[serde(alias = "Pie")]
    Pie,
}

fn values_schema(_: &mut SchemaGenerator) -> Schema {
    let fields = json_schema!({"label": {"type": "string"}, "value": {"type": "number"}});
    json_schema!({"type": "array", "items": {"anyOf": [{"type": "number"}, {"type": "object", "properties": fields}]}})
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Slice {
    label: Option<Label>,
    value: f64,
}

impl TryFrom<Value> for Slice {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let (label, value) = match value {
            Value::Object(mut slice) => (slice.remove("label"), slice.remove("value").ok_or("a slice needs `value`")?),
            other => (None, other),
        };
        Ok(Self {
            label: label.map(Label::try_from).transpose()?,
            value: Amount::try_from(Number::try_from(value)?)?.0,
        })
    }
}

pub fn draw(Several(donuts): Several<Donut>) -> Result<Page> {
    at_most(MAX_CHARTS, donuts.len(), "charts")?;
    let name = donuts.first().and_then(|donut| donut.title.as_deref()).unwrap_or("Shares");
    let (mut canvas, mut table) = (Canvas::new(name, "", ""), Table::new(&["Chart", "Label", "Value"]));
    if donuts.is_empty() {
        canvas.no_data();
    }
    for (index, donut) in donuts.iter().enumerate() {
        at_most(MAX_SLICES, donut.values.len(), "slices")?;
        let (title, labels) = (donut.title.as_deref().unwrap_or_default(), donut.labels.as_deref().unwrap_or_default());
        if !labels.is_empty() && labels.len() != donut.values.len() {
            let (labels, values) = (labels.len(), donut.values.len());
            return Err(Error::invalid(format_args!("there are {labels} labels for {values} values; give one each")));
        }
        let mut slices = Vec::new();
        for (index, Slice { label, value }) in donut.values.iter().enumerate() {
            let label = label.as_ref().or(labels.get(index)).map_or_else(|| (index + 1).to_string(), |it| it.0.clone());
            table.add(&[title, &label, &number(*value)]);
            slices.push((label, *value));
        }
        canvas.y += if index == 0 { 0.0 } else { 28.0 };
        canvas.heading(title);
        ring(&mut canvas, &slices, if donut.kind == Some(Kind::Pie) { 0.0 } else { RADIUS * 0.58 });
    }
    Ok(canvas.finish(table))
}

fn ring(canvas: &mut Canvas, slices: &[(String, f64)], hole: f64) {
    let total: f64 = slices.iter().map(|(_, value)| value).sum();
    if total == 0.0 {
        return canvas.no_data();
    }
    let values_width = greatest(slices.iter().map(|(_, value)| width(&number(*value), SIZE)));
    let longest = greatest(slices.iter().map(|(label, _)| width(label, SIZE)));
    let room = longest.clamp(120.0, 370.0 - values_width);
    let (lines, row) = if longest > room && slices.len() <= 20 { (2, 38.0) } else { (1, 24.0) };
    let list_height = row * slices.len() as f64;
    let area = canvas.take(list_height.max(2.0 * RADIUS));
    let centre = Point(area.left + RADIUS + 10.0, area.top + area.height.min(480.0) / 2.0);
    let (left, mut y, mut angle) = (centre.0 + RADIUS + 44.0, area.centre().1 - (list_height - row) / 2.0, 0.0);
    for (index, (label, value)) in slices.iter().enumerate() {
        let (fill, share) = (colour::nth(index), value / total);
        let (amount, end) = (number(*value), angle + share * TAU);
        let stroke = if (0.004..1.0).contains(&share) { PAPER } else { "none" };
        let paint = format!(r#"fill="{fill}" stroke="{stroke}" stroke-width="1.5" stroke-linejoin="round""#);
        canvas.shape(&centre.sector((hole, RADIUS), angle, end), paint, &format!("{label}: {amount}"));
        if share >= 0.055 {
            let at = centre.towards((angle + end) / 2.0, RADIUS * if hole > 0.0 { 0.79 } else { 0.72 });
            canvas.text(at, Pen { fill: colour::ink_on(&fill), bold: true, ..MIDDLE }, &percent(share));
        }
        canvas.swatch(Point(left, y), &fill);
        canvas.label(Point(left + 20.0, y), START, label, room, lines);
        canvas.text(Point(left + 32.0 + room + values_width, y), END, &amount);
        canvas.text(Point(left + 92.0 + room + values_width, y), END.muted(), &percent(share));
        (angle, y) = (end, y + row);
    }
    if hole > 0.0 {
        let size = (150.0 / width(&number(total), 1.08)).min(24.0).floor();
        canvas.text(Point(centre.0, centre.1 - 8.0), Pen { size, bold: true, ..MIDDLE }, &number(total));
        canvas.text(Point(centre.0, centre.1 + 16.0), MIDDLE.muted(), "Total");
    }
}
