//! Paragraph styles. They are known by name, as their ids differ with the language of the program that saved them.

use brant_sdk::{Error, Result};

use crate::office::{Element, Package, splice};

pub const NAMESPACE: &str = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
const MEDIA_TYPE: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.styles+xml";

/// The id and name of each.
pub fn list(package: &mut Package, main: &str) -> Result<Vec<(String, String)>> {
    let Some(part) = package.linked(main, "styles")? else { return Ok(Vec::new()) };
    let text = package.read(&part)?;
    let styles =
        Element::root(&text)?.all("style").filter(|it| it.attribute("type").is_some_and(|it| it == "paragraph"));
    let named =
        |style: Element| Some((style.attribute("styleId")?.into(), style.child("name")?.attribute("val")?.into()));
    Ok(styles.filter_map(named).collect())
}

fn plain(name: &str) -> String {
    name.replace(' ', "").to_lowercase()
}

/// From 1 for a heading; 0 for the title.
pub fn heading_level(name: &str) -> Option<usize> {
    match plain(name).as_str() {
        "title" => Some(0),
        name => name.strip_prefix("heading")?.parse().ok().filter(|level| (1..=9).contains(level)),
    }
}

/// The id of the style that `wanted` names. A title or heading that the document lacks is added.
pub fn find_or_add(package: &mut Package, main: &str, wanted: &str) -> Result<String> {
    let part = match package.linked(main, "styles")? {
        Some(part) => part,
        None => {
            let normal = r#"<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/><w:pPr><w:spacing w:after="120"/></w:pPr><w:rPr><w:sz w:val="22"/></w:rPr></w:style>"#;
            let styles = format!(r#"<w:styles xmlns:w="{NAMESPACE}">{normal}</w:styles>"#);
            package.add(main, "styles", "styles.xml", MEDIA_TYPE, styles.as_bytes())?.part
        }
    };
    let styles = list(package, main)?;
    if let Some((id, _)) = styles.iter().find(|(id, name)| [plain(id), plain(name)].contains(&plain(wanted))) {
        return Ok(id.clone());
    }
    let (id, name, outline, points) = match heading_level(wanted) {
        Some(0) => ("Title".into(), "Title".into(), String::new(), 26),
        Some(level) => {
            let outline = format!(r#"<w:outlineLvl w:val="{}"/>"#, level - 1);
            (format!("Heading{level}"), format!("heading {level}"), outline, 20 - 2 * level.min(4))
        }
        None => {
            let names: Vec<_> = styles.into_iter().map(|(_, name)| name).collect();
            return Err(Error::invalid(format_args!(
                "it has no style `{wanted}`; use Title, Heading1 to Heading9, or one of: {}",
                names.join(", ")
            )));
        }
    };
    let style = format!(
        r#"<w:style w:type="paragraph" w:styleId="{id}"><w:name w:val="{name}"/><w:qFormat/><w:pPr><w:keepNext/><w:spacing w:before="240" w:after="120"/>{outline}</w:pPr><w:rPr><w:b/><w:sz w:val="{}"/></w:rPr></w:style>"#,
        points * 2
    );
    let text = package.read(&part)?;
    package.put(&part, splice(&text, [Element::root(&text)?.append(&style)]));
    Ok(id)
}
