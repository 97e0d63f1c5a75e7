//! Changes to a Word document.

use brant_sdk::{Error, Result};
use imagesize::ImageType;

use super::markup::Style;
use super::replace::{self, Replacement};
use super::revisions::Revisions;
use super::styles::{self, NAMESPACE};
use crate::office::{Element, Package, RELATIONSHIPS, splice};

const MEDIA_TYPE: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml";
const DRAWING: &str = "http://schemas.openxmlformats.org/drawingml/2006";
/// The format's unit of length, at 96 pixels an inch.
const UNITS_PER_PIXEL: f64 = 9525.0;
/// What fits between the usual margins, in pixels.
const TEXT_AREA: (f64, f64) = (600.0, 850.0);
/// Word's largest page.
const MAX_SIDE: f64 = 2112.0;

/// Makes an empty document.
pub fn start(package: &mut Package) -> Result<()> {
    let xml = format!(r#"<w:document xmlns:w="{NAMESPACE}"><w:body><w:sectPr/></w:body></w:document>"#);
    let main = package.add("", "officeDocument", "word/document.xml", MEDIA_TYPE, xml.as_bytes())?;
    styles::find_or_add(package, &main.part, "Normal").map(drop)
}

pub struct Document<'a> {
    package: &'a mut Package,
    part: String,
    xml: String,
    revisions: Option<Revisions>,
}

impl<'a> Document<'a> {
    /// `author` signs the changes, if they are tracked.
    pub fn open(package: &'a mut Package, author: &str) -> Result<Self> {
        let (part, xml) = package.main("document", "DOCX")?;
        if Element::root(&xml)?.prefix() != "w:" {
            return Err(Error::invalid("its XML does not use the usual prefix; save it again in a word processor"));
        }
        let revisions = Revisions::if_tracked(package, &part, &xml, author)?;
        Ok(Self { package, part, xml, revisions })
    }

    pub fn style_id(&mut self, name: &str) -> Result<String> {
        styles::find_or_add(self.package, &self.part, name)
    }

    pub fn append(self, paragraphs: &str) -> Result<()> {
        let paragraphs = &match &self.revisions {
            Some(revisions) => revisions.inserted_paragraphs(paragraphs)?,
            None => paragraphs.into(),
        };
        let body = Element::root(&self.xml)?.expect("body")?;
        let edit = body.child("sectPr").map_or_else(|| body.append(paragraphs), |last| last.precede(paragraphs));
        self.package.put(&self.part, splice(&self.xml, [edit]));
        Ok(())
    }

    /// Replaces text that may span runs. The new text looks like the first of them, unless `style` says otherwise.
    pub fn replace(self, old: &str, new: &str, style: &Style) -> Result<()> {
        if style.alignment.is_some() {
            return Err(Error::invalid("`alignment` is for new paragraphs; leave it out to replace text"));
        }
        let replacement = Replacement { old, new, style, revisions: self.revisions.as_ref() };
        let edits = replace::edits(&Element::root(&self.xml)?, &replacement)?;
        self.package.put(&self.part, splice(&self.xml, edits));
        Ok(())
    }

    /// Stores a picture, and gives the run that shows it.
    pub fn drawing(&mut self, picture: &[u8], width: Option<u32>, height: Option<u32>) -> Result<String> {
        let (format, size) = match (imagesize::image_type(picture), imagesize::blob_size(picture)) {
            (Ok(ImageType::Png), Ok(size)) => ("png", size),
            (Ok(ImageType::Jpeg), Ok(size)) => ("jpeg", size),
            (Ok(ImageType::Gif), Ok(size)) => ("gif", size),
            _ => return Err(Error::invalid("`image_path` is not a PNG, JPEG or GIF picture")),
        };
        let own = (size.width as f64, size.height as f64);
        let scaled = |scale: f64| (own.0 * scale, own.1 * scale);
        let (width, height) = match (width.map(f64::from), height.map(f64::from)) {
            (Some(width), Some(height)) => (width, height),
            (Some(width), None) => scaled(width / own.0),
            (None, Some(height)) => scaled(height / own.1),
            (None, None) => scaled((TEXT_AREA.0 / own.0).min(TEXT_AREA.1 / own.1).min(1.0)),
        };
        if ![width, height].iter().all(|side| *side > 0.0 && *side <= MAX_SIDE) {
            return Err(Error::invalid(format_args!("a picture's sides must be from 1 to {MAX_SIDE} pixels")));
        }
        let (target, media_type) = (format!("media/picture#.{format}"), format!("image/{format}"));
        let link = self.package.add(&self.part, "image", &target, &media_type, picture)?.id;
        let used = self.xml.split("docPr id=\"").skip(1).filter_map(|rest| rest.split('"').next()?.parse().ok());
        let id = used.max().unwrap_or(0_u64) + 1;
        let extent = format!(r#"cx="{:.0}" cy="{:.0}""#, width * UNITS_PER_PIXEL, height * UNITS_PER_PIXEL);
        Ok(format!(
            r#"<w:r><w:drawing><wp:inline xmlns:wp="{DRAWING}/wordprocessingDrawing" xmlns:a="{DRAWING}/main" xmlns:pic="{DRAWING}/picture" xmlns:r="{RELATIONSHIPS}"><wp:extent {extent}/><wp:docPr id="{id}" name="Picture {id}"/><a:graphic><a:graphicData uri="{DRAWING}/picture"><pic:pic><pic:nvPicPr><pic:cNvPr id="{id}" name="Picture {id}"/><pic:cNvPicPr/></pic:nvPicPr><pic:blipFill><a:blip r:embed="{link}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill><pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {extent}/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></pic:spPr></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"#
        ))
    }
}
