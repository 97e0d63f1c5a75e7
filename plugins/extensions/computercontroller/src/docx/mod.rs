//! The `docx_tool` tool.

mod markup;
mod read;
mod replace;
mod revisions;
mod styles;
mod write;

use brant_sdk::{Call, Context, Preview, Result, Tool, ToolResult};
use markup::Style;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::office::Package;
use crate::{Computer, files, lenient, required};

/// Read a Word document, or change one. update_doc creates a missing file.
#[derive(Deserialize, JsonSchema)]
pub struct DocxTool {
    path: String,
    operation: Operation,
    /// Plain text, a paragraph a line; or a picture's caption
    content: Option<String>,
    params: Option<Params>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    ExtractText,
    UpdateDoc,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Params {
    /// Default append
    mode: Option<Mode>,
    /// To replace; it must occur once
    old_text: Option<String>,
    /// For structured: Title, Heading1 to Heading9, or another paragraph style
    level: Option<String>,
    image_path: Option<String>,
    /// Pixels
    #[serde(default, deserialize_with = "lenient::whole")]
    width: Option<u32>,
    #[serde(default, deserialize_with = "lenient::whole")]
    height: Option<u32>,
    style: Option<Style>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Append,
    Replace,
    Structured,
    AddImage,
}

impl Tool<Computer> for DocxTool {
    const NAME: &'static str = "docx_tool";

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let path = computer.locate(&self.path)?;
        if self.operation == Operation::ExtractText {
            let text = Package::open(files::read(&path)?).and_then(|mut package| read::text(&mut package, call));
            let text = text.context(format_args!("cannot read {}", self.path))?;
            return Ok(ToolResult::text(computer.cache.shorten("docx", text)?));
        }
        let _turn = brant_save::take_turn();
        let verb = if path.exists() { "Updated" } else { "Created" };
        let update = || {
            let mut package = Package::open_or(&path, "docx", write::start)?;
            change(&mut package, self.content, self.params.unwrap_or_default(), computer)?;
            call.check_cancelled()?;
            package.save(&path)
        };
        update().context(format_args!("cannot change {}", self.path))?;
        Ok(ToolResult::text(format!("{verb} {}.", self.path)))
    }

    fn preview(self, computer: &Computer, _call: &Call) -> Result<Preview> {
        let path = computer.locate(&self.path)?;
        let mut preview = files::preview(&path, self.path, self.operation == Operation::UpdateDoc);
        if let Some(picture) = self.params.and_then(|params| params.image_path).filter(|path| !path.is_empty()) {
            preview.reads.push(computer.locate(&picture)?);
        }
        Ok(preview)
    }
}

fn change(package: &mut Package, content: Option<String>, params: Params, computer: &Computer) -> Result<()> {
    let mut document = write::Document::open(package, &computer.product_name)?;
    let style = params.style.unwrap_or_default();
    let is_given = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.is_empty());
    let implied =
        is_given(&params.old_text).then_some(Mode::Replace).or(is_given(&params.image_path).then_some(Mode::AddImage));
    match params.mode.or(implied).unwrap_or_default() {
        Mode::Append | Mode::Structured => {
            let named = params.level.filter(|level| !level.is_empty()).map(|level| document.style_id(&level));
            document.append(&style.paragraphs(&required(content, "content")?, named.transpose()?.as_deref())?)
        }
        Mode::Replace => {
            let old = required(params.old_text.filter(|text| !text.is_empty()), "params.old_text")?;
            document.replace(&old, &required(content, "content")?, &style)
        }
        Mode::AddImage => {
            let picture = files::read(&computer.locate(&required(params.image_path, "params.image_path")?)?)?;
            let mut xml = style.paragraph(&document.drawing(&picture, params.width, params.height)?, None);
            if let Some(caption) = content.filter(|caption| !caption.is_empty()) {
                xml += &style.paragraphs(&caption, None)?;
            }
            document.append(&xml)
        }
    }
}
