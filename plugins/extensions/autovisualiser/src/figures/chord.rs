//! Chord diagrams. A symmetric matrix gives one ribbon for each pair, and any other an arrow for each direction.

use std::f64::consts::{PI, TAU};

use brant_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::canvas::{Area, Canvas, END, LINE, Point, START};
use crate::colour::{self, MUTED};
use crate::input::{Amount, Label, at_most};
use crate::page::{Page, Table};
use crate::scale::spread;
use crate::text::number;

/// Limit: labels in `render_chord`. Past it: refused.
const MAX_LABELS: usize = 30;
const RADIUS: f64 = 210.0;
const INNER: f64 = RADIUS - 17.0;

#[derive(Deserialize, JsonSchema)]
pub struct Chord {
    labels: Vec<Label>,
    /// Square: row i, column j is the flow from label i to label j.
    matrix: Vec<Vec<Amount>>,
    title: Option<Label>,
}

pub fn draw(Chord { labels, matrix, title }: Chord) -> Result<Page> {
    let count = labels.len();
    at_most(MAX_LABELS, count, "labels")?;
    if matrix.len() != count || matrix.iter().any(|row| row.len() != count) {
        return Err(Error::invalid(format_args!("`matrix` needs {count} rows of {count} values, one for each label")));
    }
    let value = |from: usize, to: usize| matrix[from][to].0;
    let cells = || (0..count).flat_map(|from| (0..count).map(move |to| (from, to)));
    let is_symmetric = cells().all(|(from, to)| value(from, to) == value(to, from));
    let flows: Vec<_> = cells().filter(|&(from, to)| value(from, to) > 0.0 && (!is_symmetric || from <= to)).collect();
    let mut canvas = Canvas::new("Chord diagram", &title.unwrap_or_default(), "");
    let mut table = Table::new(&["From", "To", "Value"]);
    if flows.is_empty() {
        return Ok(canvas.finish_empty(table));
    }
    let area = canvas.take(2.0 * RADIUS + 90.0);
    let centre = area.centre();

    // Each end of a flow is a member, the other member, and whether it arrives. The order keeps ribbons from twisting.
    let mut ends: Vec<_> = flows.iter().flat_map(|&(from, to)| [(from, to, false), (to, from, true)]).collect();
    ends.retain(|&(own, other, arrives)| own != other || !arrives);
    ends.sort_by_key(|&(own, other, arrives)| (own, (own + count - other) % count, arrives == (own < other)));
    let size =
        |&(own, other, arrives): &(usize, usize, bool)| if arrives { value(other, own) } else { value(own, other) };
    let gap = 0.035;
    let unit = (TAU - gap * count as f64) / ends.iter().map(size).sum::<f64>();
    let (mut angle, mut spans, mut middles) = (gap / 2.0, std::collections::HashMap::new(), Vec::new());
    for (member, label) in labels.iter().enumerate() {
        let start = angle;
        for end in ends.iter().filter(|end| end.0 == member) {
            spans.insert(*end, (angle, angle + size(end) * unit));
            angle += size(end) * unit;
        }
        let sent = number((0..count).map(|to| value(member, to)).sum());
        let received = number((0..count).map(|from| value(from, member)).sum());
        let totals = if is_symmetric { sent } else { format!("{sent} out, {received} in") };
        let arc = centre.sector((INNER + 3.0, RADIUS), start, angle);
        canvas.fill(&arc, &colour::nth(member), &format!("{}: {totals}", label.0));
        middles.push(((start + angle) / 2.0, totals));
        angle += gap;
    }
    for (from, to) in flows {
        let (a, b) = spans[&(from, to, false)];
        let mut path = format!("M{}{}", centre.towards(a, INNER), centre.arc(INNER, a, b));
        if let Some(&(c, d)) = spans.get(&(to, from, true)) {
            let [start, end] = [c, d].map(|angle| centre.towards(angle, INNER - if is_symmetric { 0.0 } else { 14.0 }));
            let arrow = || format!("L{}L{end}", centre.towards((c + d) / 2.0, INNER));
            path += &format!("Q{centre} {start}{}", if is_symmetric { centre.arc(INNER, c, d) } else { arrow() });
        }
        path += &format!("Q{centre} {}Z", centre.towards(a, INNER));
        let (amount, sign) = (number(value(from, to)), if is_symmetric { '↔' } else { '→' });
        let tip = format!("{} {sign} {}: {amount}", labels[from].0, labels[to].0);
        canvas.shape(&path, format_args!(r#"fill="{}" fill-opacity="0.55""#, colour::nth(from)), &tip);
        table.add(&[&labels[from], &labels[to], &amount]);
    }
    name_members(&mut canvas, area, &labels, &middles);
    Ok(canvas.finish(table))
}

/// Names in a column on each side, each with a line to its arc.
fn name_members(canvas: &mut Canvas, area: Area, labels: &[Label], middles: &[(f64, String)]) {
    let centre = area.centre();
    let split = middles.partition_point(|(angle, _)| *angle < PI);
    let sides: [(Vec<_>, _, f64); 2] =
        [((0..split).collect(), START, 1.0), ((split..labels.len()).rev().collect(), END, -1.0)];
    for (members, pen, sign) in sides {
        let lines = (area.height / members.len().max(1) as f64 / (LINE + 1.0)).clamp(1.0, 3.0) as usize;
        let elbow = |member: usize| centre.towards(middles[member].0, RADIUS + 10.0);
        let (height, name_lines) = (lines as f64 * LINE, (lines - 1).max(1));
        let mut spans: Vec<_> = members.iter().map(|member| (elbow(*member).1 - height / 2.0, height)).collect();
        spread(&mut spans, 1.0, area.top, area.bottom());
        for (member, (top, _)) in members.into_iter().zip(spans) {
            let ((angle, totals), at) =
                (&middles[member], Point(centre.0 + sign * (RADIUS + 32.0), top + height / 2.0));
            let ends = (centre.towards(*angle, RADIUS + 2.0), Point(at.0 - sign * 5.0, at.1));
            let leader = format!("M{}L{}L{}", ends.0, elbow(member), ends.1);
            canvas.shape(&leader, format_args!(r#"fill="none" stroke="{MUTED}" stroke-width="0.6""#), "");
            let used = crate::text::wrap(&labels[member], pen.size, 190.0, name_lines).len() as f64;
            let lift = if lines > 1 { LINE / 2.0 } else { 0.0 };
            canvas.label(Point(at.0, at.1 - lift), pen, &labels[member], 190.0, name_lines);
            if lines > 1 {
                canvas.label(Point(at.0, at.1 + used * LINE / 2.0), pen.muted(), totals, 190.0, 1);
            }
        }
    }
}
