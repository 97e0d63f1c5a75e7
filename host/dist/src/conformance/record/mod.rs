//! Making a recording: a few small calls into a provider, which talks to its real server.

mod masking;
mod tap;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::secrets::Secrets;
use brant_loader::{Instance, Services};
use brant_sdk::chat::{Message, Part, Role, ToolOutput};
use brant_sdk::provider::{ChatOptions, ChatReply, ChatRequest, Finish, ListModels, ToolSpec};
use brant_sdk::{Content, Error, Result};
use serde_json::json;

use self::tap::{Notes, Tap};
use super::recording::{Asked, MAX_BYTES, RecordedCall, Recording};

/// How long a chat may stay silent.
const SILENCE: Duration = Duration::from_secs(300);
/// The least that all vendors take as a limit on output.
const FEW_TOKENS: u64 = 16;

/// Puts something between a provider and the host's services.
pub type Wrap<'a> = &'a dyn Fn(Box<dyn Services>) -> Arc<dyn Services>;

pub struct Recorder<'a> {
    /// It has no calls yet.
    pub recording: Recording,
    pub model: &'a str,
    pub options: ChatOptions,
    pub secrets: &'a Arc<Secrets>,
    pub open: &'a dyn Fn(Wrap<'_>) -> Result<Instance>,
    /// Hears each call's name, and what came of it.
    pub on_call: &'a dyn Fn(&str, &str),
    pub cancel: &'a Cancel,
}

impl Recorder<'_> {
    /// Makes the usual calls, then one for each of `prompts`, and gives the text of the file.
    pub fn run(mut self, prompts: &[String]) -> Result<String> {
        self.record("the list of models", |instance, cancel| Asked::Models {
            outcome: instance.call(&ListModels {}, cancel),
        })?;
        // Characters of two, three and four bytes, which a careless reader splits.
        let answer = self.chat("an answer", self.request("Repeat this, and nothing else: Grüße, 世界 🙂"))?;
        if let Err(error) = answer
            && self.recording.calls.iter().all(|call| !call.has_reached_a_model())
        {
            return Err(error);
        }
        self.use_a_tool()?;
        let mut long = self.request("Count from 1 to 100 in words.");
        long.options.max_tokens = Some(FEW_TOKENS);
        let _any = self.chat("an answer that is cut by max_tokens", long)?;
        let mut unknown = self.request("Hello");
        unknown.model = "no-such-model".into();
        let _any = self.chat("a model that does not exist", unknown)?;
        for (index, prompt) in prompts.iter().enumerate() {
            let request = self.request(&self.secrets.redact(prompt));
            let _any = self.chat(&format!("prompt {}", index + 1), request)?;
        }
        self.into_text()
    }

    fn use_a_tool(&mut self) -> Result<()> {
        let mut request = self.request("Use the tool to find the weather in Zürich.");
        request.tools.push(ToolSpec {
            name: "weather".into(),
            description: "Gives today's weather in a city.".into(),
            input_schema: json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}),
        });
        let Ok(ChatReply { mut parts, .. }) = self.chat("a tool call", request.clone())? else { return Ok(()) };
        let mut outputs = Vec::new();
        for (index, part) in parts.iter_mut().enumerate() {
            let Part::ToolCall(call) = part else { continue };
            // A request never has a call without an id, or with arguments that are no object.
            if call.id.is_empty() {
                call.id = format!("call_{index}");
            }
            if !super::replay::is_object(&call.arguments) {
                call.arguments = "{}".into();
            }
            let content = vec![Content::text("Rain, 12 °C")];
            let output = ToolOutput { id: call.id.clone(), name: call.name.clone(), content, ..ToolOutput::default() };
            outputs.push(Message { role: Role::User, parts: vec![Part::ToolOutput(output)] });
        }
        if !outputs.is_empty() {
            request.messages.push(Message { role: Role::Assistant, parts });
            request.messages.extend(outputs);
            let _any = self.chat("an answer to the tool's result", request)?;
        }
        Ok(())
    }

    fn request(&self, prompt: &str) -> ChatRequest {
        ChatRequest {
            model: self.model.into(),
            system: "Be brief.".into(),
            options: self.options.clone(),
            messages: vec![Message::user(prompt)],
            ..ChatRequest::default()
        }
    }

    /// The inner error is the provider's own, and is worth recording too.
    fn chat(&mut self, name: &str, request: ChatRequest) -> Result<Result<ChatReply>> {
        let mut reply = Err(Error::cancelled());
        self.record(name, |instance, cancel| {
            reply = instance.watch::<ChatRequest>(&request, SILENCE, cancel, &mut |_| {});
            Asked::Chat { request: Box::new(request), outcome: reply.clone() }
        })?;
        Ok(reply)
    }

    fn record(&mut self, name: &str, call: impl FnOnce(&Instance, &Cancel) -> Asked) -> Result<()> {
        let notes = Arc::new(Mutex::new(Notes::default()));
        let tap = |services| -> Arc<dyn Services> {
            Arc::new(Tap { services, secrets: self.secrets.clone(), notes: notes.clone() })
        };
        let asked = call(&(self.open)(&tap)?, self.cancel);
        self.cancel.check()?;
        let Notes { setup, exchanges } = std::mem::take(&mut *lock(&notes));
        let call = RecordedCall { name: name.into(), asked, setup, exchanges: exchanges.into_values().collect() };
        masking::learn_from_answers(self.secrets, &call.exchanges);
        if call.exchanges.is_empty() {
            (self.on_call)(name, "left out, as no server answered");
            return Ok(());
        }
        (self.on_call)(name, &self.secrets.redact(&summary(&call.asked)));
        self.recording.calls.push(call);
        Ok(())
    }

    fn into_text(self) -> Result<String> {
        if self.recording.calls.is_empty() {
            return Err(Error::invalid("it sent nothing through the `http` service, so there is nothing to record"));
        }
        let text = masking::masked_text(self.secrets, self.recording)?;
        if text.len() > MAX_BYTES {
            let most = MAX_BYTES >> 20;
            return Err(Error::invalid(format_args!("the recording would be over {most} MB; ask for shorter answers")));
        }
        Ok(text)
    }
}

impl RecordedCall {
    /// If not, the key or the address is wrong, and more calls would show nothing new.
    fn has_reached_a_model(&self) -> bool {
        matches!(self.asked, Asked::Chat { .. }) && self.exchanges.last().is_some_and(|last| last.is_success())
    }
}

fn summary(asked: &Asked) -> String {
    match asked {
        Asked::Models { outcome: Ok(list) } => format!("{} in all", list.models.len()),
        Asked::Chat { outcome: Ok(reply), .. } => {
            let message = Message { role: Role::Assistant, parts: reply.parts.clone() };
            let mut words: Vec<_> =
                message.tool_calls().map(|call| format!("{} {}", call.name, call.arguments)).collect();
            if words.is_empty() {
                words.push(format!("{:?}", message.text().chars().take(60).collect::<String>()));
            }
            if reply.finish != Finish::Stop {
                words.push(format!("finish {}", json!(reply.finish)));
            }
            words.join(", ")
        }
        Asked::Models { outcome: Err(error) } | Asked::Chat { outcome: Err(error), .. } => {
            format!("an error of kind {} ({error})", json!(error.kind))
        }
    }
}
