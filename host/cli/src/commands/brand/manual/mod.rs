//! The manual in a brand's edition: under its name, without what does not hold for it, and with an index.

mod links;
mod markers;

use std::collections::BTreeMap;

use brant_config::brand::Brand;
use brant_dist::Plan;
use brant_sdk::{Context, Result};
use pulldown_cmark::HeadingLevel;

use self::links::Heading;
use self::markers::Facts;

/// Pages by the names of their files. In `sources`, the build script has put `@name@` and `@NAME@_` for the product's name.
pub fn edition<'a>(sources: impl Iterator<Item = (&'a str, &'a str)>, plan: &Plan) -> Result<BTreeMap<String, String>> {
    let brand = &plan.brand;
    let facts = Facts {
        is_stock: brand.name == Brand::stock()?.name,
        reads_goose: brand.reads_goose,
        reads_claude_code: brand.reads_claude_code,
        plugins: plan.plugins.iter().map(|library| library.manifest.name.as_str()).collect(),
    };
    let mut pages = BTreeMap::new();
    for (name, source) in sources {
        let page = markers::apply(source, &facts).context(format_args!("the manual's page {name}"))?;
        if !page.is_empty() {
            pages.insert(name.to_owned(), page.replace("@name@", &brand.name).replace("@NAME@_", &brand.variable("")));
        }
    }
    let headings = pages.iter().map(|(name, page)| (name.clone(), links::headings(page))).collect();
    for (name, page) in &mut pages {
        *page = links::without_dead_links(name, page, &headings);
    }
    pages.insert("index.md".into(), index(brand, &headings));
    Ok(pages)
}

fn index(brand: &Brand, headings: &BTreeMap<String, Vec<Heading>>) -> String {
    let name = &brand.name;
    let mut index = format!(
        "# The {name} manual\n\nFor version {}. Run `{name}` to start a conversation, or `{name} --help` for its commands.\n\n\
         | Page | Sections |\n|---|---|\n",
        brand.version
    );
    for (file, headings) in headings {
        let Some((title, below)) = headings.split_first() else { continue };
        let sections = below.iter().filter(|heading| heading.level == HeadingLevel::H2);
        let sections: Vec<_> = sections.map(|it| format!("[{}]({file}#{})", it.text, it.anchor)).collect();
        index += &format!("| [{}]({file}) | {} |\n", title.text, sections.join(", "));
    }
    index
}
