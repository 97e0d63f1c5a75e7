//! The headings of a manual's pages, and the links between them.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

pub struct Heading {
    pub level: HeadingLevel,
    pub text: String,
    pub anchor: String,
}

pub fn headings(page: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut text = String::new();
    for event in Parser::new_ext(page, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(piece) | Event::Code(piece) => text += &piece,
            Event::End(TagEnd::Heading(level)) => {
                headings.push(Heading { level, anchor: anchor(&text), text: text.clone() });
            }
            _ => {}
        }
    }
    headings
}

/// As GitHub and most viewers make it.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

/// `page`, which is called `name`, with plain text for each link that leads to no part of the manual, and no address.
pub fn without_dead_links(name: &str, page: &str, manual: &BTreeMap<String, Vec<Heading>>) -> String {
    let is_alive = |target: &str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let has_anchor = |headings: &Vec<Heading>| anchor.is_empty() || headings.iter().any(|it| it.anchor == anchor);
        target.contains("://") || manual.get(if file.is_empty() { name } else { file }).is_some_and(has_anchor)
    };
    let mut mended = String::new();
    let mut copied = 0;
    for (event, place) in Parser::new_ext(page, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) = event
            && link_type == LinkType::Inline
            && place.start >= copied
            && !is_alive(&dest_url)
        {
            mended += &page[copied..place.start];
            // A picture's description is no part of the sentence, and goes with it.
            if let Some((text, _)) = page[place.clone()].strip_prefix('[').and_then(|link| link.rsplit_once("](")) {
                mended += text;
            }
            copied = place.end;
        }
    }
    mended + &page[copied..]
}

#[test]
fn a_dead_link_becomes_its_text() {
    let manual = BTreeMap::from([("a.md".into(), headings("# A\n\n## The `x` key: rules\n\n```\n# code\n```\n"))]);
    let alive = "[a](a.md), [b](#the-x-key-rules), [c](https://c.test), `[d](d.md)`";
    assert_eq!(without_dead_links("a.md", alive, &manual), alive);
    let dead = "[`b`\nc](b.md), [d](a.md#code), [e](../sdk)![f](f.png)";
    assert_eq!(without_dead_links("a.md", dead, &manual), "`b`\nc, d, e");
}
