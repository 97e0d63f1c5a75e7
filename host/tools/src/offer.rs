//! Which tools a model is sent, and in what order. It can call the others all the same.

use brant_config::settings::ExtensionKind;
use brant_context::estimate_tokens;
use brant_sdk::mcp::Offer;
use brant_sdk::provider::ToolSpec;
use serde_json::json;

use crate::Tool;

/// Limit: MCP tools in one request to a model. Past it: they load on demand.
/// Some vendors refuse a request with more than 128 tools in all, however small.
const MAX_SENT: usize = 100;
/// Finding tools on demand takes two tools, so it pays only for more than these.
const CATALOGUE_TOOLS: usize = 2;

/// Whom the tools are for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Profile {
    /// A small model, which is sent the core tools alone.
    Lean,
    /// Any other model, which searches for those that are seldom used.
    Full,
    /// No model: every tool stands for itself.
    #[default]
    Whole,
}

impl Profile {
    /// The definition of `tool` that such a model gets.
    pub(crate) fn spec(self, tool: &Tool) -> ToolSpec {
        if self == Self::Lean { tool.brief_spec() } else { tool.spec() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placing {
    Sent,
    OnDemand,
    Unmentioned,
}

/// What decides the placing, besides the tools themselves.
pub struct Terms<'a> {
    pub profile: Profile,
    /// The keys of the extensions that the user or a recipe has asked for by name.
    pub asked_for: &'a [String],
    /// The tokens that the servers' definitions and instructions may take, and the bytes of those instructions.
    pub server_budget: u64,
    pub server_instructions: usize,
}

/// The placing of each of `tools`.
pub fn place(tools: &[Tool], terms: &Terms<'_>) -> Vec<Placing> {
    if terms.profile == Profile::Whole {
        return vec![Placing::Sent; tools.len()];
    }
    let is_servers = |tool: &Tool| tool.extension.config.kind != ExtensionKind::Builtin;
    let sizes: Vec<_> = tools.iter().filter(|it| is_servers(it)).map(|it| json!(it.spec()).to_string().len()).collect();
    let tokens = estimate_tokens(sizes.iter().sum::<usize>() + terms.server_instructions);
    let of_servers =
        if sizes.len() > MAX_SENT || tokens > terms.server_budget { Placing::OnDemand } else { Placing::Sent };

    let place = |tool| if is_servers(tool) { of_servers } else { place_builtin(tool, tools, terms) };
    let mut placings: Vec<_> = tools.iter().map(place).collect();
    let on_demand = placings.iter_mut().filter(|placing| **placing == Placing::OnDemand).collect::<Vec<_>>();
    if on_demand.len() <= CATALOGUE_TOOLS && (sizes.is_empty() || of_servers == Placing::Sent) {
        for placing in on_demand {
            *placing = Placing::Sent;
        }
    }
    placings
}

fn place_builtin(tool: &Tool, all: &[Tool], terms: &Terms<'_>) -> Placing {
    let config = &tool.extension.config;
    let siblings = || all.iter().filter(|other| std::sync::Arc::ptr_eq(&other.extension, &tool.extension));
    if siblings().any(|other| other.marks.in_place_of.as_ref() == Some(&tool.info.name)) {
        return Placing::Unmentioned;
    }
    // Whoever picks tools, or asks for an extension that has no core tool, wants the model to see them.
    let has_core = siblings().any(|other| other.marks.offer == Offer::First);
    if !config.available_tools.is_empty() || (terms.asked_for.contains(&config.key()) && !has_core) {
        return Placing::Sent;
    }
    match (tool.marks.offer, terms.profile) {
        (Offer::UnlessLean | Offer::OnDemand, Profile::Lean) => Placing::Unmentioned,
        (Offer::OnDemand, _) => Placing::OnDemand,
        _ => Placing::Sent,
    }
}
