//! The words of a shell line, each with its place there. Any text is taken, as a faulty line has credentials too.

use std::ops::Range;

#[derive(Default)]
pub struct Word {
    /// Without its quotes and escapes.
    pub text: String,
    pub starts_quoted: bool,
    /// Whether the shell would put a variable or a command's output into it.
    pub expands: bool,
    /// Where each byte of `text` is in the line.
    offsets: Vec<usize>,
}

impl Word {
    /// An argument that no shell reads.
    pub fn literal(text: &str) -> Self {
        Self { text: text.into(), offsets: (0..text.len()).collect(), ..Self::default() }
    }

    /// `place` is a part of `text`, and not empty.
    pub fn place_in_line(&self, place: Range<usize>) -> Range<usize> {
        self.offsets[place.start]..self.offsets[place.end - 1] + 1
    }

    fn push(&mut self, at: usize, character: char) {
        self.text.push(character);
        self.offsets.extend(at..at + character.len_utf8());
    }
}

/// The words of each simple command in `line`.
pub fn commands(line: &str) -> Vec<Vec<Word>> {
    let mut commands = Vec::new();
    let mut words = Vec::new();
    let mut word = Word::default();
    let mut quote = None;
    let mut characters = line.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => word.push(at, character),
            (_, '\\') => match characters.next_if(|(_, next)| quote.is_none() || "\"\\$`\n".contains(*next)) {
                Some((_, '\n')) => {}
                Some((at, escaped)) => word.push(at, escaped),
                None => word.push(at, character),
            },
            (None, '\'' | '"') => {
                word.starts_quoted |= word.text.is_empty();
                quote = Some(character);
            }
            (None, _) if character.is_whitespace() || ";|&()<>`".contains(character) => {
                words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.text.is_empty()));
                if "\n;|&()`".contains(character) {
                    commands.push(std::mem::take(&mut words));
                }
            }
            _ => {
                word.expands |= matches!(character, '$' | '`');
                word.push(at, character);
            }
        }
    }
    words.push(word);
    commands.push(words);
    commands
}
