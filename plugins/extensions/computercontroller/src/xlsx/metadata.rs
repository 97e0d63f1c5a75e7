//! The mark on a formula whose result may fill the cells beside it (MS-XLSX, 2.2.4.4).

use brant_sdk::{Error, Result};

use super::book::{Book, MEDIA_TYPE, NAMESPACE};
use crate::office::Element;

const KIND: &str = "XLDAPR";

/// What such a cell has as its `cm`. The part that this points into is added if the workbook has none.
pub fn dynamic_array_mark(book: &mut Book) -> Result<usize> {
    let Some(xml) = book.linked("sheetMetadata")? else {
        let media_type = format!("{MEDIA_TYPE}.sheetMetadata+xml");
        book.package.add(&book.part, "sheetMetadata", "metadata.xml", &media_type, new_part().as_bytes())?;
        return Ok(1);
    };
    find_mark(&Element::root(&xml)?).ok_or_else(|| {
        Error::invalid("a first formula that works on arrays cannot be added to this workbook; enter it in Excel")
    })
}

fn find_mark(metadata: &Element<'_>) -> Option<usize> {
    let is_named = |element: &Element<'_>| element.attribute("name").is_some_and(|name| name == KIND);
    let kind = metadata.child("metadataTypes")?.children().position(|kind| is_named(&kind))? + 1;
    let is_spilling = |block: Element<'_>| {
        let properties = block.child("extLst")?.child("ext")?.child("dynamicArrayProperties")?;
        Some(properties.is_on("fDynamic") && !properties.is_on("fCollapsed"))
    };
    let mut blocks = metadata.all("futureMetadata").find(is_named)?.all("bk");
    let value = blocks.position(|block| is_spilling(block) == Some(true))?;
    let points_there =
        |record: Element<'_>| (record.number("t"), record.number("v")) == (Some(kind as u32), Some(value as u32));
    let index = metadata.child("cellMetadata")?.all("bk").position(|block| block.all("rc").any(points_there))?;
    Some(index + 1)
}

fn new_part() -> String {
    let switches =
        "copy pasteAll pasteValues merge splitFirst rowColShift clearFormats clearComments assign coerce cellMeta";
    let switches: String = switches.split(' ').map(|name| format!(r#" {name}="1""#)).collect();
    let kinds = format!(r#"<metadataType name="{KIND}" minSupportedVersion="120000"{switches}/>"#);
    let properties = r#"<xda:dynamicArrayProperties fDynamic="1" fCollapsed="0"/>"#;
    let block =
        format!(r#"<bk><extLst><ext uri="{{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}}">{properties}</ext></extLst></bk>"#);
    [
        &format!(r#"<metadata xmlns="{NAMESPACE}" xmlns:xda="http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray">"#),
        &format!(r#"<metadataTypes count="1">{kinds}</metadataTypes>"#),
        &format!(r#"<futureMetadata name="{KIND}" count="1">{block}</futureMetadata>"#),
        r#"<cellMetadata count="1"><bk><rc t="1" v="0"/></bk></cellMetadata></metadata>"#,
    ]
    .concat()
}
