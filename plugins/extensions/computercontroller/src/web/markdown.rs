//! HTML as Markdown.

use brant_sdk::{Call, Error, Result};
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, local_name, parse_document};
use markup5ever_rcdom::{Handle, NodeData, RcDom};

/// Limit: nesting in a fetched web page, in levels. Past it: refused.
/// Parsing takes time in proportion to the depth for each tag, and converting recurses. Chromium stops here too.
const MAX_DEPTH: usize = 512;
const STACK_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 4096;
const UNSEEN: [&str; 7] = ["head", "script", "style", "noscript", "template", "svg", "iframe"];

pub fn convert(html: &str, call: &Call) -> Result<String> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            let document = parse(html, call)?;
            prune(&document, 0)?;
            let options = Options {
                bullet_list_marker: BulletListMarker::Dash,
                ul_bullet_spacing: 1,
                ol_number_spacing: 1,
                ..Options::default()
            };
            Ok(HtmlToMarkdown::builder().options(options).skip_tags(UNSEEN.into()).build().convert(&document)?)
        })?;
        worker.join().unwrap_or_else(|_| Err(Error::other("the page could not be turned into Markdown")))
    })
}

/// Parses piece by piece, to give up as soon as the open elements pile too high.
fn parse(mut html: &str, call: &Call) -> Result<Handle> {
    let dom = RcDom::default();
    let document = dom.document.clone();
    let mut parser = parse_document(dom, ParseOpts::default());
    while !html.is_empty() {
        call.check_cancelled()?;
        let (chunk, rest) = html.split_at(html.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        if grows_deeper(&document, MAX_DEPTH) {
            return Err(too_deep());
        }
        html = rest;
    }
    Ok(parser.finish().document)
}

/// Looks only down the tree's growing edge.
fn grows_deeper(node: &Handle, room: usize) -> bool {
    let Some(room) = room.checked_sub(1) else { return true };
    if let NodeData::Element { template_contents, .. } = &node.data
        && let Some(contents) = &*template_contents.borrow()
    {
        return grows_deeper(contents, room);
    }
    // What strays into a table is put before it.
    let children = node.children.borrow();
    let is_table = |node: &Handle| matches!(&node.data, NodeData::Element { name, .. } if &*name.local == "table");
    let growing = 1 + usize::from(children.last().is_some_and(is_table));
    children.iter().rev().take(growing).any(|child| grows_deeper(child, room))
}

/// Empties `data:` addresses, which would fill the model's context with base64.
fn prune(node: &Handle, depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    if let NodeData::Element { attrs, .. } = &node.data {
        let mut attributes = attrs.borrow_mut();
        let sources = attributes.iter_mut().filter(|attribute| attribute.name.local == local_name!("src"));
        sources.filter(|source| source.value.starts_with("data:")).for_each(|source| source.value = "data:".into());
    }
    node.children.borrow().iter().try_for_each(|child| prune(child, depth + 1))
}

fn too_deep() -> Error {
    Error::invalid(format_args!("its elements are nested more than {MAX_DEPTH} deep; use `browser`"))
}
