//! The keys that do more than edit, and the setting that changes them.

use brant_config::settings::Settings;
use brant_sdk::{Error, Result};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Send,
    FollowUp,
    Newline,
    Stop,
    TakeBack,
    CycleMode,
    Complete,
    Search,
    Unfold,
    Editor,
    PastePicture,
    Detach,
}

/// Each action's name in the setting, its usual keys, and what `/help` says of it. The manual adds its comment.
#[rustfmt::skip]
const ACTIONS: [(Action, &str, &[&str], &str); 12] = [
    // The model gets a steering message with its next request, and calls that have not begun are skipped.
    (Action::Send, "send", &["enter"], "Send the message; during a turn, steer with it"),
    (Action::FollowUp, "follow_up", &["alt-enter"], "During a turn, queue the message for after the answer"),
    (Action::Newline, "newline", &["ctrl-j", "shift-enter"], "Start a new line"),
    // What was queued comes back into the box.
    (Action::Stop, "stop", &["esc"], "Stop the turn"),
    (Action::TakeBack, "take_back", &["alt-up"], "Take the queued messages back"),
    // It goes through `approve`, `accept_edits`, `plan`, and the mode that the session began in.
    (Action::CycleMode, "cycle_mode", &["shift-tab"], "Go to the next mode"),
    // It completes a command's argument too.
    (Action::Complete, "complete", &["tab"], "Complete a command or a path"),
    (Action::Search, "search", &["ctrl-r"], "Search what you typed"),
    (Action::Unfold, "unfold", &["ctrl-o"], "Unfold the last output, and then the one before"),
    (Action::Editor, "editor", &["ctrl-g"], "Write the message in your editor"),
    // This goes through `wl-paste`, `xclip` or `pngpaste`.
    (Action::PastePicture, "paste_picture", &["ctrl-v"], "Attach the picture on the clipboard"),
    (Action::Detach, "detach", &["ctrl-q"], "Leave it running, if it was started with --detachable"),
];

struct Binding {
    action: Action,
    key: (KeyModifiers, KeyCode),
    /// As it was written, such as `ctrl-o`.
    name: String,
}

/// Of two bindings for one key, the first counts.
pub struct Keys(Vec<Binding>);

impl Keys {
    /// The usual keys. An action that is in `cli_keys`, as `ACTION=KEY`, has only the keys that are given there.
    pub fn chosen(settings: &Settings) -> Result<Self> {
        let mut chosen = Vec::new();
        for entry in settings.get::<Vec<String>>("CLI_KEYS")?.unwrap_or_default() {
            let (name, key) = entry.split_once('=').unwrap_or((&entry, ""));
            let name = name.trim().to_lowercase().replace('-', "_");
            let Some((action, ..)) = ACTIONS.iter().find(|(_, known, ..)| *known == name) else {
                let known = ACTIONS.map(|(_, name, ..)| name).join(", ");
                return Err(Error::invalid(format_args!(
                    "cli_keys: `{entry}` must be ACTION=KEY, with one of {known}"
                )));
            };
            let problem =
                || Error::invalid(format_args!("cli_keys: `{entry}` needs a key such as ctrl-o, alt-up or f2"));
            chosen.push(Binding::read(*action, key).ok_or_else(problem)?);
        }
        let mut usual = Self::default().0;
        // Ctrl-M is Enter.
        let letter = settings.text("CLI_NEWLINE_KEY").and_then(|key| key.trim().to_lowercase().chars().next());
        if let Some(letter) = letter.filter(|letter| !matches!(letter, 'j' | 'm')) {
            usual.splice(0..0, Binding::read(Action::Newline, &format!("ctrl-{letter}")));
        }
        usual.retain(|usual| chosen.iter().all(|chosen| chosen.action != usual.action && chosen.key != usual.key));
        chosen.append(&mut usual);
        if chosen.iter().all(|binding| binding.action != Action::Send) {
            return Err(Error::invalid("cli_keys: no key is left to send a message; add one, such as send=alt-enter"));
        }
        Ok(Self(chosen))
    }

    pub fn action(&self, key: KeyEvent) -> Option<Action> {
        let pressed = match key.code {
            KeyCode::BackTab => (KeyModifiers::SHIFT, KeyCode::Tab),
            code => (key.modifiers, code),
        };
        self.0.iter().find(|binding| binding.key == pressed).map(|binding| binding.action)
    }

    /// The first key of `action`, such as `Alt-Up`.
    pub fn name(&self, action: Action) -> String {
        let name = self.0.iter().find(|binding| binding.action == action).map_or("no key", |binding| &binding.name);
        let capitalised = name
            .split('-')
            .map(|word| word[..word.ceil_char_boundary(1)].to_uppercase() + &word[word.ceil_char_boundary(1)..]);
        capitalised.collect::<Vec<_>>().join("-")
    }

    /// Each action's key, and what it does.
    pub fn help(&self) -> impl Iterator<Item = (String, &'static str)> {
        ACTIONS.into_iter().map(|(action, _, _, about)| (self.name(action), about))
    }
}

impl Default for Keys {
    fn default() -> Self {
        let of_action = |(action, _, keys, _): (Action, _, &'static [&str], _)| {
            keys.iter().filter_map(move |key| Binding::read(action, key))
        };
        Self(ACTIONS.into_iter().flat_map(of_action).collect())
    }
}

impl Binding {
    /// None for what is no key, for one that types text, and for Ctrl-C, which must always be a way out.
    fn read(action: Action, written: &str) -> Option<Self> {
        let name = written.trim().to_lowercase().replace('+', "-");
        let mut words: Vec<_> = name.split('-').collect();
        let code = match words.pop()? {
            "enter" | "return" => KeyCode::Enter,
            "esc" | "escape" => KeyCode::Esc,
            "tab" => KeyCode::Tab,
            "space" => KeyCode::Char(' '),
            "up" => KeyCode::Up,
            "down" => KeyCode::Down,
            "left" => KeyCode::Left,
            "right" => KeyCode::Right,
            "pageup" => KeyCode::PageUp,
            "pagedown" => KeyCode::PageDown,
            word if word.chars().count() == 1 => KeyCode::Char(word.chars().next()?),
            word => KeyCode::F(word.strip_prefix('f')?.parse().ok()?),
        };
        let mut modifiers = KeyModifiers::NONE;
        for word in words {
            modifiers |= match word {
                "ctrl" | "control" => KeyModifiers::CONTROL,
                "alt" | "option" | "meta" => KeyModifiers::ALT,
                "shift" => KeyModifiers::SHIFT,
                _ => return None,
            };
        }
        let types_text = matches!(code, KeyCode::Char(_)) && (modifiers - KeyModifiers::SHIFT).is_empty();
        let key = (modifiers, code);
        (!types_text && key != (KeyModifiers::CONTROL, KeyCode::Char('c'))).then_some(Self { action, key, name })
    }
}
