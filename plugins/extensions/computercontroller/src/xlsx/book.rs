//! A workbook and its list of worksheets.

use std::collections::HashMap;

use brant_sdk::{Error, Result};

use super::value;
use crate::office::{Element, Package, RELATIONSHIPS, escape, splice};

pub const NAMESPACE: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
pub const MEDIA_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";

pub struct Book {
    pub package: Package,
    pub part: String,
    pub xml: String,
    pub sheets: Vec<Sheet>,
}

pub struct Sheet {
    pub name: String,
    pub part: String,
}

/// Makes a workbook that has no sheet yet.
pub fn start(package: &mut Package) -> Result<()> {
    let (xml, media_type) = (format!(r#"<workbook xmlns="{NAMESPACE}"><sheets/></workbook>"#), "sheet.main+xml");
    package
        .add("", "officeDocument", "xl/workbook.xml", &format!("{MEDIA_TYPE}.{media_type}"), xml.as_bytes())
        .map(drop)
}

impl Book {
    pub fn open(mut package: Package) -> Result<Self> {
        let (part, xml) = package.main("workbook", "XLSX")?;
        let links = package.links(&part)?.into_iter().filter(|link| link.kind == "worksheet");
        let parts: HashMap<_, _> = links.map(|link| (link.id, link.part)).collect();
        let sheets = Element::root(&xml)?.expect("sheets")?.children().filter_map(|sheet| {
            Some(Sheet { name: sheet.attribute("name")?.into(), part: parts.get(&*sheet.attribute("id")?)?.clone() })
        });
        Ok(Self { sheets: sheets.collect(), package, part, xml })
    }

    /// The text of the workbook's part of this kind, if it has one.
    pub fn linked(&mut self, kind: &str) -> Result<Option<String>> {
        self.package.linked(&self.part, kind)?.map(|part| self.package.read(&part)).transpose()
    }

    /// The strings that cells refer to by number.
    pub fn strings(&mut self) -> Result<Vec<String>> {
        let Some(table) = self.linked("sharedStrings")? else { return Ok(Vec::new()) };
        Ok(Element::root(&table)?.all("si").map(|item| value::string(&item)).collect())
    }

    /// The index of the sheet with this name in any case; with none, the first.
    pub fn find(&self, name: Option<&str>) -> Result<usize> {
        let is_it = |sheet: &Sheet| name.is_none_or(|name| name.to_lowercase() == sheet.name.to_lowercase());
        self.sheets.iter().position(is_it).ok_or_else(|| {
            let names: Vec<_> = self.sheets.iter().map(|sheet| sheet.name.as_str()).collect();
            let name = name.unwrap_or_default();
            Error::not_found(format_args!("it has no worksheet `{name}`; there are: {}", names.join(", ")))
        })
    }

    /// Also says whether the sheet is new.
    pub fn find_or_add(&mut self, name: Option<&str>) -> Result<(usize, bool)> {
        if let Ok(sheet) = self.find(name) {
            return Ok((sheet, false));
        }
        let name = name.unwrap_or("Sheet1");
        let has_forbidden = name.contains(|it: char| it.is_control() || r"\/?*:[]".contains(it));
        if has_forbidden || name.encode_utf16().count() > 31 || name.trim_matches('\'') != name {
            return Err(Error::invalid(r"a worksheet's name has up to 31 characters, none of \/?*:[], and no outer '"));
        }
        let (xml, media_type) = (
            format!(r#"<worksheet xmlns="{NAMESPACE}"><sheetData/></worksheet>"#),
            format!("{MEDIA_TYPE}.worksheet+xml"),
        );
        let link = self.package.add(&self.part, "worksheet", "worksheets/sheet#.xml", &media_type, xml.as_bytes())?;
        let list = Element::root(&self.xml)?.expect("sheets")?;
        let number = u64::from(list.children().filter_map(|sheet| sheet.number("sheetId")).max().unwrap_or(0)) + 1;
        let (prefix, escaped, id) = (list.prefix(), escape(name), link.id);
        let entry =
            format!(r#"<{prefix}sheet xmlns:r="{RELATIONSHIPS}" name="{escaped}" sheetId="{number}" r:id="{id}"/>"#);
        self.xml = splice(&self.xml, [list.append(&entry)]);
        self.package.put(&self.part, self.xml.clone());
        self.sheets.push(Sheet { name: name.into(), part: link.part });
        Ok((self.sheets.len() - 1, true))
    }
}
