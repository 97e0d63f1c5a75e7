//! Tools whose schemas derive from Rust types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::mcp::{CallTool, Offer, ToolAnnotations, ToolInfo, ToolMarks};
use crate::{Call, Context, Error, Preview, Result, ToolResult};

/// A tool of the extension `E`. The type is its arguments, and the type's doc comments are what the model reads.
pub trait Tool<E>: DeserializeOwned + JsonSchema {
    /// Its name within the extension.
    const NAME: &'static str;
    /// Whether it changes nothing.
    const READ_ONLY: bool = false;
    /// Whether several calls to it in one reply may run side by side, though it changes things.
    const CONCURRENT: bool = false;
    /// Whether its result is instructions, which the model must still have word for word after a compaction.
    const LASTING: bool = false;
    /// When the model is sent its definition.
    const OFFER: Offer = Offer::Always;
    /// The only arguments that a small model is told of, with `?` after any that it may leave out. Empty for all.
    /// `before as old_string` shows one under a well-known name, which the host turns back.
    const MAIN_ARGUMENTS: &'static [&'static str] = &[];
    /// Another tool of the extension, which the model is then not told of. Whoever may use that one may use this.
    const IN_PLACE_OF: Option<&'static str> = None;

    /// Does the work. An error goes to the model, so say how it can correct its call.
    fn run(self, extension: &E, call: &Call) -> Result<ToolResult>;

    /// Says what [`run`](Self::run) would touch, and changes nothing.
    fn preview(self, _extension: &E, _call: &Call) -> Result<Preview> {
        Ok(Preview::default())
    }
}

type Arguments = Map<String, Value>;

struct Entry<E> {
    name: &'static str,
    offer: Offer,
    info: fn(Offer) -> ToolInfo,
    run: fn(&E, &Call, Arguments) -> Result<ToolResult>,
    preview: fn(&E, &Call, Arguments) -> Result<Preview>,
}

/// An extension's tools, in the order that the model sees them.
pub struct Toolbox<E>(Vec<Entry<E>>);

impl<E> Default for Toolbox<E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<E> Toolbox<E> {
    /// No tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the tool `T`.
    #[must_use]
    pub fn with<T: Tool<E>>(self) -> Self {
        self.offering::<T>(T::OFFER)
    }

    /// Adds the tool `T`, with `offer` in place of its own.
    #[must_use]
    pub fn offering<T: Tool<E>>(mut self, offer: Offer) -> Self {
        self.0.push(Entry {
            name: T::NAME,
            offer,
            info: info::<E, T>,
            run: |extension, call, arguments| parse::<T>(arguments)?.run(extension, call),
            preview: |extension, call, arguments| parse::<T>(arguments)?.preview(extension, call),
        });
        self
    }

    pub(crate) fn list(&self) -> Vec<ToolInfo> {
        self.0.iter().map(|entry| (entry.info)(entry.offer)).collect()
    }

    pub(crate) fn run(&self, extension: &E, call: &Call, request: CallTool) -> Result<ToolResult> {
        (self.find(&request.name)?.run)(extension, call, request.arguments)
    }

    pub(crate) fn preview(&self, extension: &E, call: &Call, name: &str, arguments: Arguments) -> Result<Preview> {
        (self.find(name)?.preview)(extension, call, arguments)
    }

    fn find(&self, name: &str) -> Result<&Entry<E>> {
        let found = self.0.iter().find(|entry| entry.name == name);
        found.ok_or_else(|| Error::not_found(format_args!("there is no tool `{name}`")))
    }
}

fn parse<T: DeserializeOwned>(mut arguments: Arguments) -> Result<T> {
    // Models write null for an argument that they mean to leave out.
    arguments.retain(|_, value| !value.is_null());
    serde_json::from_value(Value::Object(arguments)).map_err(Error::from).context("wrong arguments")
}

fn info<E, T: Tool<E>>(offer: Offer) -> ToolInfo {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(trim)).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let description = schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    let marks = ToolMarks {
        concurrent: T::CONCURRENT,
        lasting: T::LASTING,
        offer,
        main_arguments: T::MAIN_ARGUMENTS.iter().map(|name| (*name).into()).collect(),
        in_place_of: T::IN_PLACE_OF.map(Into::into),
    };
    ToolInfo {
        name: T::NAME.into(),
        description: description.as_ref().and_then(Value::as_str).unwrap_or_default().into(),
        input_schema: schema.to_value(),
        annotations: ToolAnnotations { read_only_hint: T::READ_ONLY },
        meta: (marks != ToolMarks::default()).then(|| serde_json::json!(marks)),
    }
}

/// Removes what costs tokens in every request and tells the model nothing.
fn trim(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    object.retain(|key, value| match key.as_str() {
        "title" | "format" => false,
        "minimum" => *value != 0,
        "default" => !value.is_null(),
        _ => true,
    });
    if let Some(Value::String(text)) = object.get_mut("description") {
        *text = text.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n");
    }
    // An optional argument is one that is not required; it need not be nullable too.
    if let Some(Value::Array(values)) = object.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(choices)) = object.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(Value::Array(types)) = object.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_mut_slice() {
            object["type"] = only.take();
        }
    }
}
