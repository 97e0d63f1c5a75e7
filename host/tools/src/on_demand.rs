//! Tool definitions on demand. The model gets two fixed tools in place of many that it seldom needs: one
//! gives definitions as its output, and one calls a tool by name. So finding a tool never changes the cached prefix.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::extension::Instructions;
use crate::{Backend, Extension, arguments};
use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_sdk::mcp::{CallTool, ToolAnnotations, ToolInfo};
use brant_sdk::provider::ToolSpec;
use brant_sdk::service::Progress;
use brant_sdk::{Error, Result, ToolResult};
use serde_json::{Value, json};

pub const SEARCH: &str = "search_tools";
/// The toolset takes calls to this apart, so that the gate judges the tool that is meant.
pub const CALL: &str = "call_tool";
/// How much of the search tool's description may go to naming what there is.
const OVERVIEW_BYTES: usize = 2400;
const DEFINED: usize = 5;
const NAMED: usize = 40;

/// One extension's tools and instructions, as the model would be sent them.
pub struct ToolGroup {
    pub about: Instructions,
    pub specs: Vec<ToolSpec>,
}

struct Catalogue(Vec<ToolGroup>);

/// The extension that offers the two tools.
pub fn extension(groups: Vec<ToolGroup>) -> Extension {
    let config = ExtensionConfig::builtin("tools");
    let backend = Box::new(Catalogue(groups));
    Extension { config, backend, trusted: true, unprefixed: true, aliases: BTreeMap::new() }
}

/// The call within the arguments of a call to [`CALL`].
pub fn inner_call(CallTool { arguments, .. }: &CallTool) -> Result<CallTool> {
    let name = arguments.get("name").and_then(Value::as_str);
    let name = name.ok_or_else(|| Error::invalid(format_args!("`name` must be a tool that {SEARCH} found.")))?;
    let arguments = match arguments.get("arguments").unwrap_or_default() {
        Value::Null => Default::default(),
        Value::String(text) => arguments::parse(text)?,
        value => arguments::parse(&value.to_string())?,
    };
    Ok(CallTool { name: name.into(), arguments })
}

impl Catalogue {
    /// Each server, with as many of its tools' names as its share of the room holds.
    fn overview(&self) -> String {
        let share = OVERVIEW_BYTES / self.0.len().max(1);
        let mut overview = String::new();
        for ToolGroup { about, specs } in &self.0 {
            let mut line = format!("\n{} ({})", about.name, specs.len());
            for (index, spec) in specs.iter().enumerate() {
                let name = spec.name.split_once("__").map_or(spec.name.as_str(), |(_, bare)| bare);
                if line.len() + name.len() + 2 > share {
                    break;
                }
                line.extend([if index == 0 { ": " } else { ", " }, name]);
            }
            overview += &line;
        }
        overview.truncate(overview.floor_char_boundary(OVERVIEW_BYTES));
        overview
    }

    /// The tools that hold any word of `query`, best first. A rare word counts for more, as does one in the name.
    fn rank(&self, query: &str) -> Vec<(&ToolGroup, &ToolSpec)> {
        let tools: Vec<_> = self.0.iter().flat_map(|group| group.specs.iter().map(move |spec| (group, spec))).collect();
        let texts: Vec<_> =
            tools.iter().map(|(_, spec)| (spec.name.to_lowercase(), spec.description.to_lowercase())).collect();
        let query = query.to_lowercase();
        let is_named =
            |name: &str| query.split([' ', ',']).any(|word| name == word || name.ends_with(&format!("__{word}")));
        let mut scores: Vec<f64> = texts.iter().map(|(name, _)| if is_named(name) { 100.0 } else { 0.0 }).collect();
        for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(32) {
            let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
            let weight =
                |(name, about): &(String, String)| 3 * u8::from(name.contains(stem)) + u8::from(about.contains(stem));
            let weights: Vec<_> = texts.iter().map(weight).collect();
            let rarity =
                (1.0 + tools.len() as f64 / weights.iter().filter(|weight| **weight > 0).count().max(1) as f64).ln();
            for (score, weight) in scores.iter_mut().zip(weights) {
                *score += rarity * f64::from(weight);
            }
        }
        let mut ranked: Vec<_> = scores.into_iter().zip(tools).filter(|(score, _)| *score > 0.0).collect();
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        ranked.into_iter().map(|(_, tool)| tool).collect()
    }

    fn search(&self, query: &str) -> String {
        let ranked = self.rank(query);
        if ranked.is_empty() {
            return format!("No tool matches. Try other words, or an extension's name:{}", self.overview());
        }
        let (best, rest) = ranked.split_at(ranked.len().min(DEFINED));
        let mut lines: Vec<_> = best.iter().map(|(_, spec)| json!(spec).to_string()).collect();
        if !rest.is_empty() {
            let names: Vec<_> = rest.iter().take(NAMED).map(|(_, spec)| spec.name.as_str()).collect();
            lines.push(format!(
                "{} more match; search for a name to see its definition: {}",
                rest.len(),
                names.join(", ")
            ));
        }
        let groups = self.0.iter().filter(|group| best.iter().any(|(found, _)| found.about.name == group.about.name));
        let notes = groups.map(|group| &group.about).filter(|about| !about.instructions.is_empty());
        lines.extend(notes.map(|about| format!("\n# {}\n{}", about.name, about.instructions)));
        lines.join("\n")
    }
}

impl Backend for Catalogue {
    fn tools(&self, _: &Cancel) -> Result<Vec<ToolInfo>> {
        let search = ToolInfo {
            name: SEARCH.into(),
            description: format!(
                "Find more tools and get their definitions, then use them with {CALL}. \
                 Their extensions, with how many each has:{}",
                self.overview()
            ),
            input_schema: json!({
                "type": "object",
                "properties": {"query": {"type": "string", "description": "Keywords, or tools' names"}},
                "required": ["query"],
            }),
            annotations: ToolAnnotations { read_only_hint: true },
            ..ToolInfo::default()
        };
        let call = ToolInfo {
            name: CALL.into(),
            description: format!("Call a tool that {SEARCH} found."),
            input_schema: json!({
                "type": "object",
                "properties": {"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}},
                "required": ["name", "arguments"],
            }),
            ..ToolInfo::default()
        };
        Ok(vec![search, call])
    }

    fn call(&self, call: &CallTool, _: Duration, _: &Cancel, _: &mut dyn FnMut(Progress)) -> Result<ToolResult> {
        let query = if call.name == SEARCH { call.arguments.get("query").and_then(Value::as_str) } else { None };
        query
            .map(|query| ToolResult::text(self.search(query)))
            .ok_or_else(|| Error::invalid(format_args!("Call {SEARCH} with a `query`.")))
    }
}
