//! ACP's content blocks, to and from the parts of messages.

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_providers::picture;
use brant_sdk::chat::{Media, Message, Part, Role};
use brant_sdk::mcp::ResourceContents;
use brant_sdk::{Content, Error, Result};
use brant_store::attachment::{self, Attachment};
use brant_store::history::without_colours;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::schema::{
    self, BlobResourceContents, ContentBlock, EmbeddedResource, EmbeddedResourceResource as Embedded,
    TextResourceContents,
};

pub fn message(prompt: Vec<ContentBlock>) -> Result<Message> {
    let mut parts: Vec<_> = prompt.into_iter().map(part).collect::<Result<_>>()?;
    parts.retain(|part| !matches!(part, Part::Text(it) if it.text.trim().is_empty()));
    if parts.is_empty() { Err(Error::invalid("the prompt is empty")) } else { Ok(Message { role: Role::User, parts }) }
}

fn part(block: ContentBlock) -> Result<Part> {
    Ok(match block {
        ContentBlock::Text(it) => Part::text(it.text),
        ContentBlock::Image(it) => checked_picture(&Media { data: it.data, mime_type: it.mime_type, name: None })?,
        ContentBlock::ResourceLink(link) => Part::text(place(&link.uri)),
        ContentBlock::Resource(EmbeddedResource { resource: Embedded::TextResourceContents(it), .. }) => {
            attachment::resource(&it.uri, &it.text)
        }
        ContentBlock::Resource(EmbeddedResource { resource: Embedded::BlobResourceContents(it), .. }) => {
            let name = place(&it.uri).rsplit('/').next().map(String::from);
            let media = Media { data: it.blob, mime_type: it.mime_type.unwrap_or_default(), name };
            match media.mime_type.as_str() {
                "application/pdf" => Part::Document(media),
                kind if kind.starts_with("image/") => checked_picture(&media)?,
                _ => match BASE64_STANDARD.decode(media.data).ok().filter(|bytes| !brant_sdk::text::is_binary(bytes)) {
                    Some(bytes) => attachment::resource(&it.uri, &brant_sdk::text::decode(&bytes)),
                    None => return Err(Error::invalid(format_args!("{} is no text, image or PDF", place(&it.uri)))),
                },
            }
        }
        _ => return Err(Error::invalid("a prompt can hold text, images and resources, but no sound")),
    })
}

/// One that no model could be sent is refused, so that the user does not ask about a picture that the model never saw.
fn checked_picture(media: &Media) -> Result<Part> {
    let name = media.name.as_deref().unwrap_or("the picture");
    let refusal = |why| Error::invalid(format_args!("{name} cannot be sent: {why}"));
    picture::check(media).map(Part::Image).map_err(refusal)
}

/// A file's path, which tools take, or else the address.
fn place(uri: &str) -> String {
    let decode = |path| percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
    brant_sdk::path::in_file_address(uri).map_or_else(|| uri.into(), decode)
}

/// Messages as they go back into a box. What an `@` has attached is attached again when the text is sent again.
pub fn as_typed(messages: &[Message]) -> Vec<ContentBlock> {
    let parts = messages.iter().flat_map(|message| &message.parts);
    parts.filter(|part| !attachment::is_described(part)).filter_map(of_part).collect()
}

/// None for a part that is no content, such as a tool call.
pub fn of_part(part: &Part) -> Option<ContentBlock> {
    match part {
        Part::Text(it) | Part::Reasoning(it) if it.text.is_empty() => None,
        Part::Text(it) | Part::Reasoning(it) => Some(match attachment::read(&it.text) {
            Some(Attachment { uri, name, text }) => {
                let uri =
                    uri.unwrap_or_else(|| format!("attachment:///{}", utf8_percent_encode(&name, NON_ALPHANUMERIC)));
                embedded(Embedded::TextResourceContents(TextResourceContents::new(text, uri)))
            }
            None => text(&it.text),
        }),
        Part::Image(it) => Some(ContentBlock::Image(schema::ImageContent::new(&it.data, &it.mime_type))),
        Part::Document(it) => {
            let blob = BlobResourceContents::new(&it.data, it.name.as_deref().unwrap_or("document"));
            Some(embedded(Embedded::BlobResourceContents(blob.mime_type(it.mime_type.clone()))))
        }
        _ => None,
    }
}

pub fn of_result(content: &Content) -> Option<ContentBlock> {
    Some(match content {
        Content::Text { text: words, .. } => text(&without_colours(words)),
        Content::Image { data, mime_type } => ContentBlock::Image(schema::ImageContent::new(data, mime_type)),
        Content::Audio { data, mime_type } => ContentBlock::Audio(schema::AudioContent::new(data, mime_type)),
        Content::ResourceLink(link) => ContentBlock::ResourceLink(schema::ResourceLink::new(&link.name, &link.uri)),
        Content::Resource { resource: ResourceContents { uri, mime_type, text, blob } } => embedded(match text {
            Some(text) => {
                Embedded::TextResourceContents(TextResourceContents::new(text, uri).mime_type(mime_type.clone()))
            }
            None => Embedded::BlobResourceContents(
                BlobResourceContents::new(blob.as_ref()?, uri).mime_type(mime_type.clone()),
            ),
        }),
        _ => return None,
    })
}

pub fn text(text: &str) -> ContentBlock {
    ContentBlock::Text(schema::TextContent::new(text))
}

fn embedded(resource: Embedded) -> ContentBlock {
    ContentBlock::Resource(EmbeddedResource::new(resource))
}
