//! What a server asks for in `WWW-Authenticate`.

use std::collections::BTreeMap;

#[derive(Debug, PartialEq)]
pub enum Challenge {
    Basic,
    /// A token is to be had from the `realm` among these parameters.
    Bearer(BTreeMap<String, String>),
}

impl Challenge {
    /// The first challenge in a header, if it is of a kind that registries use.
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, rest) = header.trim().split_once(' ').unwrap_or((header.trim(), ""));
        match scheme.to_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer(parameters(rest))),
            _ => None,
        }
    }
}

fn parameters(mut text: &str) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    while let Some((name, rest)) = text.split_once('=') {
        // A quoted value may hold commas, as a scope does.
        let (value, rest) = match rest.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => rest.split_once(',').unwrap_or((rest, "")),
        };
        found.insert(name.trim_matches([',', ' ']).to_lowercase(), value.trim().to_owned());
        text = rest;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::Challenge;

    #[test]
    fn values_are_quoted_or_bare() {
        let header = r#"bearer Realm="https://a.example/token?x=1", service=b,scope="repository:c:pull,push""#;
        let expected =
            [("realm", "https://a.example/token?x=1"), ("service", "b"), ("scope", "repository:c:pull,push")];
        let expected = expected.map(|(name, value)| (name.into(), value.into())).into();
        assert_eq!(Challenge::parse(header), Some(Challenge::Bearer(expected)));
        assert_eq!(Challenge::parse("Negotiate"), None);
    }
}
