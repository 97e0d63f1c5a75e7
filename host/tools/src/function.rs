//! Tools that an embedding program writes in its own Rust.

use std::time::Duration;

use crate::{Backend, Extension};
use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_sdk::mcp::{CallTool, ToolInfo};
use brant_sdk::service::Progress;
use brant_sdk::{Context, Error, Result, ToolResult};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

type Body = dyn Fn(Value, &Cancel) -> Result<String> + Send + Sync;

/// A tool for `Agent::add_functions`.
pub struct Function {
    info: ToolInfo,
    body: Box<Body>,
}

impl Function {
    /// The model is told the schema of `A`, and gets what `body` gives, or its error. A long `body` should heed the token.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        body: impl Fn(A, &Cancel) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        let input_schema = settings.into_generator().into_root_schema_for::<A>().to_value();
        Self {
            info: ToolInfo { name: name.into(), description: description.into(), input_schema, ..ToolInfo::default() },
            body: Box::new(move |arguments, cancel| {
                body(serde_json::from_value(arguments).context("wrong arguments")?, cancel)
            }),
        }
    }

    /// Says that it changes nothing, so that its calls run side by side and `smart_approve` lets them pass.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.info.annotations.read_only_hint = true;
        self
    }
}

/// An extension whose tools are `functions`.
pub fn function_extension(config: ExtensionConfig, functions: Vec<Function>) -> Extension {
    Extension { config, backend: Box::new(functions), trusted: true, unprefixed: false, aliases: Default::default() }
}

impl Backend for Vec<Function> {
    fn tools(&self, _: &Cancel) -> Result<Vec<ToolInfo>> {
        Ok(self.iter().map(|function| function.info.clone()).collect())
    }

    fn call(&self, call: &CallTool, _: Duration, cancel: &Cancel, _: &mut dyn FnMut(Progress)) -> Result<ToolResult> {
        let function =
            self.iter().find(|it| it.info.name == call.name).ok_or_else(|| Error::unsupported(&call.name))?;
        (function.body)(call.arguments.clone().into(), cancel).map(ToolResult::text)
    }
}
