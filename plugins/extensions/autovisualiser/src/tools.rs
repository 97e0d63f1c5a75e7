//! The tools. Their doc comments, and those of the figures' fields, are sent to the model.

use brant_sdk::{Call, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::figures::{chart, chord, donut, map, mermaid, radar, sankey, treemap};
use crate::{Visualiser, input};

macro_rules! tools {
    ($($(#[$doc:meta])* $tool:ident = $name:literal, $schema:literal, $draw:path;)*) => {
        $(
            $(#[$doc])*
            #[derive(Deserialize, JsonSchema)]
            struct $tool {
                #[schemars(with = $schema)]
                data: Value,
            }

            impl Tool<Visualiser> for $tool {
                const NAME: &'static str = $name;

                fn run(self, visualiser: &Visualiser, _call: &Call) -> Result<ToolResult> {
                    visualiser.publish(&$draw(input::parse(self.data)?)?)
                }
            }
        )*

        pub fn all() -> Toolbox<Visualiser> {
            Toolbox::new()$(.with::<$tool>())*.with::<RenderMermaid>()
        }
    };
}

tools! {
    /// Draw a line, bar or scatter chart.
    ShowChart = "show_chart", "chart::Chart", chart::draw;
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

/// Draw a Mermaid diagram: flowchart, sequence, class, state, ER, Gantt and others.
#[derive(Deserialize, JsonSchema)]
struct RenderMermaid {
    mermaid_code: String,
}

impl Tool<Visualiser> for RenderMermaid {
    const NAME: &'static str = "render_mermaid";

    fn run(self, visualiser: &Visualiser, _call: &Call) -> Result<ToolResult> {
        visualiser.publish(&mermaid::draw(&self.mermaid_code)?)
    }
}
