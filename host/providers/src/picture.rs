//! The one check that a picture passes before a model is sent it, wherever it came from.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use brant_sdk::Content;
use brant_sdk::chat::{Media, Part};
use imagesize::ImageType;

/// Limit: a picture that is sent to a model, in bytes. Past it: refused, or replaced by a note.
/// No vendor takes more. One that takes less refuses the picture, which is then left out.
const MAX_BYTES: usize = 20 << 20;
/// Limit: a side of a picture that is sent to a model, in pixels. Past it: refused, or replaced by a note.
const MAX_SIDE: usize = 8000;

/// Writes base64 with its padding, and reads it either way.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// An attached picture under its true type, or a note that says why it cannot be sent.
pub fn checked_part(media: &Media) -> Part {
    check(media).map_or_else(|reason| Part::text(note(&media.mime_type, &reason)), Part::Image)
}

/// The same for a picture in a tool's result.
pub fn checked_block(data: &str, mime_type: &str) -> Content {
    match read(data) {
        Ok(Media { data, mime_type, .. }) => Content::Image { data, mime_type },
        Err(reason) => Content::text(note(mime_type, &reason)),
    }
}

/// The picture under its true type, or why it cannot be sent.
pub fn check(media: &Media) -> Result<Media, String> {
    Ok(Media { name: media.name.clone(), ..read(&media.data)? })
}

fn note(claimed_type: &str, reason: &str) -> String {
    format!("[{claimed_type} content, which cannot be shown to you: {reason}]")
}

/// The longer side of a picture, in pixels.
pub(crate) fn longer_side(data: &str) -> Option<usize> {
    let size = imagesize::blob_size(&BASE64.decode(data).ok()?).ok()?;
    Some(size.width.max(size.height))
}

fn read(data: &str) -> Result<Media, String> {
    let (bytes, format) = decode(data)?;
    Ok(Media { data: BASE64.encode(bytes), mime_type: format!("image/{format}"), name: None })
}

/// The bytes of a picture that can be sent and its format, such as `png`; or why it cannot be.
pub fn decode(data: &str) -> Result<(Vec<u8>, &'static str), String> {
    if data.len() / 4 * 3 > MAX_BYTES {
        return Err(format!("it is over {} MB", MAX_BYTES >> 20));
    }
    // Tools also send a whole `data:` address, or base64 in lines.
    let encoded: String = data.rsplit(',').next().unwrap_or(data).split_ascii_whitespace().collect();
    let bytes = BASE64.decode(encoded).map_err(|_| "it is not base64")?;
    let format = match imagesize::image_type(&bytes) {
        Ok(ImageType::Png) => "png",
        Ok(ImageType::Jpeg) => "jpeg",
        Ok(ImageType::Gif) => "gif",
        Ok(ImageType::Webp) => "webp",
        _ => return Err("it is no PNG, JPEG, GIF or WebP picture".into()),
    };
    let size = imagesize::blob_size(&bytes).ok().filter(|size| size.width > 0 && size.height > 0);
    let size = size.ok_or("it is damaged")?;
    if size.width.max(size.height) > MAX_SIDE {
        return Err(format!("it has {}x{} pixels, and {MAX_SIDE} a side is the most", size.width, size.height));
    }
    Ok((bytes, format))
}
