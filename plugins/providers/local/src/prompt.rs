//! A conversation in ChatML. What a message becomes never depends on later ones, so what was read stays valid.

use std::borrow::Cow;

use brant_sdk::Result;
use brant_sdk::adapt;
use brant_sdk::chat::{Message, Part, Role};
use brant_sdk::provider::{ChatRequest, ToolSpec};
use serde_json::{Value, json};

use crate::call::OPEN;
use crate::vocabulary::{Dialect, END, START, Vocabulary};

struct Prompt<'a> {
    vocabulary: &'a Vocabulary,
    max_output_bytes: usize,
    tokens: Vec<u32>,
    /// What follows `tokens`.
    text: String,
}

/// The tokens up to where the model's reply begins.
pub fn tokens(vocabulary: &Vocabulary, request: &ChatRequest, window: usize) -> Result<Vec<u32>> {
    // At three bytes a token, one result fills at most a third of the window.
    let max_output_bytes = window;
    let mut prompt = Prompt { vocabulary, max_output_bytes, tokens: Vec::new(), text: String::new() };
    prompt.begin("system")?;
    if vocabulary.dialect == Dialect::SmolLm3 {
        prompt.text("## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n");
    }
    prompt.text(&request.system).tools(&request.tools)?.end()?;
    request.messages.iter().try_for_each(|message| prompt.message(message))?;
    prompt.begin("assistant")?.flush()?;
    Ok(prompt.tokens)
}

impl Prompt<'_> {
    fn has_tool_tokens(&self) -> bool {
        self.vocabulary.dialect != Dialect::SmolLm2
    }

    fn tools(&mut self, tools: &[ToolSpec]) -> Result<&mut Self> {
        if tools.is_empty() {
            return Ok(self);
        }
        let listed: Vec<_> = tools.iter().map(|tool| definition(tool, self.vocabulary.dialect).to_string()).collect();
        if self.has_tool_tokens() {
            let is_smollm3 = self.vocabulary.dialect == Dialect::SmolLm3;
            self.text(if is_smollm3 { "\n\n### Tools" } else { "\n\n# Tools" });
            self.text("\n\nThese are the functions that you can call:\n<tools>\n").text(&listed.join("\n"));
            // A small model that spells out a whole path is slow about it, and often wrong.
            self.text("\n</tools>\n\nKeep paths relative, as in `src/main.py`. To call a function, write its name and arguments as JSON in this form:\n");
        } else {
            self.text("\n\nYou can call these functions:\n<tools>[").text(&listed.join(", "));
            self.text(
                "]</tools>\n\nDo what the user asks by calling a function. Output only the call, in this format:\n",
            );
        }
        self.call("function_name", r#"{"argument": "value"}"#)
    }

    fn message(&mut self, message: &Message) -> Result<()> {
        self.begin(if message.role == Role::User { "user" } else { "assistant" })?;
        for (at, part) in message.parts.iter().filter(|part| !matches!(part, Part::Reasoning(_))).enumerate() {
            self.text(if at == 0 { "" } else { "\n" });
            match part {
                Part::Text(text) => self.text(&text.text),
                Part::ToolCall(call) => self.call(&call.name, adapt::input(call)?.get())?,
                Part::ToolOutput(output) => self.output(&output.text())?,
                _ => self.text("[a file that cannot be shown to you]"),
            };
        }
        self.end()
    }

    fn call(&mut self, name: &str, arguments: &str) -> Result<&mut Self> {
        let (before, after) = if self.has_tool_tokens() { ("\n", "\n") } else { ("[", "]") };
        let call = format!(r#"{before}{{"name": "{name}", "arguments": {arguments}}}{after}"#);
        self.mark(OPEN)?.text(&call).mark("</tool_call>")
    }

    fn output(&mut self, output: &str) -> Result<&mut Self> {
        let output = shorten(output, self.max_output_bytes);
        if self.has_tool_tokens() {
            return self.mark("<tool_response>")?.text("\n").text(&output).text("\n").mark("</tool_response>");
        }
        // It was never trained on results, and unless told otherwise it repeats the call.
        Ok(self.text("The function's result:\n").text(&output).text("\n\nTell me the outcome in plain words."))
    }

    fn begin(&mut self, role: &str) -> Result<&mut Self> {
        self.mark(START)?.text(role).text("\n");
        if role == "assistant" && self.vocabulary.may_think {
            let after = if self.vocabulary.dialect == Dialect::SmolLm3 { "\n" } else { "\n\n" };
            self.mark("<think>")?.text("\n\n").mark("</think>")?.text(after);
        }
        Ok(self)
    }

    fn end(&mut self) -> Result<()> {
        self.mark(END)?.text("\n");
        Ok(())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.text += text;
        self
    }

    /// Adds a tag: as one token if the model has one for it.
    fn mark(&mut self, tag: &str) -> Result<&mut Self> {
        let Some(token) = self.vocabulary.token(tag) else { return Ok(self.text(tag)) };
        self.flush()?;
        self.tokens.push(token);
        Ok(self)
    }

    fn flush(&mut self) -> Result<()> {
        self.tokens.extend(self.vocabulary.encode(&std::mem::take(&mut self.text))?);
        Ok(())
    }
}

fn definition(tool: &ToolSpec, dialect: Dialect) -> Value {
    let parameters = adapt::plain_schema(&tool.input_schema);
    let function = json!({"name": tool.name, "description": tool.description, "parameters": parameters});
    if dialect == Dialect::SmolLm3 { function } else { json!({"type": "function", "function": function}) }
}

fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[{} bytes are left out; ask for less]\n{}", &text[..head], tail - head, &text[tail..]).into()
}
