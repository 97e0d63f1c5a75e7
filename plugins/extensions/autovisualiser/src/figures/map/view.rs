//! The part of the world that a map shows, in Mercator's projection.

use super::world::{self, COUNTRIES};
use crate::canvas::{Area, Canvas, Pen, Point, START};
use crate::colour::{self, INK, MUTED};
use crate::scale::{Scale, extent};
use crate::text::{self, number};

const SEA: &str = "#dbe9f4";
const LAND: &str = "#f6f4ee";
const GRATICULE: &str = "#dcd9cf";
const KM_PER_DEGREE: f64 = 111.32;
/// In pixels per degree. Closer than this, the coarse outlines would put coastal towns in the sea.
const OUTLINES_UP_TO: f64 = 150.0;

pub struct View {
    pub area: Area,
    /// Longitude and northing.
    centre: Point,
    /// Pixels per degree of longitude.
    scale: f64,
}

fn northing(latitude: f64) -> f64 {
    latitude.clamp(-85.0, 85.0).to_radians().tan().asinh().to_degrees()
}

fn latitude(northing: f64) -> f64 {
    northing.to_radians().sinh().atan().to_degrees()
}

impl View {
    /// The closest view of all the places, across the date line if that is shorter.
    pub fn fitting(places: &[Point], area: Area) -> Self {
        let world = Self { area, centre: Point(10.0, 32.0), scale: area.width / 360.0 };
        if places.is_empty() {
            return world;
        }
        let plain = extent(places.iter().map(|place| place.0));
        let shifted = extent(places.iter().map(|place| place.0.rem_euclid(360.0)));
        let (west, east) = if shifted.1 - shifted.0 < (plain.1 - plain.0).min(180.0) { shifted } else { plain };
        let (south, north) = extent(places.iter().map(|place| northing(place.1)));
        let scale = match east - west + north - south < 1e-9 {
            true => 30.0,
            false => ((area.width - 140.0) / (east - west)).min((area.height - 110.0) / (north - south)).min(2e5),
        };
        let centre = Point((west + east) / 2.0, (south + north) / 2.0);
        Self { area, centre, scale: scale.max(world.scale.min((area.height - 20.0) / (north - south))) }
    }

    /// `zoom` is as in web maps, where the world is 256 pixels wide at 0.
    pub fn adjust(&mut self, centre: Option<Point>, zoom: Option<f64>) {
        self.centre = centre.map_or(self.centre, |place| Point(place.0, northing(place.1)));
        self.scale = zoom.map_or(self.scale, |zoom| (zoom.min(18.0).exp2() * 256.0).max(self.area.width) / 360.0);
    }

    fn project(&self, Point(longitude, latitude): Point) -> Point {
        let Point(x, y) = self.area.centre();
        Point(x + (longitude - self.centre.0) * self.scale, y - (northing(latitude) - self.centre.1) * self.scale)
    }

    /// Where a place is, on the turn of the globe that is in view.
    pub fn nearest(&self, Point(longitude, latitude): Point) -> Point {
        self.project(Point(longitude - ((longitude - self.centre.0) / 360.0).round() * 360.0, latitude))
    }

    pub fn street_map(&self) -> String {
        let (zoom, at) = ((self.scale * 360.0 / 256.0).log2().round(), self.centre);
        format!("https://www.openstreetmap.org/#map={zoom}/{:.5}/{:.5}", latitude(at.1), wrapped(at.0))
    }

    /// Draws the ground. Gives the countries that have room for their names, and the areas to keep clear.
    pub fn draw(&self, canvas: &mut Canvas) -> (Vec<(&'static str, Point)>, Vec<Area>) {
        let (mut names, mut taken) = (Vec::new(), Vec::new());
        if self.scale <= OUTLINES_UP_TO {
            names = self.outlines(canvas, "map");
        } else {
            self.graticule(canvas);
            let corner = Point(self.area.right() - 68.0, self.area.top + 53.0);
            let inset = Self { area: Area::around(corner, 120.0, 90.0), centre: self.centre, scale: 4.0 };
            inset.outlines(canvas, "inset");
            canvas.shape(&inset.area.path(), format_args!(r#"fill="none" stroke="{MUTED}""#), "");
            canvas.dot(corner, 4.0, format_args!(r#"fill="none" stroke="{}" stroke-width="2""#, colour::nth(3)), "");
            taken.push(inset.area);
        }
        // Across a continent, no one scale holds.
        if self.scale > 20.0 {
            taken.push(self.scale_bar(canvas));
        }
        (names, taken)
    }

    fn outlines(&self, canvas: &mut Canvas, id: &str) -> Vec<(&'static str, Point)> {
        let (frame, mut names) = (self.area.path(), Vec::new());
        canvas.fill(&frame, SEA, "");
        canvas.raw(format_args!(r#"<clipPath id="{id}"><path d="{frame}"/></clipPath><g clip-path="url(#{id})">"#));
        for country in COUNTRIES.iter() {
            let (mut path, mut largest) = (String::new(), (0.0, Point::default(), 0.0));
            for (ring, turn) in country.rings.iter().flat_map(|ring| [-360.0, 0.0, 360.0].map(|turn| (ring, turn))) {
                let points: Vec<_> = ring.iter().map(|place| self.project(Point(place.0 + turn, place.1))).collect();
                let (left, right) = extent(points.iter().map(|point| point.0));
                let (top, bottom) = extent(points.iter().map(|point| point.1));
                if self.area.meets(Area { left, top, width: right - left, height: bottom - top }) {
                    path += &format!("M{}Z", points.iter().map(Point::to_string).collect::<Vec<_>>().join(" "));
                    let (size, middle) = world::centroid(&points);
                    largest = if size > largest.0 { (size, middle, right - left) } else { largest };
                }
            }
            if !path.is_empty() {
                let paint = format!(r##"fill="{LAND}" stroke="#b9bfc4" stroke-width="0.6" stroke-linejoin="round""##);
                canvas.shape(&path, paint, &country.name);
            }
            if largest.0 > 1_500.0 && largest.2 > text::width(&country.name, 11.0) {
                names.push((country.name.as_str(), largest.1));
            }
        }
        canvas.raw("</g>");
        names
    }

    fn graticule(&self, canvas: &mut Canvas) {
        let (area, Point(x, y), pen) = (self.area, self.centre, Pen { size: 11.0, ..START.muted() });
        let (across, up) = (area.width / 2.0 / self.scale, area.height / 2.0 / self.scale);
        let degrees = |value: f64, [less, more]: [char; 2]| {
            format!("{}°{}", number((value.abs() * 1e6).round() / 1e6), if value < 0.0 { less } else { more })
        };
        canvas.fill(&area.path(), LAND, "");
        for longitude in Scale::covering([x - across, x + across], 7.0).ticks() {
            let x = self.project(Point(longitude, 0.0)).0;
            if (area.left..area.right()).contains(&x) {
                canvas.line(Point(x, area.top), Point(x, area.bottom()), GRATICULE);
            }
            if (area.left + 60.0..area.right() - 70.0).contains(&x) {
                canvas.text(Point(x + 4.0, area.top + 10.0), pen, &degrees(wrapped(longitude), ['W', 'E']));
            }
        }
        for latitude in Scale::covering([latitude(y - up), latitude(y + up)], 5.0).ticks() {
            let y = self.project(Point(0.0, latitude)).1;
            if (area.top + 20.0..area.bottom() - 30.0).contains(&y) {
                canvas.line(Point(area.left, y), Point(area.right(), y), GRATICULE);
                canvas.text(Point(area.left + 4.0, y - 8.0), pen, &degrees(latitude, ['S', 'N']));
            }
        }
    }

    fn scale_bar(&self, canvas: &mut Canvas) -> Area {
        let km_per_pixel = KM_PER_DEGREE * latitude(self.centre.1).to_radians().cos() / self.scale;
        let km = Scale::covering([0.0, 60.0 * km_per_pixel], 1.0).ticks().nth(1).unwrap_or_default();
        let (start, length) = (Point(self.area.left + 12.0, self.area.bottom() - 18.0), km / km_per_pixel);
        canvas.shape(&format!("M{start}v6h{length:.1}v-6"), format_args!(r#"fill="none" stroke="{INK}""#), "");
        canvas.text(Point(start.0 + length + 6.0, start.1 + 3.0), Pen { size: 11.0, ..START }, &(number(km) + " km"));
        Area { left: start.0, top: start.1 - 6.0, width: length + 56.0, height: 18.0 }
    }
}

fn wrapped(longitude: f64) -> f64 {
    (longitude + 180.0).rem_euclid(360.0) - 180.0
}
