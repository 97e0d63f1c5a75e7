//! The outlines of the countries, from the TopoJSON file in `data`.

use std::sync::LazyLock;

use serde_json::Value;

use crate::canvas::{Canvas, Pen, Point, START};
use crate::text::escape;

pub struct Country {
    pub name: String,
    /// Longitudes and latitudes. A ring that crosses the date line runs on past 180°.
    pub rings: Vec<Vec<Point>>,
}

pub static COUNTRIES: LazyLock<Vec<Country>> = LazyLock::new(|| {
    let atlas: Value = serde_json::from_str(include_str!("../../../data/countries-110m.json")).unwrap_or_default();
    let [scale, origin] = ["scale", "translate"].map(|key| pair(&atlas["transform"][key]));
    let step = |at: &mut Point, step: Point| {
        *at = Point(at.0 + step.0 * scale.0, at.1 + step.1 * scale.1);
        Some(*at)
    };
    let arcs: Vec<Vec<_>> = list(&atlas["arcs"]).map(|arc| list(arc).map(pair).scan(origin, step).collect()).collect();
    let country = |shape: &Value| {
        let rings: Vec<_> = match shape["type"] == "Polygon" {
            true => list(&shape["arcs"]).collect(),
            false => list(&shape["arcs"]).flat_map(list).collect(),
        };
        let name = shape["properties"]["name"].as_str().unwrap_or_default().into();
        Country { name, rings: rings.into_iter().map(|indices| ring(indices, &arcs)).collect() }
    };
    list(&atlas["objects"]["countries"]["geometries"]).map(country).collect()
});

fn ring(indices: &Value, arcs: &[Vec<Point>]) -> Vec<Point> {
    let mut points = Vec::new();
    for index in list(indices).filter_map(Value::as_i64) {
        match usize::try_from(index) {
            Ok(index) => points.extend(&arcs[index]),
            Err(_) => points.extend(arcs[!index as usize].iter().rev()),
        }
    }
    let first: Point = points[0];
    let mut last = first.0;
    for point in &mut points {
        point.0 -= ((point.0 - last) / 360.0).round() * 360.0;
        last = point.0;
    }
    // Antarctica's coast goes once around the globe.
    if (last - first.0).abs() > 180.0 {
        points.extend([Point(last, -90.0), Point(first.0, -90.0)]);
    }
    points
}

/// A ring's area and its centre of mass.
pub fn centroid(ring: &[Point]) -> (f64, Point) {
    let (twice, x, y) = ring.iter().zip(ring.iter().cycle().skip(1)).fold((0.0, 0.0, 0.0), |(twice, x, y), (a, b)| {
        let cross = a.0 * b.1 - b.0 * a.1;
        (twice + cross, x + (a.0 + b.0) * cross, y + (a.1 + b.1) * cross)
    });
    (f64::abs(twice) / 2.0, Point(x / twice / 3.0, y / twice / 3.0))
}

pub fn credit(canvas: &mut Canvas) {
    canvas.paragraph(Pen { size: 10.0, ..START.muted() }, "Outlines: Natural Earth, via world-atlas © Michael Bostock");
    canvas.raw(format_args!("<metadata>world-atlas: {}</metadata>", escape(include_str!("../../../data/LICENSE"))));
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn pair(value: &Value) -> Point {
    Point(value[0].as_f64().unwrap_or_default(), value[1].as_f64().unwrap_or_default())
}
