//! What stands for a series within the frame.

use super::axes::Axes;
use super::{Series, chosen};
use crate::canvas::{Area, Canvas, MIDDLE, Pen, Point, START};
use crate::scale::{extent, greatest};
use crate::text::{number, width};

pub fn line(canvas: &mut Canvas, axes: &Axes, series: &Series) {
    let Series { look, colour, marks, .. } = series;
    let thickness = look.border_width.map_or(2.5, |width| width.0.clamp(0.5, 12.0));
    let tension = look.tension.map_or(0.0, |tension| tension.0.clamp(0.0, 0.5));
    for run in marks.split(|mark| mark.y.is_none()).filter(|run| !run.is_empty()) {
        let points: Vec<_> = run.iter().filter_map(|mark| Some(axes.at(mark.x, mark.top()?))).collect();
        let path = curve(&points, tension);
        if look.fill == Some(true) {
            let floor: Vec<_> = run.iter().rev().map(|mark| axes.at(mark.x, mark.base)).collect();
            let floor = curve(&floor, tension).replacen('M', "L", 1);
            let fill = chosen(&look.background_color, 0).unwrap_or(colour);
            let opacity = if fill.contains("a(") { 1.0 } else { 0.2 };
            canvas.shape(&format!("{path}{floor}Z"), format!(r#"fill="{fill}" fill-opacity="{opacity}""#), "");
        }
        let stroke = format!(r#"fill="none" stroke="{colour}" stroke-width="{thickness}" stroke-linejoin="round""#);
        canvas.shape(&path, stroke, "");
        // Among many, a point is there only for its tip.
        let opacity = u8::from(marks.len() <= 40 || run.len() == 1);
        for (point, mark) in points.iter().zip(run) {
            canvas.dot(*point, 3.5, format_args!(r#"fill="{colour}" fill-opacity="{opacity}""#), &mark.tip);
        }
    }
}

/// A path through the points that never swings past one, which would show a value that is not in the data.
fn curve(points: &[Point], tension: f64) -> String {
    let mut path = format!("M{}", points[0]);
    for (index, pair) in points.windows(2).enumerate() {
        let (from, to) = (pair[0], pair[1]);
        let (before, after) = (points[index.saturating_sub(1)], *points.get(index + 2).unwrap_or(&to));
        let ((left, right), (top, bottom)) = (extent([from.0, to.0]), extent([from.1, to.1]));
        let handle = |at: Point, behind: Point, ahead: Point| {
            let is_peak = (at.1 - behind.1) * (ahead.1 - at.1) < 0.0;
            let rise = if is_peak { 0.0 } else { ahead.1 - behind.1 };
            let (x, y) = (at.0 + (ahead.0 - behind.0) * tension / 2.0, at.1 + rise * tension / 2.0);
            Point(x.clamp(left, right), y.clamp(top, bottom))
        };
        path += &match tension > 0.0 {
            true => format!("C{} {} {to}", handle(from, before, to), handle(to, after, from)),
            false => format!("L{to}"),
        };
    }
    path
}

pub fn dots(canvas: &mut Canvas, axes: &Axes, series: &Series) {
    let radius = if series.marks.len() > 200 { 2.5 } else { 4.5 };
    for (index, mark) in series.marks.iter().enumerate() {
        let Some(y) = mark.y else { continue };
        canvas.dot(axes.at(mark.x, y), radius, paint(series, index) + r#" fill-opacity="0.8""#, &mark.tip);
    }
}

pub fn bars(canvas: &mut Canvas, axes: &Axes, all: &[Series], place: usize) {
    let (series, count) = (&all[place], all.len() as f64);
    let thickness = (axes.band() * 0.76 / count).min(90.0);
    let offset = (place as f64 - (count - 1.0) / 2.0) * thickness / axes.band();
    let values = all.iter().flat_map(|series| &series.marks).filter_map(|mark| mark.y);
    let widest = greatest(values.map(|value| width(&number(value), 11.0)));
    for (index, mark) in series.marks.iter().enumerate() {
        let Some(value) = mark.y else { continue };
        let bar = bar(axes, mark.x + offset, [0.0, value], thickness);
        let centre = bar.centre();
        canvas.shape(&bar.path(), paint(series, index), &mark.tip);
        if axes.sideways && bar.right() + widest < canvas.width - 8.0 {
            canvas.text(Point(bar.right() + 5.0, centre.1), Pen { size: 11.0, ..START }, &number(value));
        } else if !axes.sideways && widest <= thickness {
            let hangs = value < 0.0 && bar.bottom() + 14.0 < axes.plot().bottom();
            let y = if hangs { bar.bottom() + 9.0 } else { bar.top - 8.0 };
            canvas.text(Point(centre.0, y), Pen { size: 11.0, ..MIDDLE }, &number(value));
        }
    }
}

/// One series' part of stacked bars. Its values are in the tips and the table.
pub fn segments(canvas: &mut Canvas, axes: &Axes, series: &Series) {
    let thickness = (axes.band() * 0.76).min(90.0);
    for (index, mark) in series.marks.iter().enumerate() {
        let Some(top) = mark.top() else { continue };
        canvas.shape(&bar(axes, mark.x, [mark.base, top], thickness).path(), paint(series, index), &mark.tip);
    }
}

fn bar(axes: &Axes, x: f64, values: [f64; 2], thickness: f64) -> Area {
    let [base, end] = values.map(|value| axes.at(x, value));
    let centre = Point((base.0 + end.0) / 2.0, (base.1 + end.1) / 2.0);
    let across = thickness * 0.94;
    if axes.sideways {
        Area::around(centre, (end.0 - base.0).abs(), across)
    } else {
        Area::around(centre, across, (end.1 - base.1).abs())
    }
}

fn paint(series: &Series, index: usize) -> String {
    let fill = chosen(&series.look.background_color, index).unwrap_or(&series.colour);
    let stroke = chosen(&series.look.border_color, index).unwrap_or("none");
    let width = series.look.border_width.map_or(1.0, |width| width.0.clamp(0.0, 12.0));
    format!(r#"fill="{fill}" stroke="{stroke}" stroke-width="{width}""#)
}
