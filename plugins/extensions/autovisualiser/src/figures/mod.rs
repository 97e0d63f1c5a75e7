//! One module for each kind of picture. Each `draw` checks its data, and says how to correct it.

pub mod chart;
pub mod chord;
pub mod donut;
pub mod map;
pub mod mermaid;
pub mod radar;
pub mod sankey;
pub mod treemap;

/// Distinct names, in the order of their first use.
#[derive(Default)]
struct Names {
    list: Vec<String>,
    places: std::collections::HashMap<String, usize>,
}

impl Names {
    fn place(&mut self, name: &str) -> usize {
        self.places.get(name).copied().unwrap_or_else(|| self.push(name))
    }

    /// Adds a name even if it is there already.
    fn push(&mut self, name: &str) -> usize {
        self.places.entry(name.into()).or_insert(self.list.len());
        self.list.push(name.into());
        self.list.len() - 1
    }

    fn legend(&self) -> impl Iterator<Item = (&str, String)> {
        self.list.iter().enumerate().map(|(index, name)| (name.as_str(), crate::colour::nth(index)))
    }
}
