//! Radar charts.

use std::f64::consts::TAU;

use brant_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::canvas::{Canvas, END, MIDDLE, Pen, Point, START};
use crate::colour::{self, GRID};
use crate::input::{Label, Number, at_most};
use crate::page::{Page, Table};
use crate::scale::Scale;
use crate::text::number;

/// Limit: labels in `render_radar`. Past it: refused.
const MAX_LABELS: usize = 36;
/// Limit: datasets in `render_radar`. Past it: refused.
const MAX_DATASETS: usize = 20;
const RADIUS: f64 = 200.0;

#[derive(Deserialize, JsonSchema)]
pub struct Radar {
    labels: Vec<Label>,
    datasets: Vec<Dataset>,
    title: Option<Label>,
}

#[derive(Deserialize, JsonSchema)]
struct Dataset {
    label: Option<Label>,
    /// One for each label.
    data: Vec<Number>,
}

pub fn draw(Radar { labels, datasets, title }: Radar) -> Result<Page> {
    let count = labels.len();
    at_most(MAX_LABELS, count, "labels")?;
    at_most(MAX_DATASETS, datasets.len(), "datasets")?;
    let mut canvas = Canvas::new("Radar chart", &title.unwrap_or_default(), "");
    let mut table = Table::new(&["Series", "Measure", "Value"]);
    if datasets.iter().all(|dataset| dataset.data.is_empty()) {
        return Ok(canvas.finish_empty(table));
    }
    if count < 3 {
        return Err(Error::invalid("a radar chart needs three labels or more; use a bar chart"));
    }
    if let Some(index) = datasets.iter().position(|dataset| dataset.data.len() != count) {
        return Err(Error::invalid(format_args!("datasets[{index}] needs {count} values, one for each label")));
    }
    let names = datasets.iter().map(|dataset| dataset.label.as_deref().unwrap_or_default());
    canvas.legend(names.clone().zip((0..).map(colour::nth)));
    let centre = canvas.take(2.0 * RADIUS + 90.0).centre();
    let scale = Scale::covering(datasets.iter().flat_map(|it| &it.data).map(|value| value.0).chain([0.0]), 5.0);
    let angle = |spoke: usize| TAU * spoke as f64 / count as f64;
    let at = |spoke: usize, value: f64| centre.towards(angle(spoke), RADIUS * scale.share(value));

    for tick in scale.ticks() {
        canvas.shape(&outline((0..count).map(|spoke| at(spoke, tick))), format!(r#"fill="none" stroke="{GRID}""#), "");
    }
    for (spoke, label) in labels.iter().enumerate() {
        canvas.line(centre, centre.towards(angle(spoke), RADIUS), GRID);
        let (pen, distance) = match (2 * spoke % count, 2 * spoke < count) {
            (0, _) => (MIDDLE, 34.0),
            (_, true) => (START, 12.0),
            (_, false) => (END, 12.0),
        };
        let lines = if count <= 12 { 2 } else { 1 };
        canvas.label(centre.towards(angle(spoke), RADIUS + distance), pen, label, 210.0, lines);
    }
    for (index, (dataset, name)) in datasets.iter().zip(names).enumerate() {
        let colour = colour::nth(index);
        let points = dataset.data.iter().enumerate().map(|(spoke, value)| at(spoke, value.0));
        let paint = format!(r#"fill="{colour}" fill-opacity="0.14" stroke="{colour}" stroke-width="2""#);
        canvas.shape(&outline(points.clone()), paint + r#" stroke-linejoin="round" pointer-events="none""#, "");
        for ((point, label), value) in points.zip(&labels).zip(&dataset.data) {
            let value = number(value.0);
            canvas.dot(point, 3.5, format_args!(r#"fill="{colour}""#), &format!("{name}\n{}: {value}", label.0));
            table.add(&[name, label, &value]);
        }
    }
    for tick in scale.ticks() {
        canvas.text(Point(centre.0 - 7.0, at(0, tick).1), Pen { size: 11.0, ..END.muted() }, &number(tick));
    }
    Ok(canvas.finish(table))
}

fn outline(points: impl Iterator<Item = Point>) -> String {
    format!("M{}Z", points.map(|point| point.to_string()).collect::<Vec<_>>().join("L"))
}
