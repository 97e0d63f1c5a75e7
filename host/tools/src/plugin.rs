//! An extension that a plugin offers.

use std::sync::Arc;
use std::time::Duration;

use crate::unopened::Unopened;
use crate::{Backend, Extension};
use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_context::App;
use brant_loader::{Instance, Plugin, Signal, optional};
use brant_sdk::extension::{GetContext, GetInstructions, GetUnfinished, INTERFACE, PreviewTool, ResolveTool};
use brant_sdk::manifest::ExtensionInfo;
use brant_sdk::mcp::{
    CallTool, GetPrompt, ListPrompts, ListResources, ListTools, Prompt, PromptMessage, ReadResource, Resource,
    ResourceContents, ToolInfo,
};
use brant_sdk::service::Progress;
use brant_sdk::{Error, ErrorKind, Preview, Result, ToolResult};

use crate::ToolSetup;

struct PluginBackend {
    id: String,
    plugin: Arc<Plugin>,
    instance: Instance,
}

/// The plugin that offers the extension `id`, and what its manifest says of it.
pub fn offer(app: &App, id: &str) -> Result<(Arc<Plugin>, ExtensionInfo)> {
    let offer = app.plugins.extension(id).and_then(|plugin| {
        let info = plugin.manifest.extensions.iter().find(|info| info.id == id)?.clone();
        Some((plugin, info))
    });
    offer.ok_or_else(|| {
        let disabled = app.plugins.disabled_offer("extension", id);
        Error::new(ErrorKind::Unsupported, disabled.as_deref().unwrap_or("no installed plugin offers it"))
    })
}

pub fn open(setup: &ToolSetup, config: &ExtensionConfig, cancel: &Cancel) -> Result<Extension> {
    let id = config.key();
    let (plugin, info) = offer(&setup.app, &id)?;
    let opener = setup.opener.clone();
    let source = plugin.clone();
    let entry = serde_json::to_value(config)?;
    let open = move |cancel: &Cancel| -> Result<Box<dyn Backend>> {
        let instance = opener.open(&source, (INTERFACE, &id), entry.clone(), &[], cancel)?;
        Ok(Box::new(PluginBackend { id: id.clone(), plugin: source.clone(), instance }))
    };
    Ok(Extension {
        config: config.clone(),
        trusted: plugin.trusted,
        unprefixed: plugin.trusted && info.unprefixed,
        aliases: info.aliases,
        backend: match info.tools {
            tools if tools.is_empty() => open(cancel)?,
            tools => Box::new(Unopened { plugin, tools, open: Box::new(open), opened: Default::default() }),
        },
    })
}

impl Backend for PluginBackend {
    fn tools(&self, cancel: &Cancel) -> Result<Vec<ToolInfo>> {
        Ok(optional(self.instance.call(&ListTools {}, cancel))?.tools)
    }

    fn call(
        &self,
        call: &CallTool,
        timeout: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<ToolResult> {
        self.instance.watch::<CallTool>(call, timeout, cancel, &mut |signal| {
            if let Signal::Progress(progress) = signal {
                on_progress(progress);
            }
        })
    }

    fn instructions(&self, cancel: &Cancel) -> Result<String> {
        Ok(optional(self.instance.call(&GetInstructions {}, cancel))?.text)
    }

    fn resources(&self, cancel: &Cancel) -> Result<Vec<Resource>> {
        Ok(optional(self.instance.call(&ListResources {}, cancel))?.resources)
    }

    fn read_resource(&self, uri: &str, cancel: &Cancel) -> Result<Vec<ResourceContents>> {
        Ok(self.instance.call(&ReadResource { uri: uri.into() }, cancel)?.contents)
    }

    fn prompts(&self, cancel: &Cancel) -> Result<Vec<Prompt>> {
        Ok(optional(self.instance.call(&ListPrompts {}, cancel))?.prompts)
    }

    fn get_prompt(&self, request: &GetPrompt, cancel: &Cancel) -> Result<Vec<PromptMessage>> {
        Ok(self.instance.call(request, cancel)?.messages)
    }

    fn context(&self, cancel: &Cancel) -> Result<String> {
        Ok(optional(self.instance.call(&GetContext {}, cancel))?.text)
    }

    fn preview(&self, call: &CallTool, cancel: &Cancel) -> Result<Preview> {
        let CallTool { name, arguments } = call.clone();
        optional(self.instance.call(&PreviewTool { name, arguments }, cancel))
    }

    fn resolve(&self, CallTool { name, arguments }: CallTool, cancel: &Cancel) -> Result<CallTool> {
        self.instance.call(&ResolveTool { name, arguments }, cancel)
    }

    fn unfinished(&self, cancel: &Cancel) -> Result<String> {
        Ok(optional(self.instance.call(&GetUnfinished {}, cancel))?.text)
    }

    fn works_through_subagents(&self) -> bool {
        let needs = |service: &str| self.plugin.manifest.needs.services.iter().any(|name| name == service);
        needs("agent") && !needs("process")
    }

    fn signer_suffix(&self) -> &str {
        self.plugin.signer_suffix()
    }

    fn is_outdated(&self, app: &App) -> bool {
        app.plugins.extension(&self.id).is_none_or(|latest| !latest.is_same_build(&self.plugin))
    }
}
