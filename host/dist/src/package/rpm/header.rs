//! rpm's header structure: an index of tags, and then their values. Numbers are big-endian.

use std::collections::BTreeMap;

const MAGIC: [u8; 8] = [0x8e, 0xad, 0xe8, 1, 0, 0, 0, 0];
const ENTRY_BYTES: u32 = 16;

#[derive(Clone, Copy)]
enum Kind {
    Shorts = 3,
    Numbers = 4,
    Text = 6,
    Bytes = 7,
    Texts = 8,
    Translated = 9,
}

struct Value {
    kind: Kind,
    count: usize,
    bytes: Vec<u8>,
}

/// Values by their tags.
#[derive(Default)]
pub struct Header(BTreeMap<u32, Value>);

impl Header {
    pub fn text(&mut self, tag: u32, text: &str) {
        self.add(tag, Kind::Text, 1, terminated(&[text]));
    }

    /// Text that could have translations, in the one language that the header lists.
    pub fn translated(&mut self, tag: u32, text: &str) {
        self.add(tag, Kind::Translated, 1, terminated(&[text]));
    }

    pub fn texts(&mut self, tag: u32, texts: &[&str]) {
        self.add(tag, Kind::Texts, texts.len(), terminated(texts));
    }

    pub fn numbers(&mut self, tag: u32, numbers: &[u32]) {
        self.add(tag, Kind::Numbers, numbers.len(), numbers.iter().flat_map(|it| it.to_be_bytes()).collect());
    }

    pub fn shorts(&mut self, tag: u32, numbers: &[u16]) {
        self.add(tag, Kind::Shorts, numbers.len(), numbers.iter().flat_map(|it| it.to_be_bytes()).collect());
    }

    fn add(&mut self, tag: u32, kind: Kind, count: usize, bytes: Vec<u8>) {
        // rpm refuses an empty list.
        if count > 0 {
            self.0.insert(tag, Value { kind, count, bytes });
        }
    }

    /// The first entry, with the tag `region`, marks all the others as covered by digests and signatures.
    pub fn to_bytes(&self, region: u32) -> Vec<u8> {
        let mut index = Vec::new();
        let mut store = Vec::new();
        for (tag, value) in &self.0 {
            let alignment = match value.kind {
                Kind::Shorts => 2,
                Kind::Numbers => 4,
                _ => 1,
            };
            store.resize(store.len().next_multiple_of(alignment), 0);
            index.extend(entry(*tag, value.kind, store.len() as u32, value.count as u32));
            store.extend(&value.bytes);
        }
        let entries = self.0.len() as u32 + 1;
        let first = entry(region, Kind::Bytes, store.len() as u32, ENTRY_BYTES);
        // Its value is one more entry, whose offset is minus the size of the index.
        store.extend(entry(region, Kind::Bytes, (entries * ENTRY_BYTES).wrapping_neg(), ENTRY_BYTES));
        [&MAGIC[..], &entries.to_be_bytes(), &(store.len() as u32).to_be_bytes(), &first, &index, &store].concat()
    }
}

fn entry(tag: u32, kind: Kind, offset: u32, count: u32) -> Vec<u8> {
    [tag, kind as u32, offset, count].into_iter().flat_map(u32::to_be_bytes).collect()
}

fn terminated(texts: &[&str]) -> Vec<u8> {
    texts.iter().flat_map(|text| text.bytes().chain([0])).collect()
}
