//! Asks the user, links to a file, and offers a prompt.

use brant_sdk::mcp::{GetPrompt, Prompt, PromptArgument, PromptMessage, Resource};
use brant_sdk::service::AskUser;
use brant_sdk::{Call, Content, Extension, Host, Open, Result, Tool, ToolResult, Toolbox};

brant_sdk::export!(
    r#"{"name": "curious", "version": "1.0.0", "interfaces": ["extension/1"], "extensions": [{"id": "curious"}],
        "needs": {"services": ["user"]}}"#,
    extension: Curious
);

struct Curious;

/// Gives the user's answer as JSON, and a link.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Ask {
    question: AskUser,
}

impl Tool<Curious> for Ask {
    const NAME: &'static str = "ask";

    fn run(self, _curious: &Curious, call: &Call) -> Result<ToolResult> {
        let mut result = ToolResult::text(serde_json::to_string(&call.request(&self.question)?)?);
        result.content.push(Content::ResourceLink(Resource { uri: "file:///form.html".into(), ..Resource::default() }));
        Ok(result)
    }
}

impl Extension for Curious {
    fn open(_host: &Host, _open: Open) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Ask>()
    }

    fn prompts(&self, _call: &Call) -> Result<Vec<Prompt>> {
        let who = PromptArgument { name: "who".into(), description: "Whom to greet".into(), required: true };
        Ok(vec![Prompt { name: "greet".into(), description: "Says hello".into(), arguments: vec![who] }])
    }

    fn get_prompt(&self, _call: &Call, request: GetPrompt) -> Result<Vec<PromptMessage>> {
        let content = Content::text(format!("Greet {}", request.arguments["who"]));
        Ok(vec![PromptMessage { content, ..PromptMessage::default() }])
    }
}
