//! Answers MCP requests from an extension.

use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_gate::{Caller, Subject};
use brant_sdk::chat::ToolCall;
use brant_sdk::guard::Verdict;
use brant_sdk::mcp::CallTool;
use brant_sdk::service::Progress;
use brant_sdk::{Error, ErrorKind, Result, ToolResult};
use brant_tools::mcp::convert;
use brant_tools::{Extension, Toolset, container};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams, GetPromptResponse,
    GetPromptResult, ListPromptsResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Scope;
use crate::call::{Previewed, record_unprepared};

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

pub struct Served {
    scope: Arc<Scope>,
    info: ServerConfig,
    toolset: Mutex<Arc<Toolset>>,
    closed: Cancel,
}

impl Served {
    pub fn new(scope: Arc<Scope>, cancel: &Cancel) -> Result<Self> {
        scope.gate.serve(Caller::Client, &[]);
        let toolset = scope.extensions.toolset(brant_tools::Profile::Whole, cancel)?;
        let brand = &scope.app.brand;
        let about = toolset.instructions.first();
        let info = convert(json!({
            "protocolVersion": rmcp::model::ProtocolVersion::LATEST_WITH_INITIALIZE,
            "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
            "serverInfo": {"name": format!("{}-{}", brand.name, about.map_or("", |about| &about.name)), "version": brand.version},
            "instructions": about.map(|about| &about.instructions).filter(|text| !text.is_empty()),
        }))?;
        Ok(Self { scope, info, toolset: Mutex::new(Arc::new(toolset)), closed: Cancel::new() })
    }

    /// Lets go of everything here and now, as the runtime's tasks may hold on to this for longer.
    pub fn close(&self) {
        self.closed.cancel();
        *lock(&self.toolset) = Arc::default();
        self.scope.close();
    }

    fn extension(&self) -> Result<Arc<Extension>> {
        self.scope.extensions.running().pop().ok_or_else(Error::cancelled)
    }

    fn toolset(&self, cancel: &Cancel) -> Result<Arc<Toolset>> {
        let mut toolset = lock(&self.toolset);
        if self.scope.extensions.take_changed() {
            *toolset = Arc::new(self.scope.extensions.toolset(brant_tools::Profile::Whole, cancel)?);
        }
        Ok(toolset.clone())
    }

    fn call(&self, call: CallTool, cancel: &Cancel, on_progress: &mut dyn FnMut(Progress)) -> Result<Value> {
        if [container::PREVIEW, container::UNFINISHED].contains(&call.name.as_str()) {
            let answer = self
                .answer_agent(call, cancel)
                .map(|it| ToolResult { structured_content: Some(it), ..ToolResult::default() });
            return Ok(json!(answer.unwrap_or_else(|error| ToolResult::error(error.message))));
        }
        let scope = &self.scope;
        let toolset = self.toolset(cancel)?;
        let asked = ToolCall { name: call.name, arguments: json!(call.arguments).to_string(), ..ToolCall::default() };
        let resolved = toolset.resolve(&asked.name, &asked.arguments, cancel);
        let is_resolved = resolved.is_ok();
        let previewed = resolved.and_then(|resolved| Previewed::new(scope, "", resolved, cancel));
        if previewed.is_err() {
            record_unprepared(scope, &asked)?;
        }
        let previewed = match previewed {
            // In MCP an unknown tool is the request's fault. Wrong arguments get a result, for the model to read.
            Err(error) if error.kind == ErrorKind::NotFound && !is_resolved => return Err(error),
            previewed => previewed,
        };
        let conclude = |result: Result<ToolResult>| {
            scope.outputs.cap(scope, &asked, result.unwrap_or_else(|error| ToolResult::error(error.message)), cancel)
        };
        let output = match previewed.and_then(|previewed| self.admit(previewed, cancel)) {
            Ok(previewed) => previewed.run(scope, None, cancel, on_progress, conclude).output,
            Err(error) => conclude(Err(error)),
        };
        Ok(json!(ToolResult {
            content: output.content,
            structured_content: output.structured,
            is_error: output.is_error
        }))
    }

    /// Puts a call to the gate.
    fn admit<'a>(&self, previewed: Previewed<'a>, cancel: &Cancel) -> Result<Previewed<'a>> {
        let scope = &self.scope;
        previewed.check_not_stale(scope)?;
        match scope.gate.judge(&**scope, &Subject::of("", previewed.tool(), &previewed.action), cancel).refusal {
            Some(refusal) => Err(Error::denied(refusal.reason)),
            None => Ok(previewed),
        }
    }

    /// Answers a session that runs this extension in a container.
    fn answer_agent(&self, request: CallTool, cancel: &Cancel) -> Result<Value> {
        #[derive(serde::Deserialize)]
        struct Asked {
            call: CallTool,
            bans: Vec<(Verdict, String)>,
        }
        if request.name == container::UNFINISHED {
            return Ok(json!({"text": self.extension()?.backend.unfinished(cancel)?}));
        }
        let Asked { call, bans } = serde_json::from_value(request.arguments.into())?;
        self.scope.gate.serve(Caller::Agent, &bans);
        let toolset = self.toolset(cancel)?;
        let resolved = toolset.resolve(&call.name, &json!(call.arguments).to_string(), cancel)?;
        Ok(json!(Previewed::new(&self.scope, "", resolved, cancel)?.action.preview))
    }
}

#[derive(Clone)]
pub struct Handler(pub Arc<Served>);

impl Handler {
    /// Does blocking `work` on a thread, and cancels it if the client does.
    async fn answer<T: DeserializeOwned>(
        &self,
        context: &Context,
        work: impl FnOnce(&Served, &Cancel) -> Result<Value> + Send + 'static,
    ) -> Result<T, ErrorData> {
        let served = self.0.clone();
        let cancel = self.0.closed.child();
        let stop = cancel.clone();
        let done = context.ct.run_until_cancelled(tokio::task::spawn_blocking(move || work(&served, &cancel))).await;
        let result = done.and_then(Result::ok).unwrap_or_else(|| {
            stop.cancel();
            Err(Error::cancelled())
        });
        result.and_then(convert).map_err(|error| match error.kind {
            ErrorKind::NotFound | ErrorKind::Invalid | ErrorKind::Unsupported => {
                ErrorData::invalid_params(error.message, None)
            }
            _ => ErrorData::internal_error(error.message, None),
        })
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.0.info.clone()
    }

    async fn list_tools(&self, _: Page, context: Context) -> Result<ListToolsResult, ErrorData> {
        let list = |served: &Served, cancel: &Cancel| {
            Ok(json!({"tools": served.toolset(cancel)?.tools.iter().map(|tool| &tool.info).collect::<Vec<_>>()}))
        };
        self.answer(&context, list).await
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let call = CallTool { name: params.name.into(), arguments: params.arguments.unwrap_or_default() };
        let client = context.peer.clone();
        let token = context.meta.get_progress_token();
        let work = move |served: &Served, cancel: &Cancel| {
            // MCP wants the number to rise with each notice, which a plugin's own need not.
            let mut count = 0.0;
            served.call(call, cancel, &mut |progress| {
                let Some(token) = token.clone() else { return };
                count += 1.0;
                let mut notice = ProgressNotificationParam::new(token, count);
                let text = if progress.message.is_empty() { &progress.output } else { &progress.message };
                notice.message = Some(text.clone());
                let _ = cancel.wait(client.notify_progress(notice));
            })
        };
        self.answer::<CallToolResult>(&context, work).await.map(Into::into)
    }

    async fn list_resources(&self, _: Page, context: Context) -> Result<ListResourcesResult, ErrorData> {
        self.answer(&context, |served, cancel| Ok(json!({"resources": served.extension()?.backend.resources(cancel)?})))
            .await
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let read = move |served: &Served, cancel: &Cancel| {
            Ok(json!({"contents": served.extension()?.backend.read_resource(&params.uri, cancel)?}))
        };
        self.answer::<ReadResourceResult>(&context, read).await.map(Into::into)
    }

    async fn list_prompts(&self, _: Page, context: Context) -> Result<ListPromptsResult, ErrorData> {
        self.answer(&context, |served, cancel| Ok(json!({"prompts": served.extension()?.backend.prompts(cancel)?})))
            .await
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let get = move |served: &Served, cancel: &Cancel| {
            Ok(json!({"messages": served.extension()?.backend.get_prompt(&convert(params)?, cancel)?}))
        };
        self.answer::<GetPromptResult>(&context, get).await.map(Into::into)
    }
}
