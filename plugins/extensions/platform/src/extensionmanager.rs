//! The `extensionmanager` extension: finding and proposing extensions, and reading their resources.

use brant_sdk::agent::{
    DisableExtension, ExtensionState, ListExtensionResources, ListExtensions, ProposeExtension, ReadExtensionResource,
};
use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Content, Extension, Host, Open, Preview, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct ExtensionManager(Host);

impl Extension for ExtensionManager {
    fn open(host: &Host, _open: Open) -> Result<Self> {
        Ok(Self(host.unbound()))
    }

    /// Each tool costs tokens in every request, so one that could do nothing is left out.
    fn tools(&self) -> Toolbox<Self> {
        let (list, mut tools) = (self.0.request(&ListExtensions {}).unwrap_or_default(), Toolbox::new());
        if list.may_change {
            tools = tools.with::<Search>().with::<Manage>();
        }
        if list.extensions.iter().any(|extension| extension.enabled && extension.is_server) {
            tools = tools.with::<ListResources>().with::<ReadResource>();
        }
        tools
    }
}

/// List the extensions that could be enabled. Use it when your tools cannot do a task.
#[derive(Deserialize, JsonSchema)]
struct Search {}

impl Tool<ExtensionManager> for Search {
    const NAME: &'static str = "search_available_extensions";
    const OFFER: Offer = Offer::OnDemand;
    const READ_ONLY: bool = true;

    fn run(self, _: &ExtensionManager, call: &Call) -> Result<ToolResult> {
        let (on, off): (Vec<_>, Vec<_>) =
            call.request(&ListExtensions {})?.extensions.into_iter().partition(|extension| extension.enabled);
        let row = |it: &ExtensionState| format!("\n- {}: {}", it.name, it.description).trim_end().to_owned();
        let off = if off.is_empty() { " none".into() } else { off.iter().map(row).collect::<String>() };
        let on: Vec<_> = on.into_iter().map(|extension| extension.name).collect();
        Ok(ToolResult::text(format!("Enabled: {}\nAvailable:{off}", on.join(", "))))
    }
}

/// Enable an extension for this session, if the user agrees, or disable one.
#[derive(Deserialize, JsonSchema)]
struct Manage {
    action: Action,
    extension_name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Enable,
    Disable,
}

impl Tool<ExtensionManager> for Manage {
    const NAME: &'static str = "manage_extensions";
    const OFFER: Offer = Offer::OnDemand;

    fn run(self, _: &ExtensionManager, call: &Call) -> Result<ToolResult> {
        let name = self.extension_name.clone();
        let state = match self.action {
            Action::Enable => call.request(&ProposeExtension { name }).map(|_| "enabled")?,
            Action::Disable => call.request(&DisableExtension { name }).map(|_| "disabled")?,
        };
        Ok(ToolResult::text(format!("`{}` is {state} for this session.", self.extension_name)))
    }

    fn preview(self, _: &ExtensionManager, _call: &Call) -> Result<Preview> {
        let verb = if matches!(self.action, Action::Enable) { "enable" } else { "disable" };
        Ok(Preview { summary: format!("{verb} {}", self.extension_name), ..Preview::default() })
    }
}

/// List the documents and data that extensions offer.
#[derive(Deserialize, JsonSchema)]
struct ListResources {
    extension_name: Option<String>,
}

impl Tool<ExtensionManager> for ListResources {
    const NAME: &'static str = "list_resources";
    const OFFER: Offer = Offer::OnDemand;
    const READ_ONLY: bool = true;

    fn run(self, _: &ExtensionManager, call: &Call) -> Result<ToolResult> {
        let enabled = call.request(&ListExtensions {})?.extensions.into_iter().filter(|extension| extension.enabled);
        let only = self.extension_name.filter(|name| !name.trim().is_empty());
        let mut rows = Vec::new();
        for name in only.map_or_else(|| enabled.map(|extension| extension.name).collect(), |name| vec![name]) {
            // An extension that fails costs only its own resources.
            match call.request(&ListExtensionResources { name: name.clone() }) {
                Ok(list) => rows.extend(list.resources.into_iter().map(|it| {
                    format!("{name}: {} ({}) {}", it.uri, it.name, it.description.unwrap_or_default()).trim_end().into()
                })),
                Err(error) => rows.push(format!("{name} failed: {error}")),
            }
            call.check_cancelled()?;
        }
        Ok(ToolResult::text(if rows.is_empty() { "There are no resources.".into() } else { rows.join("\n") }))
    }
}

/// Read one of those resources.
#[derive(Deserialize, JsonSchema)]
struct ReadResource {
    uri: String,
    extension_name: String,
}

// Not read-only, as an address can carry data out.
impl Tool<ExtensionManager> for ReadResource {
    const NAME: &'static str = "read_resource";
    const OFFER: Offer = Offer::OnDemand;

    fn run(self, _: &ExtensionManager, call: &Call) -> Result<ToolResult> {
        let contents = call.request(&ReadExtensionResource { name: self.extension_name, uri: self.uri })?.contents;
        let content = contents.into_iter().map(|resource| Content::Resource { resource }).collect();
        Ok(ToolResult { content, ..ToolResult::default() })
    }
}
