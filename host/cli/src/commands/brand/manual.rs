//! The manual in a brand's edition: under its name, and without what does not hold for it.

use brant_config::brand::Brand;
use brant_sdk::{Context, Result};
use regex::Regex;

/// On the line after a heading, this keeps the section out of other brands' manuals.
const STOCK_ONLY: &str = "<!-- stock only -->";
/// Asides that a sentence about something else can do without.
const ASIDES: &str = concat!(
    r"(?i),? (as )?in goose's (own )?(shapes?|formats?),?",
    r"|(, then| or| and|,) (`[^` ]*goose[^` ]*`|goose's[;,])",
    r"|`[^` ]*goose[^` ]*` (and|or) ",
);

pub struct Edition<'a> {
    brand: &'a Brand,
    is_stock: bool,
    asides: Regex,
    sentences: Regex,
    /// Where a list item or a table row starts.
    items: Regex,
}

impl<'a> Edition<'a> {
    pub fn new(brand: &'a Brand) -> Result<Self> {
        let regex = |pattern| Regex::new(pattern).context(pattern);
        Ok(Self {
            brand,
            is_stock: brand.name == Brand::stock()?.name,
            asides: regex(ASIDES)?,
            sentences: regex(r"(?s)\S.*?([.!?](\s+|$)|$)")?,
            items: regex(r"^\s*([-*] |\d+\. |\|)")?,
        })
    }

    /// The build script has put `@name@` and `@NAME@_` for the product's name.
    pub fn page(&self, text: &str) -> String {
        let mut kept = String::new();
        let mut dropped_level = None;
        for block in self.blocks(text) {
            let level = block.chars().take_while(|c| *c == '#').count();
            if level > 0 && dropped_level.is_none_or(|dropped| level <= dropped) {
                let is_foreign = (!self.is_stock && block.contains(STOCK_ONLY)) || self.is_off_topic(&block);
                dropped_level = is_foreign.then_some(level);
            }
            if dropped_level.is_none() {
                kept += &if self.is_off_topic(&block) { self.trim(&block) } else { block };
            }
        }
        let kept = kept.replace(&format!("{STOCK_ONLY}\n"), "").replace("\n\n\n", "\n\n");
        kept.replace("@name@", &self.brand.name).replace("@NAME@_", &self.brand.variable(""))
    }

    fn is_off_topic(&self, text: &str) -> bool {
        !self.brand.reads_goose && text.to_lowercase().replace("reads_goose", "").contains("goose")
    }

    /// Headings, paragraphs, list items, table rows, fenced code and blank lines, which together are `text`.
    fn blocks(&self, text: &str) -> Vec<String> {
        let mut blocks = Vec::<String>::new();
        let mut in_code = false;
        let mut is_open = false;
        for line in text.split_inclusive('\n') {
            let is_fence = line.trim_start().starts_with("```");
            let is_blank = line.trim().is_empty();
            let starts = !is_open || is_blank || is_fence || line.starts_with('#') || self.items.is_match(line);
            match blocks.last_mut() {
                Some(block) if in_code || !starts || line.starts_with(STOCK_ONLY) => *block += line,
                _ => blocks.push(line.into()),
            }
            in_code ^= is_fence;
            is_open = !is_blank && !is_fence && !line.starts_with('#');
        }
        blocks
    }

    /// What is left of a block without its lines of code, asides and sentences that are off topic.
    fn trim(&self, block: &str) -> String {
        if block.trim_start().starts_with("```") {
            return block.split_inclusive('\n').filter(|line| !self.is_off_topic(line)).collect();
        }
        if let Some(row) = block.trim().strip_prefix("| ").and_then(|row| row.strip_suffix(" |")) {
            let cell =
                |cell: &str| Some(self.trim_prose(cell)).filter(|left| !left.is_empty() || cell.trim().is_empty());
            let cells: Option<Vec<_>> = row.split(" | ").map(cell).collect();
            return cells.map(|cells| format!("| {} |\n", cells.join(" | "))).unwrap_or_default();
        }
        let (marker, prose) = block.split_at(self.items.find(block).map_or(0, |marker| marker.end()));
        Some(self.trim_prose(prose))
            .filter(|left| !left.is_empty())
            .map(|left| format!("{marker}{left}\n"))
            .unwrap_or_default()
    }

    fn trim_prose(&self, prose: &str) -> String {
        // What opens with that subject stays on it.
        if prose.starts_with("goose") {
            return String::new();
        }
        let aside = |found: &regex::Captures<'_>| match &found[0] {
            text if !self.is_off_topic(text) => text.to_owned(),
            text => text.strip_suffix(';').map_or("", |_| ";").to_owned(),
        };
        let prose = self.asides.replace_all(prose, aside);
        let sentences = self.sentences.find_iter(&prose).map(|sentence| sentence.as_str());
        sentences.filter(|sentence| !self.is_off_topic(sentence)).collect::<String>().trim_end().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_brand_keeps_what_holds_for_it() {
        let brand = Brand { name: "my-agent".into(), ..Brand::default() };
        for (page, expected) in [
            ("Run `@name@` with `@NAME@_MODE`.\n", "Run `my-agent` with `MY_AGENT_MODE`.\n"),
            ("One. Two is\ngoose's too. Three.\n", "One. Three.\n"),
            ("Set `A`, then `GOOSE_A`. See `reads_goose`.\n", "Set `A`. See `reads_goose`.\n"),
            ("| a | List, in goose's shape, and more |\n| goose | b |\n", "| a | List and more |\n"),
            ("`.goosehints` and `A.md` are read.\n", "`A.md` are read.\n"),
            ("goose's is copied. It stays as it is.\n", ""),
            ("1. Ours.\n2. goose's\n   keyring.\n", "1. Ours.\n"),
            ("```sh\n# goose\n\nls\n```\n", "```sh\n\nls\n```\n"),
            ("## From goose\n\n### More\n\nText.\n\n## Next\n", "## Next\n"),
            ("## Ours\n<!-- stock only -->\n\nText.\n\n# Next\n", "# Next\n"),
        ] {
            assert_eq!(Edition::new(&brand).unwrap().page(page), expected);
        }
    }
}
