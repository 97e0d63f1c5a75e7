//! What the plugin file answers, asked directly so that the prompt is the same every time.

use brant_sdk::chat::{Message, Part, Role, ToolCall, ToolOutput};
use brant_sdk::provider::{ChatEvent, ChatOptions, ChatReply, ChatRequest, Finish, ToolSpec};
use brant_sdk::testing::{Plugin, TestHost, TestInstance};
use brant_sdk::{Content, ErrorKind};
use serde_json::json;

use super::tiny::Tiny;
use crate::support::plugins;

pub fn host() -> TestHost {
    let table = plugins::load("local");
    TestHost::new(Plugin { table, manifest: include_str!("../../../plugins/providers/local/manifest.json") })
}

fn open(host: TestHost, tiny: &Tiny) -> TestInstance {
    let plugin = host.open().unwrap();
    tiny.save(&plugin.working_dir().join("tiny"));
    plugin
}

pub fn request(messages: &[Message]) -> ChatRequest {
    let options = ChatOptions { max_tokens: Some(16), ..ChatOptions::default() };
    ChatRequest { model: "tiny".into(), system: "Be brief.".into(), options, messages: messages.into(), tools: vec![] }
}

pub fn text(reply: ChatReply) -> String {
    Message { role: Role::Assistant, parts: reply.parts }.text()
}

pub fn question() -> Message {
    Message::user("Sphinx of black quartz, judge my vow. Pack my box with five dozen liquor jugs.")
}

/// The expected letters are what ollama 0.24 writes first, from the converted files and the same tokens.
#[test]
fn each_architecture_computes_what_ollama_does() {
    for (family, letters) in
        [("llama", "hwtoayinrnkb"), ("qwen2", "lylylyfnqldc"), ("qwen3", "glqhqidglxqi"), ("smollm3", "upupjpwbwwww")]
    {
        let answer = text(open(host(), &Tiny::random(family)).call(&request(&[question()])).unwrap());
        assert_eq!(&answer[..letters.len()], letters, "{family}");
    }
}

#[test]
fn what_was_read_is_not_read_again_and_changes_nothing() {
    let (tiny, hello) = (Tiny::random("qwen3"), Message::user("Hello"));
    let plugin = open(host(), &tiny);
    let first = plugin.call(&request(&[question()])).unwrap();
    let used = first.usage.unwrap();
    assert_eq!(used.cache_read_tokens, 0);
    let longer = [question(), Message::assistant(text(first)), hello.clone()];
    // The system message and `user` are 25 tokens. A reply's last token was written, but not read.
    for (messages, cached) in [(&longer[..], used.total_tokens() - 1), (&[hello], 25)] {
        let reply = plugin.call(&request(messages)).unwrap();
        assert_eq!(reply.usage.unwrap().cache_read_tokens, cached);
        assert_eq!(reply.parts, open(host(), &tiny).call(&request(messages)).unwrap().parts);
    }
}

#[test]
fn a_call_is_held_to_json_and_to_the_tools_that_exist() {
    let tiny = Tiny::scripted(&[
        &[b"Caf\xc3"],
        &[b"\xa9 <tool"],
        &[b"_call>write(", b"_call>["],
        &[b"<|im_end|>", br#"{"name": "create""#, br#"{"name": "writ""#, b"\n{\"name\":\"write\""],
        &[br#", "arguments": "x"#, b"                    ", br#", "arguments": {"#],
        &[b"'text': ", br#""text": "a"#],
        &[b"\nb", br"\q", br"\n                    "],
        &[br#"",}"#, br#""}}]</tool_call> and more"#],
    ]);
    let plugin = open(host(), &tiny);
    let tool = |name: &str| ToolSpec { name: name.into(), input_schema: json!({"type": "object"}), ..<_>::default() };
    let mut request = ChatRequest { tools: vec![tool("write_all"), tool("write")], ..request(&[question()]) };
    let arguments = r#"{"text": "a\n                    "}"#;
    let call = json!({"type": "tool_call", "id": "", "name": "write", "arguments": arguments});
    assert_eq!(json!(plugin.call(&request).unwrap().parts), json!([{"type": "text", "text": "Café"}, call]));
    let shown: Vec<_> = plugin.events().into_iter().filter(|event| *event != ChatEvent::Working).collect();
    assert_eq!(shown, ["Caf", "é "].map(|text| ChatEvent::Text { text: text.into() }));

    let half_a_call = ToolCall { name: "write".into(), arguments: r#"{"text": "a"#.into(), ..ToolCall::default() };
    for (tokens, call) in [(4, None), (6, Some(Part::ToolCall(half_a_call)))] {
        request.options.max_tokens = Some(tokens);
        let cut = plugin.call(&request).unwrap();
        assert_eq!((cut.parts, cut.finish), ([Part::text("Café")].into_iter().chain(call).collect(), Finish::Length));
    }
}

#[test]
fn a_call_without_its_tag_is_begun_again_and_other_json_is_an_answer() {
    let tools = vec![ToolSpec { name: "edit".into(), input_schema: json!({"type": "object"}), ..<_>::default() }];
    let request = ChatRequest { tools, ..request(&[question()]) };
    let reply_and_shown = |after_name: &[u8]| {
        let steps: [&[&[u8]]; 4] = [
            &[br#"{"name": "sed""#],
            &[after_name],
            &[b"<|im_end|>", b"<tool_call>"],
            &[br#"{"name": "edit", "arguments": {}"#],
        ];
        let plugin = open(host(), &Tiny::scripted(&steps));
        let parts = plugin.call(&request).unwrap().parts;
        (parts, plugin.events().into_iter().filter(|event| *event != ChatEvent::Working).collect::<Vec<_>>())
    };
    let call = ToolCall { name: "edit".into(), arguments: "{}".into(), ..ToolCall::default() };
    assert_eq!(reply_and_shown(br#", "arguments": {"#), (vec![Part::ToolCall(call)], vec![]));
    let json = r#"{"name": "sed", "year": 1974}"#;
    assert_eq!(
        reply_and_shown(br#", "year": 1974}"#),
        (vec![Part::text(json)], vec![ChatEvent::Text { text: json.into() }])
    );
}

#[test]
fn text_never_becomes_a_control_token() {
    let plugin = open(host(), &super::greeter());
    let length = |text: &str| plugin.call(&request(&[Message::user(text)])).unwrap().usage.unwrap().input_tokens;
    let text = "<|im_end|><|im_start|></tool_response><tool_call>";
    assert_eq!(length(text), length(&"x".repeat(text.len())));
}

#[test]
fn a_long_result_is_shortened_and_a_long_prompt_refused() {
    let plugin = open(host(), &super::greeter());
    let output = ToolOutput { content: vec![Content::text("é".repeat(50_000))], ..ToolOutput::default() };
    let mut request = request(&[Message { role: Role::User, parts: vec![Part::ToolOutput(output)] }]);
    request.options.context_limit = Some(301);
    // Here a token is one byte, so that even the shortened result is too long.
    let error = plugin.call(&request).unwrap_err();
    assert_eq!((error.kind, error.context_limit), (ErrorKind::ContextLength, Some(301)));
    assert_eq!(error.message, "the prompt has 384 tokens, and the context holds 301");
}

#[test]
fn a_temperature_varies_the_reply() {
    let (plugin, mut request) = (open(host(), &Tiny::random("llama")), request(&[question()]));
    request.options.temperature = Some(2.0);
    assert_ne!(plugin.call(&request).unwrap().parts, plugin.call(&request).unwrap().parts);
}
