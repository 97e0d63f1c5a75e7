//! Tools, resources and prompts, in the shapes of the Model Context Protocol.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::chat::Role;
use crate::wire::is_default;

/// One block of a tool's result or of a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text {
        /// The text.
        text: String,
        /// Whom it is for.
        #[serde(default, skip_serializing_if = "is_default")]
        annotations: Option<Annotations>,
    },
    /// A picture.
    Image {
        /// The bytes, in standard base64.
        data: String,
        /// Such as `image/png`.
        mime_type: String,
    },
    /// Sound.
    Audio {
        /// The bytes, in standard base64.
        data: String,
        /// Such as `audio/wav`.
        mime_type: String,
    },
    /// A resource, whole.
    Resource {
        /// Its address and contents.
        resource: ResourceContents,
    },
    /// The address of a resource.
    ResourceLink(Resource),
    /// A kind from a later version. Skip it.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Content {
    /// Text for both the model and the user.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), annotations: None }
    }

    /// The text blocks among `content`, one after another on their own lines.
    pub fn join_text(content: &[Self]) -> String {
        let texts = content.iter().filter_map(|block| match block {
            Self::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// When the model is sent a tool's definition. A call to the tool works either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Offer {
    /// Always, and before the others.
    First,
    /// Unless the model is a small one, and so has the lean profile.
    UnlessLean,
    /// When the model searches for it. A model with the lean profile cannot.
    OnDemand,
    /// Always.
    #[default]
    #[serde(other)]
    Always,
}

messages! {
    /// Hints on a block of text.
    pub struct Annotations {
        /// Who should see it; empty means everyone.
        #[serde(skip_serializing_if = "is_default")]
        pub audience: Vec<Role>,
        /// How much it matters, from 0 to 1.
        #[serde(skip_serializing_if = "is_default")]
        pub priority: Option<f64>,
    }

    /// A tool's definition.
    #[serde(rename_all = "camelCase")]
    pub struct ToolInfo {
        /// Its name within the extension.
        pub name: String,
        /// What it does, for the model.
        pub description: String,
        /// A JSON Schema of its arguments.
        pub input_schema: Value,
        /// How it behaves.
        pub annotations: ToolAnnotations,
        /// MCP's extension point, which holds [`ToolMarks`].
        #[serde(rename = "_meta", skip_serializing_if = "is_default")]
        pub meta: Option<Value>,
    }

    /// What a tool's `_meta` can say. Of an MCP server's, only `concurrent` counts.
    pub struct ToolMarks {
        /// Several calls to the tool may run side by side.
        #[serde(skip_serializing_if = "is_default")]
        pub concurrent: bool,
        /// Its result outlasts a compaction word for word.
        #[serde(skip_serializing_if = "is_default")]
        pub lasting: bool,
        /// When the model is sent its definition.
        #[serde(skip_serializing_if = "is_default")]
        pub offer: Offer,
        /// The only arguments that a small model is told of, with `?` after any that it may leave out. Empty for all.
        /// `before as old_string` shows one under a well-known name, which the host turns back.
        #[serde(skip_serializing_if = "is_default")]
        pub main_arguments: Vec<String>,
        /// Another tool of the extension, which the model is then not told of.
        #[serde(skip_serializing_if = "is_default")]
        pub in_place_of: Option<String>,
    }

    /// What a tool says of itself. Only a trusted plugin's word skips an approval.
    #[serde(rename_all = "camelCase")]
    pub struct ToolAnnotations {
        /// It changes nothing, so calls to it may run side by side.
        pub read_only_hint: bool,
    }

    /// Asks for the tools, as in MCP. A tool's `_meta` holds [`ToolMarks`], such as when it is offered. Every extension
    /// must answer it.
    pub struct ListTools {}

    /// The tools.
    pub struct ToolList {
        /// In a stable order, so that prompt caches hit.
        pub tools: Vec<ToolInfo>,
    }

    /// Calls a tool, as in MCP. Every extension must answer it.
    pub struct CallTool {
        /// Its name within the extension.
        pub name: String,
        /// Its arguments.
        pub arguments: Map<String, Value>,
    }

    /// What a tool gives back. The host caps its text, and keeps the rest in a file.
    #[serde(rename_all = "camelCase")]
    pub struct ToolResult {
        /// What the model reads.
        pub content: Vec<Content>,
        /// The same for programs.
        #[serde(skip_serializing_if = "is_default")]
        pub structured_content: Option<Value>,
        /// Whether the call failed.
        pub is_error: bool,
    }

    /// Something that can be read by its address.
    #[serde(rename_all = "camelCase")]
    pub struct Resource {
        /// Its address.
        pub uri: String,
        /// Its name.
        pub name: String,
        /// What it is.
        #[serde(skip_serializing_if = "is_default")]
        pub description: Option<String>,
        /// Its media type.
        #[serde(skip_serializing_if = "is_default")]
        pub mime_type: Option<String>,
    }

    /// A resource's contents: `text` or `blob`.
    #[serde(rename_all = "camelCase")]
    pub struct ResourceContents {
        /// Its address.
        pub uri: String,
        /// Its media type.
        #[serde(skip_serializing_if = "is_default")]
        pub mime_type: Option<String>,
        /// Its text.
        #[serde(skip_serializing_if = "is_default")]
        pub text: Option<String>,
        /// Its bytes, in standard base64.
        #[serde(skip_serializing_if = "is_default")]
        pub blob: Option<String>,
    }

    /// Asks for the resources, as in MCP.
    pub struct ListResources {}

    /// The resources.
    pub struct ResourceList {
        /// All of them.
        pub resources: Vec<Resource>,
    }

    /// Reads a resource, as in MCP.
    pub struct ReadResource {
        /// Its address.
        pub uri: String,
    }

    /// A resource that was read.
    pub struct ResourceBody {
        /// Its contents.
        pub contents: Vec<ResourceContents>,
    }

    /// A prompt template that the user can call up.
    pub struct Prompt {
        /// Its name.
        pub name: String,
        /// What it is for.
        pub description: String,
        /// What it takes.
        pub arguments: Vec<PromptArgument>,
    }

    /// One blank in a prompt.
    pub struct PromptArgument {
        /// Its name.
        pub name: String,
        /// What to enter.
        pub description: String,
        /// Whether it must be given.
        pub required: bool,
    }

    /// Asks for the prompts, as in MCP.
    pub struct ListPrompts {}

    /// The prompts.
    pub struct PromptList {
        /// All of them.
        pub prompts: Vec<Prompt>,
    }

    /// Fills in a prompt, as in MCP.
    pub struct GetPrompt {
        /// Its name.
        pub name: String,
        /// A value for each blank.
        pub arguments: BTreeMap<String, String>,
    }

    /// A prompt that was filled in.
    pub struct PromptBody {
        /// Its messages.
        pub messages: Vec<PromptMessage>,
    }

    /// One message of a prompt.
    pub struct PromptMessage {
        /// Who speaks.
        pub role: Role,
        /// What they say.
        pub content: Content,
    }
}

impl ToolResult {
    /// A success with one block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::text(text)], ..Self::default() }
    }

    /// A failure. Say how the model can correct its call.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

methods! {
    "tools/list": ListTools => ToolList;
    "tools/call": CallTool => ToolResult;
    "resources/list": ListResources => ResourceList;
    "resources/read": ReadResource => ResourceBody;
    "prompts/list": ListPrompts => PromptList;
    "prompts/get": GetPrompt => PromptBody;
}
