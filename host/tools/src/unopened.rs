//! An extension whose manifest lists its tools, so that its library is not loaded until one is called.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::Backend;
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::App;
use brant_loader::Plugin;
use brant_sdk::mcp::{CallTool, ToolInfo};
use brant_sdk::service::Progress;
use brant_sdk::{Preview, Result, ToolResult};

type Opener = Box<dyn Fn(&Cancel) -> Result<Box<dyn Backend>> + Send + Sync>;

pub struct Unopened {
    pub plugin: Arc<Plugin>,
    pub tools: Vec<ToolInfo>,
    pub open: Opener,
    pub opened: Mutex<Option<Arc<dyn Backend>>>,
}

impl Unopened {
    fn backend(&self, cancel: &Cancel) -> Result<Arc<dyn Backend>> {
        let mut opened = lock(&self.opened);
        match &*opened {
            Some(backend) => Ok(backend.clone()),
            None => Ok(opened.insert((self.open)(cancel)?.into()).clone()),
        }
    }
}

impl Backend for Unopened {
    fn tools(&self, _cancel: &Cancel) -> Result<Vec<ToolInfo>> {
        Ok(self.tools.clone())
    }

    fn call(
        &self,
        call: &CallTool,
        timeout: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<ToolResult> {
        self.backend(cancel)?.call(call, timeout, cancel, on_progress)
    }

    fn preview(&self, call: &CallTool, cancel: &Cancel) -> Result<Preview> {
        self.backend(cancel)?.preview(call, cancel)
    }

    fn resolve(&self, call: CallTool, cancel: &Cancel) -> Result<CallTool> {
        self.backend(cancel)?.resolve(call, cancel)
    }

    fn unfinished(&self, cancel: &Cancel) -> Result<String> {
        let opened = lock(&self.opened).clone();
        opened.map_or(Ok(String::new()), |backend| backend.unfinished(cancel))
    }

    fn signer_suffix(&self) -> &str {
        self.plugin.signer_suffix()
    }

    fn is_outdated(&self, app: &App) -> bool {
        !app.plugins.named(&self.plugin.manifest.name).is_ok_and(|latest| latest.is_same_build(&self.plugin))
    }
}
