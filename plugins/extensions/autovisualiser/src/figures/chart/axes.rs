//! A chart's frame. Labels that do not fit side by side wrap, slant, or turn a bar chart on its side.

use crate::canvas::{Area, Canvas, END, LINE, MARGIN, MIDDLE, Pen, Point, SIZE, WIDTH};
use crate::colour::{GRID, MUTED};
use crate::scale::{Scale, greatest};
use crate::text::{number, width, wrap};

const HEIGHT: f64 = 380.0;
const SLANTED_ROOM: f64 = 150.0;
const SIDE_ROOM: f64 = 280.0;
const TITLE_ROOM: f64 = 26.0;

pub enum Domain {
    Categories(Vec<String>),
    Numbers(Scale),
}

impl Domain {
    pub fn numbers(values: Vec<f64>) -> Self {
        Self::Numbers(level_scale(values, 8.0))
    }
}

pub struct Axes {
    plot: Area,
    domain: Domain,
    values: Scale,
    /// Whether the categories run down the left side.
    pub sideways: bool,
}

impl Axes {
    /// `bars` is how many stand in each category.
    pub fn draw(canvas: &mut Canvas, domain: Domain, values: Vec<f64>, titles: [&str; 2], bars: usize) -> Self {
        let names = if let Domain::Categories(names) = &domain { &names[..] } else { &[] };
        let (count, longest) = (names.len() as f64, greatest(names.iter().map(|name| width(name, SIZE))));
        let upright = Scale::covering(values.iter().copied(), 6.0);
        let title_room = |title: &str| if title.is_empty() { 0.0 } else { TITLE_ROOM };
        let mut left = title_room(titles[1]) + widest_tick(&upright) + 10.0;
        let lines = lines_needed(names, (WIDTH - 2.0 * MARGIN - left) / count - 8.0);
        let sideways = lines.is_none() && bars > 0 && names.len() <= 60 && longest > 80.0;
        let [below, beside] = if sideways { [titles[1], titles[0]] } else { titles };
        let (mut height, mut foot, mut right) = (HEIGHT, 10.0 + LINE * lines.unwrap_or(1) as f64, 0.0);
        let values = if sideways { level_scale(values, 5.0) } else { upright };
        if sideways {
            left = title_room(beside) + longest.min(SIDE_ROOM) + 10.0;
            height = (count * (bars as f64 * 16.0 + 10.0).max(38.0)).max(120.0);
            right = widest_tick(&values) + 12.0;
        } else if let Domain::Numbers(scale) = &domain {
            right = widest_tick(scale) / 2.0;
            left = left.max(right);
        } else if lines.is_none() {
            foot = 20.0 + longest.min(SLANTED_ROOM) * 0.71;
            left = left.max(longest.min(SLANTED_ROOM) * 0.71 - MARGIN);
        }
        let whole = canvas.take(12.0 + height + foot + title_room(below));
        let plot = Area { left: whole.left + left, top: whole.top + 12.0, width: whole.width - left - right, height };
        let (centre, bold) = (plot.centre(), Pen { bold: true, ..MIDDLE.muted() });
        canvas.label(Point(centre.0, whole.bottom() - 8.0), bold, below, plot.width, 1);
        canvas.label(Point(MARGIN + 6.0, centre.1), Pen { turn: -90.0, ..bold }, beside, height, 1);

        let axes = Self { plot, domain, values, sideways };
        axes.grid(canvas, &axes.values, sideways);
        match &axes.domain {
            Domain::Numbers(scale) => axes.grid(canvas, scale, true),
            Domain::Categories(names) => axes.name_categories(canvas, names, lines),
        }
        let zero = axes.values.share(0.0);
        canvas.line(axes.at_shares(0.0, zero), axes.at_shares(1.0, zero), MUTED);
        axes
    }

    fn grid(&self, canvas: &mut Canvas, scale: &Scale, is_level: bool) {
        let plot = self.plot;
        let may_be_years = is_level && !self.sideways && scale.ticks().all(|tick| tick < 1e4);
        for tick in scale.ticks() {
            if is_level {
                let x = plot.left + scale.share(tick) * plot.width;
                canvas.line(Point(x, plot.top), Point(x, plot.bottom()), GRID);
                let text = if may_be_years { number(tick).replace(',', "") } else { number(tick) };
                canvas.text(Point(x, plot.bottom() + 16.0), MIDDLE.muted(), &text);
            } else {
                let y = plot.bottom() - scale.share(tick) * plot.height;
                canvas.line(Point(plot.left, y), Point(plot.right(), y), GRID);
                canvas.text(Point(plot.left - 8.0, y), END.muted(), &number(tick));
            }
        }
    }

    fn name_categories(&self, canvas: &mut Canvas, names: &[String], lines: Option<usize>) {
        let (band, bottom) = (self.band(), self.plot.bottom());
        let every = if lines.is_some() { 1 } else { (22.0 / band).ceil() as usize };
        for (index, name) in names.iter().enumerate().step_by(every) {
            let Point(x, y) = self.at(index as f64, 0.0);
            if self.sideways {
                canvas.label(Point(self.plot.left - 8.0, y), END, name, SIDE_ROOM, 2);
            } else if let Some(lines) = lines {
                let own = wrap(name, SIZE, band - 8.0, lines).len() as f64;
                canvas.label(Point(x, bottom + 8.0 + own * LINE / 2.0), MIDDLE, name, band - 8.0, lines);
            } else {
                canvas.line(Point(x, bottom), Point(x, bottom + 4.0), MUTED);
                canvas.label(Point(x, bottom + 10.0), Pen { turn: -45.0, ..END }, name, SLANTED_ROOM, 1);
            }
        }
    }

    /// The room that one category has.
    pub fn band(&self) -> f64 {
        let count = if let Domain::Categories(names) = &self.domain { names.len() } else { 1 };
        (if self.sideways { self.plot.height } else { self.plot.width }) / count as f64
    }

    pub fn at(&self, x: f64, y: f64) -> Point {
        let along = match &self.domain {
            Domain::Categories(names) => (x + 0.5) / names.len() as f64,
            Domain::Numbers(scale) => scale.share(x),
        };
        self.at_shares(along, self.values.share(y))
    }

    fn at_shares(&self, along: f64, value: f64) -> Point {
        let (x, y) = if self.sideways { (value, along) } else { (along, 1.0 - value) };
        Point(self.plot.left + x * self.plot.width, self.plot.top + y * self.plot.height)
    }

    pub fn plot(&self) -> Area {
        self.plot
    }
}

/// A scale whose numbers stand side by side, and so has fewer steps if they are long.
fn level_scale(values: Vec<f64>, steps: f64) -> Scale {
    let scale = Scale::covering(values.iter().copied(), steps);
    if widest_tick(&scale) > 55.0 { Scale::covering(values, steps / 2.0) } else { scale }
}

fn widest_tick(scale: &Scale) -> f64 {
    greatest(scale.ticks().map(|tick| width(&number(tick), SIZE)))
}

/// The lines that the longest name takes, if up to three hold each one with its words whole.
fn lines_needed(names: &[String], room: f64) -> Option<usize> {
    names.iter().try_fold(1, |most, name| {
        let lines = wrap(name, SIZE, room, 3);
        (lines.join(" ") == *name).then_some(lines.len().max(most))
    })
}
