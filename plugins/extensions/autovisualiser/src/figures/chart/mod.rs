//! Line, bar and scatter charts.

mod axes;
mod marks;

use std::collections::HashMap;

use axes::{Axes, Domain};
use brant_sdk::{Error, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::Names;
use crate::canvas::Canvas;
use crate::colour::{self, Colour};
use crate::input::{Label, Number, Several, at_most};
use crate::page::{Page, Table};
use crate::sheet::Columns;
use crate::text::number;

/// Limit: datasets in `show_chart`. Past it: refused.
const MAX_DATASETS: usize = 50;
/// Limit: values in `show_chart`. Past it: refused.
const MAX_VALUES: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chart {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(default)]
    datasets: Vec<Dataset>,
    /// Put each dataset on top of the one before.
    stacked: Option<bool>,
    /// One for each value, unless the values have an x.
    labels: Option<Vec<Label>>,
    title: Option<Label>,
    subtitle: Option<Label>,
    x_axis_label: Option<Label>,
    y_axis_label: Option<Label>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[serde(alias = "Line")]
    Line,
    #[serde(alias = "Scatter")]
    Scatter,
    #[serde(alias = "Bar")]
    Bar,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Dataset {
    label: Option<Label>,
    #[schemars(schema_with = "data_schema")]
    data: Vec<Datum>,
    #[schemars(with = "Option<String>")]
    background_color: Option<Several<Colour>>,
    #[schemars(with = "Option<String>")]
    border_color: Option<Several<Colour>>,
    border_width: Option<Number>,
    /// 0 for straight lines, 0.4 for curves.
    tension: Option<Number>,
    fill: Option<bool>,
}

fn data_schema(_: &mut SchemaGenerator) -> Schema {
    let point = json_schema!({"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "number"}}});
    json_schema!({"type": "array", "items": {"anyOf": [{"type": "number"}, point]}})
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Datum {
    x: Option<Label>,
    /// None leaves a gap.
    y: Option<f64>,
}

impl TryFrom<Value> for Datum {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let (x, y) = match value {
            Value::Object(mut point) => (Some(point.remove("x").ok_or("a point needs `x`")?), point.remove("y")),
            other => (None, Some(other).filter(|value| !value.is_null())),
        };
        Ok(Self { x: x.map(Label::try_from).transpose()?, y: y.map(Number::try_from).transpose()?.map(|y| y.0) })
    }
}

struct Series<'a> {
    look: &'a Dataset,
    name: &'a str,
    colour: String,
    marks: Vec<Mark>,
}

struct Mark {
    /// A number, or the index of a category.
    x: f64,
    y: Option<f64>,
    /// What it stands on: 0, unless it is stacked.
    base: f64,
    tip: String,
}

impl Mark {
    fn top(&self) -> Option<f64> {
        Some(self.base + self.y?)
    }
}

impl Chart {
    pub fn fill_from(&mut self, columns: Columns) -> Result<()> {
        if self.labels.is_some() || !self.datasets.is_empty() {
            return Err(Error::invalid("with `table`, leave `labels` and `datasets` out of `data`"));
        }
        let label = |text: String| Label::try_from(Value::String(text)).map_err(Error::invalid);
        self.x_axis_label = Some(self.x_axis_label.take().map_or_else(|| label(columns.x_name), Ok)?);
        self.labels = Some(columns.labels.into_iter().map(label).collect::<Result<_>>()?);
        for (name, values) in columns.series {
            let data = values.into_iter().map(|y| Datum { x: None, y }).collect();
            self.datasets.push(Dataset { label: Some(label(name)?), data, ..Dataset::default() });
        }
        Ok(())
    }
}

/// Puts each mark on those of earlier series at its place. Negative values pile up below the axis.
fn stack(all: &mut [Series]) {
    let mut heights = HashMap::new();
    for mark in all.iter_mut().flat_map(|series| &mut series.marks) {
        let Some(y) = mark.y else { continue };
        let height = heights.entry((mark.x.to_bits(), y < 0.0)).or_insert(0.0);
        mark.base = *height;
        *height += y;
    }
}

pub fn draw(mut chart: Chart) -> Result<Page> {
    // Without its area, a stacked line would be read as the series' own values.
    for dataset in chart.datasets.iter_mut().filter(|_| chart.stacked == Some(true)) {
        dataset.fill.get_or_insert(true);
    }
    let labels = chart.labels.unwrap_or_default();
    let [title, subtitle, x_title, y_title] =
        [chart.title, chart.subtitle, chart.x_axis_label, chart.y_axis_label].map(Option::unwrap_or_default);
    let data = || chart.datasets.iter().flat_map(|dataset| dataset.data.iter().enumerate());
    let is_stacked = chart.stacked == Some(true);
    if is_stacked && chart.kind == Kind::Scatter {
        return Err(Error::invalid("only bar and line charts can be `stacked`"));
    }
    at_most(MAX_DATASETS, chart.datasets.len(), "datasets")?;
    at_most(MAX_VALUES, data().count().max(labels.len()), "values")?;
    if !labels.is_empty() && data().any(|(index, datum)| datum.x.is_none() && index >= labels.len()) {
        return Err(Error::invalid(format_args!("a dataset has more values than the {} labels", labels.len())));
    }
    let key = |(index, datum): (usize, &Datum)| match datum.x.as_ref().or(labels.get(index)) {
        Some(label) => label.0.clone(),
        None => (index + 1).to_string(),
    };
    let as_number = |key: String| Number::try_from(Value::String(key)).ok().map(|x| x.0);
    let is_numeric = chart.kind != Kind::Bar
        && (chart.kind == Kind::Scatter || data().any(|(_, datum)| datum.x.is_some()))
        && data().all(|datum| as_number(key(datum)).is_some());

    let (mut categories, mut all) = (Names::default(), Vec::new());
    for label in &labels {
        categories.push(label);
    }
    let mut table = Table::new(&["Series", or(&x_title, "x"), or(&y_title, "y")]);
    for (index, look) in chart.datasets.iter().enumerate() {
        let (name, mut marks) = (look.label.as_deref().unwrap_or_default(), Vec::new());
        for (index, datum) in look.data.iter().enumerate() {
            let (key, value) = (key((index, datum)), datum.y.map(number).unwrap_or_default());
            let x = match as_number(key.clone()).filter(|_| is_numeric) {
                Some(x) => x,
                None if datum.x.is_none() && index < labels.len() => index as f64,
                None => categories.place(&key) as f64,
            };
            table.add(&[name, &key, &value]);
            marks.push(Mark { x, y: datum.y, base: 0.0, tip: format!("{name}\n{key}: {value}").trim_start().into() });
        }
        let (fill, border) = (chosen(&look.background_color, 0), chosen(&look.border_color, 0));
        let colour = if chart.kind == Kind::Line { border.or(fill) } else { fill.or(border) };
        all.push(Series { look, name, colour: colour.map_or_else(|| colour::nth(index), Into::into), marks });
    }

    if is_stacked {
        stack(&mut all);
    }

    let mut canvas = Canvas::new("Chart", &title, &subtitle);
    let marks = || all.iter().flat_map(|series| &series.marks);
    let mut values: Vec<_> = marks().filter_map(Mark::top).collect();
    if values.is_empty() {
        return Ok(canvas.finish_empty(table));
    }
    // The size of a bar or an area is its value only if it starts at 0.
    if chart.kind == Kind::Bar || is_stacked || all.iter().any(|series| series.look.fill == Some(true)) {
        values.push(0.0);
    }
    canvas.legend(all.iter().map(|series| (series.name, series.colour.clone())));
    let domain = match is_numeric {
        true => Domain::numbers(marks().map(|mark| mark.x).collect()),
        false => Domain::Categories(categories.list),
    };
    let bars = match chart.kind {
        Kind::Bar if is_stacked => 1,
        Kind::Bar => all.len(),
        _ => 0,
    };
    let axes = Axes::draw(&mut canvas, domain, values, [&x_title, &y_title], bars);
    for (index, series) in all.iter().enumerate() {
        match chart.kind {
            Kind::Line => marks::line(&mut canvas, &axes, series),
            Kind::Scatter => marks::dots(&mut canvas, &axes, series),
            Kind::Bar if is_stacked => marks::segments(&mut canvas, &axes, series),
            Kind::Bar => marks::bars(&mut canvas, &axes, &all, index),
        }
    }
    Ok(canvas.finish(table))
}

fn or<'a>(text: &'a str, otherwise: &'a str) -> &'a str {
    if text.is_empty() { otherwise } else { text }
}

/// The colour that the model gave a dataset's mark.
fn chosen(colours: &Option<Several<Colour>>, index: usize) -> Option<&str> {
    let colours = &colours.as_ref()?.0;
    Some(&colours[index.checked_rem(colours.len())?].0)
}
