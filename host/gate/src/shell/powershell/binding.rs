//! Which of a cmdlet's parameters each argument goes to.

use crate::shell::{Kind, Word, among};

/// Every cmdlet has these. `=` marks one that takes a value.
const COMMON: &str = "confirm debug ea= erroraction= errorvariable= ev= informationaction= outvariable= ov= \
    pipelinevariable= progressaction= pv= verbose wa= warningaction= whatif";

#[derive(Clone)]
pub struct Argument {
    /// Several if there are commas between them. Never empty.
    pub list: Vec<Word>,
    /// It starts with a dash that no quote covers.
    pub is_parameter: bool,
}

#[derive(Default)]
pub struct Bound {
    given: Vec<(&'static str, Vec<Word>)>,
    /// It is given a parameter that is not known here, so the others may have gone to the wrong ones.
    pub is_uncertain: bool,
}

impl Bound {
    /// `positional` lists the parameters that need no name, in their order, and `named` the others, as [`COMMON`] does.
    pub fn of(arguments: &[Argument], positional: &'static str, named: &'static str) -> Self {
        let mut own: Vec<_> = positional.split_whitespace().map(|name| (name, true)).chain(listed(named)).collect();
        if among(positional, "path") {
            own.extend(listed("literalpath= lp= pspath="));
        }
        let mut bound = Self::default();
        let mut unnamed = Vec::new();
        let mut rest = arguments.iter();
        while let Some(Argument { list, is_parameter }) = rest.next() {
            let Some(text) = list[0].text.strip_prefix('-').filter(|_| *is_parameter) else {
                bound.is_uncertain |= !list[0].is_plain() && is_splat(&list[0].text);
                unnamed.push(list.clone());
                continue;
            };
            let (written, joined) = text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value)));
            let written = written.to_lowercase();
            let Some((name, takes_value)) = find(&written, &own) else {
                bound.is_uncertain = true;
                continue;
            };
            let values = match joined {
                None if !takes_value => Vec::new(),
                None | Some("") => rest.next().map(|next| next.list.clone()).unwrap_or_default(),
                Some(value) => [&[Word { text: value.into(), kind: list[0].kind }], &list[1..]].concat(),
            };
            bound.given.push((if among("lp pspath", name) { "literalpath" } else { name }, values));
        }
        let is_free = |name: &&str| !bound.has(if *name == "path" { "literalpath path" } else { name });
        let free: Vec<_> = positional.split_whitespace().filter(is_free).collect();
        for (at, values) in unnamed.into_iter().enumerate() {
            bound.given.push((free.get(at).copied().unwrap_or("path"), values));
        }
        bound
    }

    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| among(names, name))
    }

    pub fn values(&self, names: &str) -> Vec<Word> {
        self.given.iter().filter(|(name, _)| among(names, name)).flat_map(|(_, values)| values.clone()).collect()
    }
}

/// Stands for a path that only running the line would tell.
pub fn unknown() -> Word {
    Word { text: "$(input)".into(), kind: Kind::AnyWord }
}

fn is_splat(text: &str) -> bool {
    text.strip_prefix('@').is_some_and(|name| name.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

fn listed(names: &'static str) -> impl Iterator<Item = (&'static str, bool)> {
    names.split_whitespace().map(|name| (name.trim_end_matches('='), name.ends_with('=')))
}

/// A name may be cut short as long as it fits one parameter alone. The cmdlet's own come before the common ones.
fn find(written: &str, own: &[(&'static str, bool)]) -> Option<(&'static str, bool)> {
    if let Some(exact) = own.iter().copied().chain(listed(COMMON)).find(|(name, _)| *name == written) {
        return Some(exact);
    }
    let fits = |(name, _): &(&str, bool)| name.starts_with(written) && *name != "pspath";
    let mut fitting: Vec<_> = own.iter().copied().filter(fits).collect();
    if fitting.is_empty() {
        fitting.extend(listed(COMMON).filter(fits));
    }
    if let [only] = fitting[..] { Some(only) } else { None }
}
