//! A PDF's pictures, as files.

use std::collections::HashSet;

use brant_sdk::{Call, Context, Result};
use lopdf::{Document, Object, Stream};
use png::{BitDepth, ColorType};

use super::{MAX_STREAM_BYTES, Unpacked};
use crate::cache::Cache;

/// Limit: pictures that are saved from a PDF. Past it: the rest are left out.
const MAX_PICTURES: usize = 500;

pub fn extract(document: &Document, cache: &Cache, call: &Call) -> Result<String> {
    let streams = document.objects.iter().filter_map(|(id, object)| Some((id, object.as_stream().ok()?)));
    let is_image =
        |stream: &Stream| stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|it| it == b"Image");
    let mut images: Vec<_> = streams.filter(|(_, stream)| is_image(stream)).collect();
    let masks = images.iter().filter_map(|(_, image)| image.dict.get(b"SMask").and_then(Object::as_reference).ok());
    let masks: HashSet<_> = masks.collect();
    images.retain(|(id, _)| !masks.contains(id));

    let (mut lines, mut unpacked) = (Vec::new(), Unpacked::default());
    for (_, image) in images.iter().take(MAX_PICTURES) {
        call.check_cancelled()?;
        let number = |key: &[u8]| image.dict.get_deref(key, document).and_then(Object::as_float).unwrap_or(0.0) as u32;
        let (width, height) = (number(b"Width"), number(b"Height"));
        let file = match (image.filters().unwrap_or_default().as_slice(), layout(image, document)) {
            ([b"DCTDecode"], _) => Some(cache.keep("pdf", "jpg", &image.content)?),
            ([b"JPXDecode"], _) => Some(cache.keep("pdf", "jp2", &image.content)?),
            // Fax, JBIG2, palette and CMYK pixels are not decoded. The answer names what is left out.
            ([.., b"DCTDecode" | b"JPXDecode" | b"CCITTFaxDecode" | b"JBIG2Decode"], _) | (_, None) => None,
            (_, Some(layout)) => {
                let pixels = unpacked.add(image.get_plain_content_with_limit(MAX_STREAM_BYTES))?;
                encode(&pixels, width, height, layout).ok().map(|png| cache.keep("pdf", "png", &png)).transpose()?
            }
        };
        lines.push(match file {
            Some(file) => format!("Saved {} ({width}x{height}).", file.display()),
            None => format!("Left out a picture ({width}x{height}) whose colours or compression are not supported."),
        });
    }
    if images.len() > MAX_PICTURES {
        lines.push(format!("Left out {} more.", images.len() - MAX_PICTURES));
    }
    Ok(if lines.is_empty() { "It has no pictures.".into() } else { lines.join("\n") })
}

/// The pixel formats that PNG shares.
fn layout(image: &Stream, document: &Document) -> Option<(ColorType, BitDepth)> {
    let bits = image.dict.get(b"BitsPerComponent").and_then(Object::as_i64).ok()?;
    let channels = match image.dict.get_deref(b"ColorSpace", document).ok()? {
        Object::Name(name) if name == b"DeviceGray" => 1,
        Object::Name(name) if name == b"DeviceRGB" => 3,
        Object::Array(space) if space.first()?.as_name().ok()? == b"ICCBased" => {
            let profile = document.dereference(space.get(1)?).ok()?.1.as_stream().ok()?;
            profile.dict.get(b"N").and_then(Object::as_i64).ok()?
        }
        _ => return None,
    };
    let color = [(1, ColorType::Grayscale), (3, ColorType::Rgb)].into_iter().find(|(count, _)| *count == channels)?.1;
    Some((color, BitDepth::from_u8(bits.try_into().ok()?)?))
}

fn encode(pixels: &[u8], width: u32, height: u32, (color, depth): (ColorType, BitDepth)) -> Result<Vec<u8>> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels)).context("cannot encode a picture")?;
    Ok(png)
}
