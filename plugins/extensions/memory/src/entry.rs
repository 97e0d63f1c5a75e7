//! A category's file, in goose's format: each entry is an optional `# tags` line, its text, and a blank line.
//!
//! Two additions keep any text whole. A blank line within an entry is written as `\`, so a line of nothing but
//! backslashes gains one. Untagged text that starts with `#` comes after an empty tag line.

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    pub tags: Vec<String>,
    pub text: String,
}

impl Entry {
    /// The entry as it will read back from a file.
    pub fn new(tags: &[String], text: &str) -> Self {
        let tags = tags.iter().map(|tag| tag.split_whitespace().collect::<Vec<_>>().join("-"));
        // At the start of a file, a byte order mark would not read back.
        let text = brant_sdk::text::decode(text.as_bytes());
        let text = text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let text = text.trim_start_matches('\n').trim_end().into();
        Self { tags: tags.filter(|tag| !tag.is_empty()).collect(), text }
    }
}

fn is_escaped(line: &str) -> bool {
    line.bytes().all(|byte| byte == b'\\')
}

pub fn parse(file: &str) -> Vec<Entry> {
    let lines: Vec<_> = file.lines().map(str::trim_end).collect();
    lines.split(|line| line.is_empty()).filter(|block| !block.is_empty()).map(parse_block).collect()
}

fn parse_block(block: &[&str]) -> Entry {
    let (tags, lines) = match block {
        [first, rest @ ..] if first.starts_with('#') && !rest.is_empty() => (&first[1..], rest),
        _ => ("", block),
    };
    let lines: Vec<_> = lines.iter().map(|line| if is_escaped(line) { &line[1..] } else { line }).collect();
    Entry { tags: tags.split_whitespace().map(Into::into).collect(), text: lines.join("\n") }
}

pub fn write(entries: &[Entry]) -> String {
    let mut file = String::new();
    for Entry { tags, text } in entries {
        if !tags.is_empty() || text.starts_with('#') {
            file += format!("# {}", tags.join(" ")).trim_end();
            file += "\n";
        }
        for line in text.split('\n') {
            file += line;
            file += if is_escaped(line) { "\\\n" } else { "\n" };
        }
        file += "\n";
    }
    file
}

/// A category as the model reads it; nothing if it is empty.
pub fn show(category: &str, entries: &[Entry]) -> String {
    let item = |Entry { tags, text }: &Entry| {
        let tags = if tags.is_empty() { String::new() } else { format!(" (tags: {})", tags.join(", ")) };
        format!("- {}{tags}\n", text.replace('\n', "\n  "))
    };
    match entries {
        [] => String::new(),
        _ => format!("[{category}]\n{}", entries.iter().map(item).collect::<String>()),
    }
}
