//! A line that has been entered, and putting several back into one text.

/// What the box held when Enter was pressed.
#[derive(Clone)]
pub struct Entered {
    pub text: String,
    /// The same without its folded pastes. Only what the user could see may attach a file.
    pub visible: String,
}

impl Entered {
    /// `visible` has one character for each folded paste.
    pub fn new(text: String, visible: &str) -> Self {
        // What a folded paste begins with is no command.
        let text = if text.starts_with(['!', '/']) && !visible.starts_with(['!', '/']) { as_prose(text) } else { text };
        Self { text, visible: visible.into() }
    }

    pub fn plain(text: String) -> Self {
        Self { visible: text.clone(), text }
    }
}

/// Whether `text` is run, and not sent to the model.
pub fn is_command(text: &str) -> bool {
    text.starts_with('!') || brant_slash::looks_like_command(text)
}

/// `text` in a form that Enter sends to the model.
pub fn as_prose(text: String) -> String {
    if is_command(&text) { format!(" {text}") } else { text }
}

/// The texts as one, and the commands that had to be left out: joined to one, prose would run as a part of it.
pub fn join(mut texts: Vec<String>) -> (String, Vec<String>) {
    texts.retain(|text| !text.is_empty());
    if texts.len() == 1 {
        return (texts.remove(0), Vec::new());
    }
    let (commands, messages): (Vec<_>, Vec<_>) = texts.into_iter().partition(|text| is_command(text));
    (messages.join("\n\n"), commands)
}
