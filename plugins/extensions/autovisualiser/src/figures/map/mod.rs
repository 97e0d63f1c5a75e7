//! Markers on a map.

mod view;
mod world;

use brant_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use view::View;

use crate::canvas::{Area, Canvas, MIDDLE, Pen, Point, SIZE, START};
use crate::colour::{self, Colour, PAPER};
use crate::input::{Label, Number, at_most};
use crate::page::{Page, Table};
use crate::scale::greatest;
use crate::text::{self, number};

/// Limit: markers in `render_map`. Past it: refused.
const MAX_MARKERS: usize = 2_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Map {
    markers: Vec<Marker>,
    title: Option<Label>,
    subtitle: Option<Label>,
    /// Without it and `zoom`, the map fits the markers.
    center: Option<Centre>,
    /// 2 is the world, 6 a country, 12 a city.
    zoom: Option<Number>,
    /// Merge markers that lie close. On by default above 50 markers.
    clustering: Option<bool>,
    /// In pixels.
    cluster_radius: Option<Number>,
    auto_fit: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Centre {
    lat: Number,
    #[serde(alias = "lon")]
    lng: Number,
}

#[derive(Deserialize, JsonSchema)]
struct Marker {
    lat: Number,
    #[serde(alias = "lon")]
    lng: Number,
    name: Option<Label>,
    /// Sets its size.
    value: Option<Number>,
    description: Option<Label>,
    popup: Option<Label>,
    color: Option<Colour>,
    /// A letter or two inside it.
    label: Option<Label>,
}

impl Marker {
    /// Its name, label, value and description.
    fn facts(&self) -> [String; 4] {
        let about: Vec<_> = [&self.description, &self.popup].into_iter().flatten().map(|text| &**text).collect();
        let [name, label] = [&self.name, &self.label].map(|text| text.clone().unwrap_or_default().0);
        [name, label, self.value.map(|value| number(value.0)).unwrap_or_default(), about.join(" ")]
    }
}

/// One marker, or several that lie close.
struct Pin<'a> {
    at: Point,
    markers: Vec<&'a Marker>,
}

pub fn draw(map: Map) -> Result<Page> {
    at_most(MAX_MARKERS, map.markers.len(), "markers")?;
    let (mut places, mut table) =
        (Vec::new(), Table::new(&["Name", "Label", "Value", "Description", "Latitude", "Longitude"]));
    for (index, marker) in map.markers.iter().enumerate() {
        places.push(place(marker.lat, marker.lng, &format!("markers[{index}]"))?);
        let [name, label, value, about] = marker.facts();
        table.add(&[&name, &label, &value, &about, &number(marker.lat.0), &number(marker.lng.0)]);
    }
    let centre = map.center.map(|centre| place(centre.lat, centre.lng, "center")).transpose()?;
    let mut canvas = Canvas::new("Map", &map.title.unwrap_or_default(), &map.subtitle.unwrap_or_default());
    let mut view = View::fitting(&places, canvas.take(500.0));
    if map.auto_fit != Some(true) || places.is_empty() {
        view.adjust(centre, map.zoom.map(|zoom| zoom.0));
    }

    let radius = map.cluster_radius.map_or(32.0, |radius| radius.0);
    let merges = map.clustering.unwrap_or(places.len() > 50);
    let (mut pins, mut outside) = (Vec::<Pin>::new(), 0);
    for (marker, at) in map.markers.iter().zip(places.iter().map(|place| view.nearest(*place))) {
        if !view.area.holds(Area::around(at, 0.0, 0.0)) {
            outside += 1;
        } else if let Some(pin) =
            pins.iter_mut().find(|pin| merges && (pin.at.0 - at.0).hypot(pin.at.1 - at.1) < radius)
        {
            pin.markers.push(marker);
        } else {
            pins.push(Pin { at, markers: vec![marker] });
        }
    }
    let (countries, mut taken) = view.draw(&mut canvas);
    draw_pins(&mut canvas, &pins, view.area, &mut taken);
    for (name, at) in countries {
        if claim(Area::around(at, text::width(name, 11.0), 14.0), view.area, &mut taken) {
            canvas.text(at, Pen { size: 11.0, fill: "#8a8f87", ..MIDDLE }, name);
        }
    }
    canvas.y += 8.0;
    if places.is_empty() {
        canvas.notes.push("There are no markers.".into());
    } else if outside > 0 {
        canvas.notes.push(format!("Markers outside this view: {outside} of {}.", places.len()));
    }
    canvas.paragraph(START, &canvas.notes.concat());
    world::credit(&mut canvas);
    let mut page = canvas.finish(table);
    page.appendix += &format!(r#"<p><a href="{}">See this area on OpenStreetMap</a></p>"#, view.street_map());
    Ok(page)
}

/// Longitude, then latitude.
fn place(Number(lat): Number, Number(lng): Number, whose: &str) -> Result<Point> {
    match lat.abs() <= 90.0 && lng.abs() <= 360.0 {
        true => Ok(Point((lng + 540.0) % 360.0 - 180.0, lat)),
        false => Err(Error::invalid(format_args!("{whose} is off the globe: `lat` is within ±90, and `lng` ±180"))),
    }
}

fn draw_pins(canvas: &mut Canvas, pins: &[Pin], frame: Area, taken: &mut Vec<Area>) {
    let size = |marker: &Marker| marker.value.map_or(0.0, |value| value.0.abs());
    let largest = greatest(pins.iter().flat_map(|pin| &pin.markers).map(|marker| size(marker))).max(f64::MIN_POSITIVE);
    let radius = |pin: &Pin| match pin.markers[..] {
        [only] => (20.0 * (size(only) / largest).sqrt()).max(if only.label.is_some() { 10.0 } else { 5.5 }),
        _ => 14.0,
    };
    let mut pins: Vec<_> = pins.iter().map(|pin| (pin, radius(pin))).collect();
    pins.sort_by(|a, b| b.1.total_cmp(&a.1));
    for &(Pin { at, markers }, radius) in &pins {
        let describe = |marker: &&Marker| marker.facts().join(" ").trim().to_owned();
        let tip = markers.iter().take(10).map(describe).collect::<Vec<_>>().join("\n");
        let (fill, inside) = match markers[..] {
            [only] => {
                let fill = only.color.as_ref().map_or_else(|| colour::nth(0), |colour| colour.0.clone());
                (fill, only.label.as_deref().unwrap_or_default().chars().take(2).collect())
            }
            _ => (colour::INK.into(), markers.len().to_string()),
        };
        canvas.dot(*at, radius, format_args!(r#"fill="{fill}" fill-opacity="0.85" stroke="{PAPER}""#), &tip);
        canvas.raw(r#"<g pointer-events="none">"#);
        canvas.text(*at, Pen { size: 11.0, bold: true, fill: colour::ink_on(&fill), ..MIDDLE }, &inside);
        canvas.raw("</g>");
        taken.push(Area::around(*at, 2.0 * radius, 2.0 * radius));
    }
    for (Pin { at: Point(x, y), markers }, radius) in pins {
        let [Marker { name: Some(name), value, .. }] = markers[..] else { continue };
        let value = value.map(|value| format!(" ({})", number(value.0))).unwrap_or_default();
        let caption = text::clip(name, SIZE, 190.0) + &value;
        let width = text::width(&caption, SIZE) + 6.0;
        let (across, down) = (radius + 2.0 + width / 2.0, radius + 10.0);
        let sides = [Point(x + across, *y), Point(x - across, *y), Point(*x, y - down), Point(*x, y + down)];
        if let Some(area) =
            sides.map(|at| Area::around(at, width, 17.0)).into_iter().find(|it| claim(*it, frame, taken))
        {
            canvas.shape(&area.path(), format_args!(r#"fill="{PAPER}" fill-opacity="0.75""#), "");
            canvas.text(area.centre(), MIDDLE, &caption);
        }
    }
}

/// Takes an area for a name, if it is free.
fn claim(area: Area, frame: Area, taken: &mut Vec<Area>) -> bool {
    let is_free = frame.holds(area) && !taken.iter().any(|other| other.meets(area));
    taken.extend(is_free.then_some(area));
    is_free
}
