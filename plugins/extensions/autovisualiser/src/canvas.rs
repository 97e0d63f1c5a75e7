//! An SVG picture that grows downwards. It uses attributes and no style sheet, so that office programs can read it.

use std::f64::consts::PI;
use std::fmt::{self, Display, Write};

use crate::colour::{INK, MUTED, PAPER};
use crate::page::{Page, Table};
use crate::text::{self, escape};

pub const WIDTH: f64 = 900.0;
pub const MARGIN: f64 = 24.0;
pub const FONT: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";
pub const SIZE: f64 = 13.0;
pub const LINE: f64 = 16.0;

#[derive(Clone, Copy, Default)]
pub struct Point(pub f64, pub f64);

impl Point {
    /// The point at this distance, and this angle clockwise from the top.
    pub fn towards(self, angle: f64, distance: f64) -> Self {
        Self(self.0 + distance * angle.sin(), self.1 - distance * angle.cos())
    }

    /// A path's commands for an arc around this point, from where the path stands. Halves can make a full circle.
    pub fn arc(self, radius: f64, from: f64, to: f64) -> String {
        let clockwise = u8::from(to > from);
        let half = |angle| format!("A{radius:.1},{radius:.1} 0 0 {clockwise} {}", self.towards(angle, radius));
        if (to - from).abs() < PI / 2.0 { half(to) } else { half((from + to) / 2.0) + &half(to) }
    }

    /// The path of a part of a ring around this point.
    pub fn sector(self, (inner, outer): (f64, f64), from: f64, to: f64) -> String {
        let (start, turn) = (self.towards(from, outer), self.towards(to, inner));
        format!("M{start}{}L{turn}{}Z", self.arc(outer, from, to), self.arc(inner, to, from))
    }
}

impl Display for Point {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(to, "{:.1},{:.1}", self.0, self.1)
    }
}

#[derive(Clone, Copy)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    pub fn centre(self) -> Point {
        Point(self.left + self.width / 2.0, self.top + self.height / 2.0)
    }

    pub fn around(Point(x, y): Point, width: f64, height: f64) -> Self {
        Self { left: x - width / 2.0, top: y - height / 2.0, width, height }
    }

    pub fn meets(self, other: Self) -> bool {
        self.left < other.right() && other.left < self.right() && self.top < other.bottom() && other.top < self.bottom()
    }

    pub fn holds(self, other: Self) -> bool {
        self.left <= other.left
            && other.right() <= self.right()
            && self.top <= other.top
            && other.bottom() <= self.bottom()
    }

    pub fn path(self) -> String {
        format!("M{}H{:.1}V{:.1}H{:.1}Z", Point(self.left, self.top), self.right(), self.bottom(), self.left)
    }
}

/// How text is set.
#[derive(Clone, Copy)]
pub struct Pen {
    pub size: f64,
    pub fill: &'static str,
    pub anchor: &'static str,
    pub bold: bool,
    /// Degrees, clockwise.
    pub turn: f64,
}

pub const START: Pen = Pen { size: SIZE, fill: INK, anchor: "start", bold: false, turn: 0.0 };
pub const MIDDLE: Pen = Pen { anchor: "middle", ..START };
pub const END: Pen = Pen { anchor: "end", ..START };

impl Pen {
    pub fn muted(self) -> Self {
        Self { fill: MUTED, ..self }
    }

    fn measure(self) -> f64 {
        if self.bold { self.size * 1.08 } else { self.size }
    }
}

pub struct Canvas {
    title: String,
    body: String,
    pub width: f64,
    /// Where the free space starts.
    pub y: f64,
    /// What the model should know about the result.
    pub notes: Vec<String>,
}

impl Canvas {
    /// `kind` names a picture that has no title.
    pub fn new(kind: &str, title: &str, subtitle: &str) -> Self {
        let name = if title.is_empty() { kind } else { title };
        let mut canvas = Self { title: name.into(), body: String::new(), width: WIDTH, y: MARGIN, notes: Vec::new() };
        canvas.heading(title);
        canvas.paragraph(Pen { size: 14.0, ..START.muted() }, subtitle);
        canvas
    }

    pub fn heading(&mut self, text: &str) {
        self.paragraph(Pen { size: 20.0, bold: true, ..START }, text);
    }

    pub fn paragraph(&mut self, pen: Pen, text: &str) {
        for line in text::wrap(text, pen.measure(), self.width - 2.0 * MARGIN, 3) {
            self.text(Point(MARGIN, self.y + pen.size / 2.0), pen, &line);
            self.y += pen.size * 1.4;
        }
    }

    /// Rows of names, each after its colour.
    pub fn legend<'a>(&mut self, entries: impl IntoIterator<Item = (&'a str, String)>) {
        let mut x = MARGIN;
        for (name, colour) in entries.into_iter().filter(|(name, _)| !name.is_empty()) {
            let room = text::width(name, SIZE).min(390.0);
            if x == MARGIN || x + 18.0 + room > self.width - MARGIN {
                (x, self.y) = (MARGIN, self.y + 22.0);
            }
            self.swatch(Point(x, self.y - 9.0), &colour);
            self.label(Point(x + 18.0, self.y - 9.0), START, name, room, 1);
            x += room + 38.0;
        }
    }

    pub fn swatch(&mut self, Point(x, y): Point, colour: &str) {
        self.fill(&Area::around(Point(x + 6.0, y), 12.0, 12.0).path(), colour, "");
    }

    /// Adds markup, whose text the caller has escaped.
    pub fn raw(&mut self, markup: impl Display) {
        let _ = writeln!(self.body, "{markup}");
    }

    fn element(&mut self, name: &str, attributes: fmt::Arguments<'_>, text: &str, tip: &str) {
        let tip = if tip.is_empty() { String::new() } else { format!("<title>{}</title>", escape(tip)) };
        self.raw(format_args!("<{name} {attributes}>{}{tip}</{name}>", escape(text)));
    }

    /// `tip` shows under the pointer.
    pub fn shape(&mut self, path: &str, paint: impl Display, tip: &str) {
        self.element("path", format_args!(r#"d="{path}" {paint}"#), "", tip);
    }

    pub fn fill(&mut self, path: &str, colour: &str, tip: &str) {
        self.shape(path, format_args!(r#"fill="{colour}""#), tip);
    }

    pub fn line(&mut self, from: Point, to: Point, colour: &str) {
        self.shape(&format!("M{from}L{to}"), format_args!(r#"stroke="{colour}""#), "");
    }

    pub fn dot(&mut self, Point(x, y): Point, radius: f64, paint: impl Display, tip: &str) {
        self.element("circle", format_args!(r#"cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" {paint}"#), "", tip);
    }

    /// One line, whose middle is at the point's height.
    pub fn text(&mut self, at: Point, pen: Pen, text: &str) {
        self.tipped_text(at, pen, text, "");
    }

    fn tipped_text(&mut self, at: Point, pen: Pen, text: &str, tip: &str) {
        let Pen { size, fill, anchor, bold, turn } = pen;
        let (x, y) = (at.0, at.1 + size * 0.35);
        let weight = if bold { r#" font-weight="bold""# } else { "" };
        let turn = if turn == 0.0 { String::new() } else { format!(r#" transform="rotate({turn},{at})""#) };
        let look = format!(r#"font-size="{size}" fill="{fill}" text-anchor="{anchor}"{weight}{turn}"#);
        self.element("text", format_args!(r#"x="{x:.1}" y="{y:.1}" {look}"#), text, tip);
    }

    /// Text on up to `limit` lines around the point's height. If it is cut short, its tip has it whole.
    pub fn label(&mut self, at: Point, pen: Pen, text: &str, room: f64, limit: usize) {
        let lines = text::wrap(text, pen.measure(), room, limit);
        let tip = if lines.last().is_some_and(|line| line.ends_with('…')) { text } else { "" };
        for (index, line) in lines.iter().enumerate() {
            let offset = (index as f64 - (lines.len() - 1) as f64 / 2.0) * LINE;
            self.tipped_text(Point(at.0, at.1 + offset), pen, line, tip);
        }
    }

    /// Takes the next `height` of the picture, between the margins.
    pub fn take(&mut self, height: f64) -> Area {
        let top = self.y + 10.0;
        self.y = top + height;
        Area { left: MARGIN, top, width: self.width - 2.0 * MARGIN, height }
    }

    pub fn no_data(&mut self) {
        let area = self.take(110.0);
        self.fill(&area.path(), "#f4f6f8", "");
        self.text(area.centre(), Pen { size: 16.0, ..MIDDLE.muted() }, "No data");
        self.notes = vec!["A chart has nothing to draw, and says so.".into()];
    }

    pub fn finish_empty(mut self, table: Table) -> Page {
        self.no_data();
        self.finish(table)
    }

    pub fn finish(self, table: Table) -> Page {
        let Self { title, body, width, y, notes } = self;
        let (width, height) = (width.ceil(), (y + MARGIN).ceil());
        let svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONT}" role="img" aria-label="{}">
<rect width="{width}" height="{height}" fill="{PAPER}"/>
{body}</svg>"#,
            escape(&title)
        );
        Page { title, figure: svg.clone(), svg, width, appendix: table.html(), notes }
    }
}
