//! Serves an extension to other agents. The client approves its own calls; rules that deny, and guards, still hold.

mod handler;
mod http;

use std::path::PathBuf;
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings};
use brant_context::{App, Frontend};
use brant_sdk::{Error, ErrorKind, Result};
use rmcp::ServiceExt;
use tokio::io::AsyncReadExt;

use self::handler::{Handler, Served};
use crate::Features;

/// An extension that is ready to be served. Dropping it closes the extension.
pub struct Server {
    handler: Handler,
}

impl Server {
    /// Starts the plugin's extension `name`, as the user has configured it, if they have.
    pub fn start(
        app: &Arc<App>,
        features: &'static Features,
        name: &str,
        working_dir: PathBuf,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut settings = Settings::load(app, &working_dir)?;
        settings.check_trust()?;
        settings.set_flag("MODE", "auto")?;
        let wanted = ExtensionConfig::builtin(name);
        let is_it = |config: &&ExtensionConfig| config.key() == wanted.key() && config.kind == ExtensionKind::Builtin;
        let config = settings.extensions().iter().find(is_it).unwrap_or(&wanted).clone();
        let scope = features.scope(app, settings, working_dir, frontend)?;
        scope.open_guards_and_middleware(cancel)?;
        match scope.extensions.start(&[config], cancel).pop() {
            Some((key, error)) if error.kind == ErrorKind::Unsupported => {
                let plugins = app.plugins.all();
                let offers = plugins.iter().flat_map(|plugin| &plugin.manifest.extensions);
                let known = offers.map(|offer| offer.id.as_str()).collect::<Vec<_>>().join(", ");
                Err(Error::not_found(format_args!("no extension `{key}` is installed; there are: {known}")))
            }
            Some((_, error)) => Err(error),
            None => Ok(Self { handler: Handler(Arc::new(Served::new(scope, cancel)?)) }),
        }
    }

    /// Serves one client on standard input and `output`, until it leaves.
    pub fn over_stdio(&self, output: fn(&[u8]) -> Result<()>, cancel: &Cancel) -> Result<()> {
        let (writer, mut written) = tokio::io::duplex(64 << 10);
        let pump = std::thread::spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(Ok(length @ 1..)) = Cancel::new().wait(written.read(&mut chunk)) {
                output(&chunk[..length])?;
            }
            Ok(())
        });
        cancel.wait(async {
            match self.handler.clone().serve((tokio::io::stdin(), writer)).await {
                Ok(service) => service.waiting().await.map(drop).map_err(Error::other),
                Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::other(error)),
            }
        })??;
        pump.join().unwrap_or(Ok(()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.handler.0.close();
    }
}
