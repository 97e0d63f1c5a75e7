//! Refusing YAML whose aliases would blow it up. The parser's own limit counts aliases, not what they stand for.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IgnoredAny, MapAccess, SeqAccess, VariantAccess, Visitor,
};

/// Limit: what aliases add to a YAML file, in values. Past it: refused.
/// A value costs 1, and so does each 64 bytes of text.
const ALLOWANCE: usize = 20_000;

/// Whether `text` would grow far past its size. One that cannot be parsed does not.
pub fn explode(text: &str) -> bool {
    if !text.contains('&') || !text.contains('*') {
        return false;
    }
    let left = Cell::new(Some(ALLOWANCE + text.len() / 2));
    let outcome = Meter(&left).deserialize(serde_yaml::Deserializer::from_str(text));
    left.get().is_none() || outcome.is_err_and(|error| error.to_string().starts_with("repetition limit"))
}

/// Reads a document, keeps nothing, and stops once its allowance is spent.
#[derive(Clone, Copy)]
struct Meter<'a>(&'a Cell<Option<usize>>);

impl Meter<'_> {
    fn spend<E: Error>(self, cost: usize) -> Result<(), E> {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(cost)));
        self.0.get().map(drop).ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for Meter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.spend(1).and_then(|()| deserializer.deserialize_any(self))
    }
}

macro_rules! free {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E: Error>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Meter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("YAML")
    }

    free!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    free!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len() / 64)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant::<IgnoredAny>()?.1.newtype_variant_seed(self)
    }
}
