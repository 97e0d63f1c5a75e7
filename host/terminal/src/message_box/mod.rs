//! The message box, which stays below the output: what it holds, and what a key does to it.
//!
//! It calls nothing that could wait or show an event, as it lies behind the screen's lock. Whatever would is handed
//! back as a [`Request`].

mod draft;
mod entered;
mod keys;
mod recall;
mod render;
mod status;

use std::collections::VecDeque;

use brant_store::entry::Waiting;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub use self::draft::Draft;
pub use self::entered::{Entered, as_prose, is_command};
pub use self::keys::{Action, Keys};
use self::recall::Recall;
pub use self::status::StatusLine;
use crate::editor::Menu;

#[derive(Default)]
pub struct MessageBox {
    pub draft: Draft,
    pub keys: Keys,
    recall: Recall,
    pub phase: Phase,
    /// The lines that were entered, and wait for the work in hand to end.
    pub held: VecDeque<Entered>,
    /// The messages that wait in the agent's inbox.
    pub queued: Vec<(Waiting, String)>,
    pub menu: Option<Menu>,
    selected: usize,
    /// The text has been typed in since the menu was made.
    pub wants_menu: bool,
    /// Help with the command that is being typed.
    pub help: String,
    /// Shown in place of the status until the next key.
    pub notice: String,
    pub status: StatusLine,
    /// One Ctrl-C too many, meant for a turn that has just ended, should not end the session.
    was_warned: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    /// The conversation waits for a line.
    Idle,
    /// It is busy with something that cannot be steered.
    #[default]
    Command,
    Turn,
}

/// What a key asks of the conversation.
pub enum Request {
    Submit(Entered, Waiting),
    Stop,
    /// Ctrl-C during work.
    Interrupt,
    Leave,
    Suspend,
    ClearScreen,
    TakeBack,
    CycleMode,
    Complete,
    Unfold,
    Editor,
    PastePicture,
    Detach,
}

impl MessageBox {
    pub fn new(keys: Keys, history: Vec<String>) -> Self {
        Self { keys, recall: Recall::new(history), ..Self::default() }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        self.notice.clear();
        let was_warned = std::mem::take(&mut self.was_warned);
        let action = self.keys.action(key);
        if self.press_in_search(key, action) || self.press_in_menu(key, action) {
            return None;
        }
        self.menu = None;
        if let Some(action) = action {
            return self.act(action);
        }
        let with_ctrl = key.modifiers == KeyModifiers::CONTROL;
        match (with_ctrl, key.code) {
            (true, KeyCode::Char('c')) => return self.interrupt(was_warned),
            (true, KeyCode::Char('d')) if self.draft.is_empty() => {
                return (self.phase == Phase::Idle).then_some(Request::Leave);
            }
            (true, KeyCode::Char('z')) => return Some(Request::Suspend),
            (true, KeyCode::Char('l')) => return Some(Request::ClearScreen),
            (_, KeyCode::Up) if self.draft.is_empty() && self.has_waiting() => return Some(Request::TakeBack),
            (_, KeyCode::Up) | (true, KeyCode::Char('p')) => self.up(),
            (_, KeyCode::Down) | (true, KeyCode::Char('n')) => self.down(),
            _ => {
                self.draft.edit(key);
                self.wants_menu = true;
            }
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        self.recall.search = None;
        self.menu = None;
        self.draft.paste(text);
    }

    pub fn show_menu(&mut self, menu: Option<Menu>) {
        let earlier = std::mem::replace(&mut self.menu, menu.filter(|menu| !menu.items.is_empty()));
        // A slow list that arrives for the same word must not move the user's choice.
        let same_word = earlier.zip(self.menu.as_ref()).filter(|(earlier, menu)| earlier.span == menu.span);
        let place = same_word.filter(|_| self.selected > 0).and_then(|(earlier, menu)| {
            menu.items.iter().position(|item| item.value == earlier.items[self.selected].value)
        });
        self.selected = place.unwrap_or_default();
    }

    /// Puts lines that were not sent before whatever has been typed since.
    pub fn restore(&mut self, texts: impl IntoIterator<Item = String>) {
        let mut texts: Vec<_> = texts.into_iter().collect();
        if texts.is_empty() {
            return;
        }
        texts.push(self.draft.folded().into());
        let (whole, commands) = entered::join(texts);
        for command in &commands {
            self.recall.add(command);
            self.notice = format!("Not run, and Up recalls it: {command}");
        }
        self.menu = None;
        self.draft.set(&whole);
    }

    /// What would be lost if the process ended now. The inbox stores its own, and the history has the commands.
    pub fn unsent(&self) -> String {
        let held = self.held.iter().map(|line| line.text.clone());
        entered::join(held.chain([self.entered().text]).collect()).0.trim_end().into()
    }

    fn entered(&self) -> Entered {
        Entered::new(self.draft.text(), self.draft.folded())
    }

    pub fn has_content(&self) -> bool {
        !self.draft.is_empty() || self.has_waiting()
    }

    pub fn has_waiting(&self) -> bool {
        !self.held.is_empty() || !self.queued.is_empty()
    }

    fn act(&mut self, action: Action) -> Option<Request> {
        let is_idle = self.phase == Phase::Idle;
        match action {
            Action::Send => return self.submit(Waiting::Steering),
            Action::FollowUp if !is_idle => return self.submit(Waiting::FollowUp),
            // With no turn to follow, the key does what it does in a shell.
            Action::FollowUp | Action::Newline => self.draft.insert('\n'),
            Action::Search => self.recall.search = Some(String::new()),
            Action::Stop => return (!is_idle).then_some(Request::Stop),
            Action::Editor => return is_idle.then_some(Request::Editor),
            Action::TakeBack => return Some(Request::TakeBack),
            Action::CycleMode => return Some(Request::CycleMode),
            Action::Complete => return Some(Request::Complete),
            Action::Unfold => return Some(Request::Unfold),
            Action::PastePicture => return Some(Request::PastePicture),
            Action::Detach => return Some(Request::Detach),
        }
        None
    }

    fn submit(&mut self, waits_as: Waiting) -> Option<Request> {
        let line = self.take_draft();
        (!line.text.trim().is_empty()).then_some(Request::Submit(line, waits_as))
    }

    /// Leaves the box empty. Up brings the text back.
    fn take_draft(&mut self) -> Entered {
        let line = self.entered();
        self.draft.set("");
        self.recall.add(&line.text);
        self.help.clear();
        line
    }

    fn interrupt(&mut self, was_warned: bool) -> Option<Request> {
        if self.phase != Phase::Idle {
            return Some(Request::Interrupt);
        }
        if !self.draft.is_empty() {
            self.take_draft();
        } else if was_warned {
            return Some(Request::Leave);
        } else {
            self.was_warned = true;
            self.notice = "Ctrl-C again to leave".into();
        }
        None
    }

    fn up(&mut self) {
        if !self.draft.up()
            && let Some(entry) = self.recall.older(self.draft.text())
        {
            self.draft.set(entry);
        }
    }

    fn down(&mut self) {
        if !self.draft.down()
            && let Some(entry) = self.recall.newer()
        {
            self.draft.set(&entry);
        }
    }

    /// Says whether the search has used the key. Any key that is not its own ends it, and keeps what was found.
    fn press_in_search(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let Some(wanted) = &mut self.recall.search else { return false };
        let found = match key.code {
            _ if action == Some(Action::Search) => self.recall.older(self.draft.text()).map(String::from),
            KeyCode::Char(character) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
                wanted.push(character);
                self.recall.newest(self.draft.text()).map(String::from)
            }
            KeyCode::Backspace => {
                wanted.pop();
                self.recall.newest(self.draft.text()).map(String::from)
            }
            KeyCode::Esc | KeyCode::Char('c' | 'g') => self.recall.give_up(),
            code => {
                self.recall.search = None;
                return code == KeyCode::Enter;
            }
        };
        if let Some(found) = found {
            self.draft.set(&found);
        }
        true
    }

    /// Says whether the menu has used the key.
    fn press_in_menu(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let Some(menu) = &self.menu else { return false };
        let count = menu.items.len();
        let chosen = &menu.items[self.selected].value;
        let is_typed_in_full = self.draft.folded()[menu.span.clone()] == *chosen.trim_end();
        match (key.code, action) {
            (KeyCode::Up, None) | (KeyCode::BackTab, _) => self.selected = (self.selected + count - 1) % count,
            (KeyCode::Down, None) => self.selected = (self.selected + 1) % count,
            (KeyCode::Esc, _) => self.menu = None,
            (_, Some(Action::Send)) if is_typed_in_full => return false,
            (_, Some(Action::Send | Action::Complete)) => {
                self.draft.replace(menu.span.clone(), chosen);
                self.menu = None;
                self.wants_menu = true;
            }
            _ => return false,
        }
        true
    }
}
