//! The `read_image` tool.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Content, Context, Error, Preview, Result, Tool, ToolResult};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::number::Number;
use crate::{Developer, files};

/// Limit: a picture's file for `read_image`, in bytes. Past it: refused.
const MAX_FILE_BYTES: usize = 32 << 20;
/// Limit: a picture for `read_image`, decoded, in bytes. Past it: refused.
const MAX_DECODED_BYTES: u64 = 256 << 20;
/// Limit: a side of the picture that `read_image` gives, in pixels. Past it: scaled down.
/// The strictest vendor takes no more once a request has many images.
const MAX_SIDE: u32 = 2000;
/// Limit: the picture that `read_image` gives, in bytes. Past it: compressed, or scaled down.
/// The strictest vendor takes 5 MB as base64.
const MAX_SENT_BYTES: usize = 3_700_000;

/// Look at a PNG, JPEG, GIF or WebP image.
#[derive(Deserialize, JsonSchema)]
pub struct ReadImage {
    /// Path or URL
    source: String,
    crop: Option<Crop>,
}

#[derive(Deserialize, JsonSchema)]
struct Crop {
    x: Number,
    y: Number,
    width: Number,
    height: Number,
}

impl Tool<Developer> for ReadImage {
    const NAME: &'static str = "read_image";
    const READ_ONLY: bool = true;
    const OFFER: Offer = Offer::UnlessLean;

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let bytes = self.load(developer, call)?;
        let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
        let format = format.ok_or_else(|| {
            Error::invalid(format_args!(
                "{} is not a PNG, JPEG, GIF or WebP image; convert it with `shell`",
                self.source
            ))
        })?;
        // Decoded even when it is sent as it is: a vendor that refuses a damaged image refuses every later request too.
        let (mut image, orientation) = decode(&bytes, format).context(format_args!("cannot decode {}", self.source))?;
        image.apply_orientation(orientation);
        let whole = image.dimensions();
        let mut note = format!("{}: {}x{} pixels", self.source, whole.0, whole.1);
        if let Some(crop) = &self.crop {
            image = crop.apply(&image)?;
            note += &format!(", cropped to {}x{}", image.width(), image.height());
        }
        if image.width().max(image.height()) > MAX_SIDE {
            image = image.thumbnail(MAX_SIDE, MAX_SIDE);
            note += &format!(", scaled to {}x{}", image.width(), image.height());
        }
        let unchanged = image.dimensions() == whole && orientation == Orientation::NoTransforms;
        // Only these two are accepted by every vendor.
        let accepted = matches!(format, ImageFormat::Png | ImageFormat::Jpeg) && bytes.len() <= MAX_SENT_BYTES;
        let (bytes, format) = match unchanged && accepted {
            true => (bytes, format),
            false => encode(&image, format).context("cannot encode the image")?,
        };
        let picture = Content::Image { data: BASE64_STANDARD.encode(bytes), mime_type: format.to_mime_type().into() };
        Ok(ToolResult { content: vec![Content::text(note), picture], ..ToolResult::default() })
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        let mut preview = Preview { summary: self.source.clone(), ..Preview::default() };
        match self.is_url() {
            true => preview.urls.push(self.source),
            false => preview.reads.push(developer.locate(self.path())?),
        }
        Ok(preview)
    }
}

impl ReadImage {
    fn is_url(&self) -> bool {
        self.source.split_once("://").is_some_and(|(scheme, _)| matches!(&*scheme.to_lowercase(), "http" | "https"))
    }

    fn path(&self) -> &str {
        brant_sdk::path::in_file_address(&self.source).unwrap_or(&self.source)
    }

    fn load(&self, developer: &Developer, call: &Call) -> Result<Vec<u8>> {
        if self.is_url() {
            let response = call.get(&self.source).send().context(format_args!("cannot fetch {}", self.source))?;
            return match response.status() {
                200..300 => files::read_whole(response, &self.source, MAX_FILE_BYTES),
                status => Err(Error::other(format_args!("{} answered with HTTP status {status}", self.source))),
            };
        }
        files::read_whole(files::open(&developer.locate_existing(self.path())?, call)?, &self.source, MAX_FILE_BYTES)
    }
}

impl Crop {
    /// What lies outside the image is left out.
    fn apply(&self, image: &DynamicImage) -> Result<DynamicImage> {
        let cropped = image.crop_imm(self.x.0, self.y.0, self.width.0, self.height.0);
        if cropped.width() == 0 || cropped.height() == 0 {
            let (width, height) = image.dimensions();
            return Err(Error::invalid(format_args!("`crop` covers no part of the image, which is {width}x{height}")));
        }
        Ok(cropped)
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<(DynamicImage, Orientation)> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    // The decoder's own limits do not cover the buffer that it fills.
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// PNG keeps a screenshot's text sharp. A photograph, and whatever is too large as PNG, becomes JPEG.
/// GIF and WebP are converted too, and an animation gives only its first frame.
fn encode(image: &DynamicImage, original: ImageFormat) -> ImageResult<(Vec<u8>, ImageFormat)> {
    let mut bytes = Vec::new();
    if original != ImageFormat::Jpeg {
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_SENT_BYTES {
            return Ok((bytes, ImageFormat::Png));
        }
    }
    let pixels = image.to_rgb8();
    for quality in [85, 60, 30] {
        bytes.clear();
        JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(&pixels)?;
        if bytes.len() <= MAX_SENT_BYTES {
            break;
        }
    }
    Ok((bytes, ImageFormat::Jpeg))
}
