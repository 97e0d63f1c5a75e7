//! The tools. Their doc comments, and those of the figures' fields, are sent to the model.

use brant_sdk::{Call, Context, Preview, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::figures::{chart, chord, donut, map, mermaid, radar, sankey, treemap};
use crate::sheet::{Columns, Source};
use crate::{Visualiser, input};

macro_rules! tools {
    ($($(#[$doc:meta])* $tool:ident = $name:literal, $schema:literal, $draw:path;)*) => {
        $(
            $(#[$doc])*
            #[derive(Deserialize, JsonSchema)]
            struct $tool {
                #[schemars(with = $schema)]
                data: Value,
                /// A .svg or .html file to save it to
                output: Option<String>,
            }

            impl Tool<Visualiser> for $tool {
                const NAME: &'static str = $name;

                fn run(self, visualiser: &Visualiser, _call: &Call) -> Result<ToolResult> {
                    visualiser.publish(&$draw(input::parse(self.data)?)?, self.output.as_deref())
                }

                fn preview(self, visualiser: &Visualiser, _call: &Call) -> Result<Preview> {
                    visualiser.preview(self.output.as_deref())
                }
            }
        )*

        pub fn all() -> Toolbox<Visualiser> {
            Toolbox::new().with::<ShowChart>()$(.with::<$tool>())*.with::<RenderMermaid>()
        }
    };
}

tools! {
    /// Draw shares of a whole, as one or more donut or pie charts.
    RenderDonut = "render_donut", "Vec<donut::Donut>", donut::draw;
    /// Compare things on three or more measures that share a scale.
    RenderRadar = "render_radar", "radar::Radar", radar::draw;
    /// Draw amounts that flow through stages, with no loops.
    RenderSankey = "render_sankey", "sankey::Sankey", sankey::draw;
    /// Draw flows between the members of one group.
    RenderChord = "render_chord", "chord::Chord", chord::draw;
    /// Draw a hierarchy as nested boxes, sized by value.
    RenderTreemap = "render_treemap", "treemap::Node", treemap::draw;
    /// Mark places on a map of countries, which has no streets.
    RenderMap = "render_map", "map::Map", map::draw;
}

/// Draw a line, bar or scatter chart.
#[derive(Deserialize, JsonSchema)]
struct ShowChart {
    #[schemars(with = "chart::Chart")]
    data: Value,
    /// A table to take the labels and datasets from
    table: Option<Source>,
    /// A .svg or .html file to save it to
    output: Option<String>,
}

impl Tool<Visualiser> for ShowChart {
    const NAME: &'static str = "show_chart";

    fn run(self, visualiser: &Visualiser, _call: &Call) -> Result<ToolResult> {
        let mut chart: chart::Chart = input::parse(self.data)?;
        let mut note = None;
        if let Some(source) = &self.table {
            let columns = Columns::read(&visualiser.locate(&source.path)?, source).context(&source.path)?;
            note = Some(columns.describe());
            chart.fill_from(columns)?;
        }
        let mut page = chart::draw(chart)?;
        page.notes.extend(note);
        visualiser.publish(&page, self.output.as_deref())
    }

    fn preview(self, visualiser: &Visualiser, _call: &Call) -> Result<Preview> {
        let reads = Vec::from_iter(self.table.map(|source| visualiser.locate(&source.path)).transpose()?);
        Ok(Preview { reads, excerpts_only: true, ..visualiser.preview(self.output.as_deref())? })
    }
}

/// Draw a Mermaid diagram: flowchart, sequence, class, state, ER, Gantt and others.
#[derive(Deserialize, JsonSchema)]
struct RenderMermaid {
    mermaid_code: String,
    /// A .svg or .html file to save it to
    output: Option<String>,
}

impl Tool<Visualiser> for RenderMermaid {
    const NAME: &'static str = "render_mermaid";

    fn run(self, visualiser: &Visualiser, _call: &Call) -> Result<ToolResult> {
        visualiser.publish(&mermaid::draw(&self.mermaid_code)?, self.output.as_deref())
    }

    fn preview(self, visualiser: &Visualiser, _call: &Call) -> Result<Preview> {
        visualiser.preview(self.output.as_deref())
    }
}
