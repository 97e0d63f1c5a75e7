//! A symbol's callers and callees. Calls are matched to definitions by name, as no types are worked out.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::outline::{Definition, Site};
use crate::report::{MAX_INDENT, count};
use crate::sources::Source;

/// The index of a source, and that of a definition in it.
type Id = (usize, usize);

#[derive(Default)]
struct Graph<'a> {
    sources: &'a [Source],
    named: HashMap<&'a str, Vec<Id>>,
    calls_to: HashMap<&'a str, Vec<(usize, &'a Site)>>,
    calls_from: HashMap<Id, Vec<&'a Site>>,
    max_depth: usize,
}

/// `focus` is a name, or a name after its owner: `open`, `Store::open`, `Store.open()`.
pub fn trace(sources: &[Source], focus: &str, follow_depth: usize) -> String {
    let graph = Graph::new(sources, follow_depth.min(MAX_INDENT));
    let mut parts = focus.trim_end_matches("()").rsplit(['.', ':', '#']).filter(|part| !part.is_empty());
    let (name, owner) = (parts.next().unwrap_or(focus), parts.next());
    let all = graph.named.get(name).cloned().unwrap_or_default();
    if all.is_empty() && !graph.calls_to.contains_key(name) {
        return graph.unknown(name);
    }
    // What stands before the name may be a module or a variable, which no definition has as its owner.
    let owned: Vec<_> = all.iter().copied().filter(|id| graph.definition(*id).owner.as_deref() == owner).collect();
    let definitions = if owner.is_none() || owned.is_empty() { &all } else { &owned };

    let describe = |id: &Id| format!("  {} {}", graph.definition(*id).label, graph.place(*id));
    let mut sections = vec![("Definitions", definitions.iter().map(describe).collect())];
    if follow_depth > 0 {
        let (mut callers, mut callees) = (Vec::new(), Vec::new());
        graph.callers(name, 1, &mut HashSet::from([name]), &mut callers);
        let mut followed = definitions.iter().copied().collect();
        definitions.iter().for_each(|id| graph.callees(*id, 1, &mut followed, &mut callees));
        sections.extend([("Callees", callees), ("Callers", callers)]);
    }
    let section = |(title, rows): (&str, Vec<String>)| match rows.is_empty() {
        true => format!("\n{title}: none"),
        false => format!("\n{title}:\n{}", rows.join("\n")),
    };
    let sections: String = sections.into_iter().map(section).collect();
    format!("`{name}` in {}, matched by name{sections}", count(sources.len(), "file"))
}

impl<'a> Graph<'a> {
    fn new(sources: &'a [Source], max_depth: usize) -> Self {
        let mut graph = Self { sources, max_depth, ..Self::default() };
        for (file, source) in sources.iter().enumerate() {
            for (index, definition) in source.outline.definitions.iter().enumerate() {
                graph.named.entry(&definition.name).or_default().push((file, index));
            }
            for site in &source.outline.calls {
                graph.calls_to.entry(&site.name).or_default().push((file, site));
                site.within.into_iter().for_each(|index| graph.calls_from.entry((file, index)).or_default().push(site));
            }
        }
        graph
    }

    fn definition(&self, (file, index): Id) -> &'a Definition {
        &self.sources[file].outline.definitions[index]
    }

    fn place(&self, id: Id) -> String {
        let definition = self.definition(id);
        format!("{} {}:{}", definition.full_name(), self.sources[id.0].path, definition.lines.0)
    }

    /// What a call to `name` in `file` may mean: the definitions in that file, or else all.
    fn candidates(&self, name: &str, file: usize) -> Vec<Id> {
        let has_code = |id: &Id| !["prototype", "impl"].contains(&self.definition(*id).label);
        let all: Vec<_> = self.named.get(name).into_iter().flatten().copied().filter(has_code).collect();
        let near: Vec<_> = all.iter().copied().filter(|id| id.0 == file).collect();
        if near.is_empty() { all } else { near }
    }

    /// A row for each call to `name`, and under it those to its caller.
    fn callers(&self, name: &str, depth: usize, followed: &mut HashSet<&'a str>, rows: &mut Vec<String>) {
        let mut seen = HashSet::new();
        let sites = self.calls_to.get(name).into_iter().flatten();
        let sites = sites.filter(|(file, site)| seen.insert((*file, site.line))).map(|(file, site)| {
            let caller = site.within.map(|index| self.definition((*file, index)));
            // Claimed before any is entered, so that a name is followed where it is nearest to the focus.
            (*file, site, caller, caller.filter(|it| depth < self.max_depth && followed.insert(&it.name)))
        });
        for (file, site, caller, onward) in sites.collect::<Vec<_>>() {
            let caller = caller.map_or_else(|| "(top level)".into(), Definition::full_name);
            let mut row = format!("{}{caller} {}:{}", "  ".repeat(depth), self.sources[file].path, site.line);
            // The callers of every `new` would drown the rest.
            let namesakes = onward.map_or(0, |caller| self.candidates(&caller.name, usize::MAX).len());
            if namesakes > 1 {
                row += &format!(" (not followed: one of {namesakes} with that name)");
            }
            rows.push(row);
            if let Some(caller) = onward.filter(|_| namesakes == 1) {
                self.callers(&caller.name, depth + 1, followed, rows);
            }
        }
    }

    /// A row for each thing that `id` calls, and under it what that calls.
    fn callees(&self, id: Id, depth: usize, followed: &mut HashSet<Id>, rows: &mut Vec<String>) {
        let (indent, mut seen, mut outside, mut found) = ("  ".repeat(depth), HashSet::new(), Vec::new(), Vec::new());
        for site in self.calls_from.get(&id).into_iter().flatten().filter(|site| seen.insert(&site.name)) {
            match self.candidates(&site.name, id.0)[..] {
                [] => outside.push(site.name.as_str()),
                [only] => {
                    found.push((self.place(only), (depth < self.max_depth && followed.insert(only)).then_some(only)))
                }
                ref many => found.push((format!("{} ({} with that name)", site.name, many.len()), None)),
            }
        }
        for (row, onward) in found {
            rows.push(format!("{indent}{row}"));
            onward.into_iter().for_each(|callee| self.callees(callee, depth + 1, followed, rows));
        }
        if depth == 1 && !outside.is_empty() {
            rows.push(format!("{indent}defined elsewhere: {}", outside.join(", ")));
        }
    }

    fn unknown(&self, name: &str) -> String {
        let wanted = name.to_lowercase();
        let similar: BTreeSet<_> =
            self.named.keys().copied().filter(|it| it.to_lowercase().contains(&wanted)).collect();
        let similar = Vec::from_iter(similar.into_iter().take(10)).join(", ");
        let hint = if similar.is_empty() { similar } else { format!(" Similar: {similar}.") };
        format!("`{name}` is neither defined nor called in {}.{hint}", count(self.sources.len(), "file"))
    }
}
