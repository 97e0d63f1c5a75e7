//! Reading keys for the message box, and doing what they ask.
//!
//! At the prompt the conversation's own thread waits for them, and uses no time meanwhile. During work another thread
//! does, and gives way to a question or an editor.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use brant_agent::{Agent, Inbox, Scope};
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{Mode, Settings};
use brant_context::{App, Frontend};
use brant_sdk::chat::Message;
use brant_sdk::{Context, Error, Result};
use brant_store::entry::Waiting;
use crossterm::event::{self, Event};
use tempfile::TempPath;

use crate::attention::Attention;
use crate::editor::history::History;
use crate::editor::{self, SavedDraft, Vocabulary};
use crate::message_box::{Entered, Keys, MessageBox, Phase, Request, StatusLine, as_prose, is_command};
use crate::{Terminal, programs, screen, signals, tty};

/// How soon a reader that is waiting for keys notices anything else. Crossterm sleeps for whole milliseconds and spins
/// for the rest, so that rest is kept short.
pub const POLL: Duration = Duration::from_micros(15_050);
/// With no time at all, it would not look for keys that are waiting.
const GLANCE: Duration = Duration::from_micros(50);
/// The box is drawn after so many keys, even if more are waiting.
const KEYS_IN_A_FRAME: usize = 256;

/// Who may read keys, and what the box is connected to.
#[derive(Default)]
pub struct Keyboard {
    reading: Mutex<()>,
    /// How many want to read in place of the box.
    claims: AtomicUsize,
    link: Mutex<Option<Link>>,
    /// None where nothing is stored.
    files: Mutex<Option<Files>>,
    /// The pictures that were pasted, which last as long as the conversation.
    pictures: Mutex<Vec<TempPath>>,
}

/// The session that the box writes to.
#[derive(Clone)]
struct Link {
    scope: Weak<Scope>,
    inbox: Inbox,
    vocabulary: Arc<Vocabulary>,
}

struct Files {
    /// Knows the secrets, which go into neither file.
    app: Arc<App>,
    history: History,
    draft: SavedDraft,
}

#[derive(PartialEq)]
enum Flow {
    GoOn,
    Leave,
}

/// Cancels when it is dropped, so that a panic in the work ends the reading too.
struct Finished(Cancel);

impl Drop for Finished {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Keyboard {
    /// Keeps the keys from the box until the guard is dropped.
    pub fn claim(&self) -> MutexGuard<'_, ()> {
        self.claims.fetch_add(1, Ordering::SeqCst);
        let guard = lock(&self.reading);
        self.claims.fetch_sub(1, Ordering::SeqCst);
        guard
    }
}

impl Terminal {
    /// Shows the message box from now on, for a session that is to work in `folder`. With `is_stored`, what is typed is
    /// kept on disk.
    pub(crate) fn open_box(&self, app: &Arc<App>, folder: &Path, is_stored: bool) -> Result<()> {
        let settings = Settings::load(app, folder)?;
        self.configure(&settings);
        let keys = Keys::chosen(&settings)?;
        let history = is_stored.then(|| History::open(app)).transpose().unwrap_or_else(|error| {
            self.view().warn(&format!("what you type will not be remembered: {error}"));
            None
        });
        let mut files = history.map(|history| Files { app: app.clone(), history, draft: SavedDraft::new(app, folder) });
        let mut message_box = MessageBox::new(keys, files.iter().flat_map(|files| files.history.entries()).collect());
        if let Some(text) = files.as_mut().and_then(|files| files.draft.recover()) {
            message_box.draft.set(&text);
            message_box.notice = "This was typed here before, and never sent".into();
        }
        *lock(&self.keyboard.files) = files;
        tty::take_over()?;
        let title = format!("{} · {}", app.brand.display_name, folder.file_name().unwrap_or_default().display());
        let mut view = self.view();
        view.attention = Some(Attention::new(&settings, &title));
        view.message_box = Some(message_box);
        view.redraw();
        Ok(())
    }

    pub(crate) fn close_box(&self) {
        self.save_draft();
        // The inbox leads back to this terminal.
        lock(&self.keyboard.link).take();
        let mut view = self.view();
        if view.message_box.take().is_some() {
            view.attention = None;
            view.redraw();
            tty::give_back();
        }
    }

    /// Has the box write to `agent`, and show its state.
    pub(crate) fn connect(self: &Arc<Self>, agent: &Agent) {
        let scope = agent.scope();
        if !self.knows_secrets() {
            let entered_early = self.with_box(|message_box| message_box.held.clone()).unwrap_or_default();
            entered_early.iter().for_each(|line| self.add_to_history(&line.text));
        }
        let terminal = Arc::downgrade(self);
        let vocabulary = Vocabulary::of(scope, move || terminal.upgrade().iter().for_each(|it| it.update_menu(true)));
        *lock(&self.keyboard.link) = Some(Link { scope: Arc::downgrade(scope), inbox: agent.inbox(), vocabulary });
        let status = StatusLine::of(scope, agent.meter_so_far().unwrap_or_default());
        self.with_box(|message_box| message_box.status = status);
        self.follow_session();
        self.show_typing();
    }

    /// The next line that is entered; none if the user leaves.
    pub(crate) fn next_line(&self) -> Result<Option<Entered>> {
        let mut is_drawn = false;
        loop {
            let line = self.with_box(|message_box| {
                let line = message_box.held.pop_front();
                message_box.phase = if line.is_some() { Phase::Command } else { Phase::Idle };
                line
            });
            if let Some(line) = line.flatten() {
                self.save_draft();
                return Ok(Some(line));
            }
            if !std::mem::replace(&mut is_drawn, true) {
                let mut view = self.view();
                view.attention.iter_mut().for_each(Attention::end_work);
                view.redraw();
            }
            let first = event::read().context("cannot read from the terminal")?;
            if self.take_events(first, None, None) == Flow::Leave {
                return Ok(None);
            }
        }
    }

    /// Does `work`, while the box takes keys. Those that stop it use `cancel`.
    pub(crate) fn while_typing<T>(&self, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
        if self.view().message_box.is_none() {
            return work();
        }
        let finished = Cancel::new();
        std::thread::scope(|threads| {
            threads.spawn(|| self.read_until(&finished, cancel));
            let _finished = Finished(finished.clone());
            work()
        })
    }

    /// From now on Enter steers.
    pub(crate) fn begin_turn(&self) {
        self.with_box(|message_box| message_box.phase = Phase::Turn);
        self.view().attention.iter_mut().for_each(Attention::begin_work);
    }

    /// Moves all that waits back into the box.
    pub(crate) fn take_back(&self) {
        let messages = self.link().map(|link| link.inbox.take_back()).transpose().unwrap_or_else(|error| {
            self.view().fail(&error);
            None
        });
        let texts =
            messages.into_iter().flatten().map(|message| as_prose(brant_store::attachment::words_or_names(&message)));
        self.with_box(|message_box| {
            let held = std::mem::take(&mut message_box.held);
            message_box.restore(texts.chain(held.into_iter().map(|line| line.text)));
        });
        self.follow_session();
        self.save_draft();
    }

    /// Gives the terminal to a program of the user's while `work` runs.
    pub(crate) fn lend<T>(&self, work: impl FnOnce() -> T) -> T {
        let _keys = self.keyboard.claim();
        self.without_box(work)
    }

    /// Shows the queue, the mode and the model as they are now.
    pub(crate) fn follow_session(&self) {
        let Some(link) = self.link() else { return };
        let Some(scope) = link.scope.upgrade() else { return };
        // Read under the screen's lock, so that an older state is never drawn over a newer one.
        self.with_box(|message_box| {
            message_box.queued =
                link.inbox.waiting(|waits_as, message| (waits_as, brant_store::attachment::words_or_names(message)));
            message_box.status.follow(&scope);
        });
    }

    /// An event that a question has no use for.
    pub(crate) fn pass_to_box(&self, event: Event, cancel: &Cancel) {
        if let Some(request) = self.take_event(event) {
            self.serve(request, Some(cancel));
        }
        self.show_typing();
    }

    fn read_until(&self, finished: &Cancel, cancel: &Cancel) {
        while !finished.is_cancelled() {
            if self.keyboard.claims.load(Ordering::SeqCst) > 0 {
                std::thread::sleep(Duration::from_millis(1));
                continue;
            }
            let reading = lock(&self.keyboard.reading);
            match event::poll(POLL).and_then(|is_ready| is_ready.then(event::read).transpose()) {
                Ok(Some(first)) => drop(self.take_events(first, Some(reading), Some(cancel))),
                Ok(None) => {}
                // The prompt will meet the same error, and report it.
                Err(_) => return,
            }
        }
    }

    /// Takes `first` and the events that are already waiting, up to one that asks for something, and draws once.
    fn take_events(&self, first: Event, reading: Option<MutexGuard<'_, ()>>, cancel: Option<&Cancel>) -> Flow {
        let waiting = std::iter::from_fn(|| event::poll(GLANCE).ok()?.then(event::read)?.ok());
        let request = [first].into_iter().chain(waiting).take(KEYS_IN_A_FRAME).find_map(|event| self.take_event(event));
        drop(reading);
        let is_entered = cancel.is_none() && matches!(request, Some(Request::Submit(..)));
        let flow = request.map_or(Flow::GoOn, |request| self.serve(request, cancel));
        // A line from the prompt goes straight to the scrollback, and must not flash up in the queue.
        if !is_entered {
            self.show_typing();
        }
        flow
    }

    fn take_event(&self, event: Event) -> Option<Request> {
        let mut view = self.view();
        match event {
            Event::Key(key) if !key.is_release() => return view.message_box.as_mut()?.press(key),
            Event::Paste(text) => view.message_box.as_mut()?.paste(&text),
            Event::FocusGained => view.attention.as_mut()?.has_focus = Some(true),
            Event::FocusLost => view.attention.as_mut()?.has_focus = Some(false),
            _ => {}
        }
        None
    }

    fn show_typing(&self) {
        self.update_menu(false);
        if self.knows_secrets() {
            self.save_draft();
        }
    }

    /// Makes the menu for what has been typed, and draws. With `has_news`, there is more to offer than there was.
    fn update_menu(&self, has_news: bool) {
        // Until there is a session there is nothing to offer, and the wish for a menu stays.
        let Some(link) = self.link() else { return self.view().redraw() };
        let typed = self.with_box(|message_box| {
            let has_changed = std::mem::take(&mut message_box.wants_menu);
            (has_changed || has_news).then(|| before_cursor(message_box))
        });
        if let Some(typed) = typed.flatten() {
            let menu = link.vocabulary.suggest(&typed);
            self.with_box(|message_box| {
                if before_cursor(message_box) == typed {
                    message_box.help = link.vocabulary.help(message_box.draft.folded());
                    message_box.show_menu(menu);
                }
            });
        }
        self.view().redraw();
    }

    fn serve(&self, request: Request, cancel: Option<&Cancel>) -> Flow {
        let scope = self.scope();
        let mut outcome = Ok(());
        match (request, scope) {
            (Request::Leave, _) => return Flow::Leave,
            (Request::Submit(line, waits_as), _) => outcome = self.submit(line, waits_as),
            (Request::Interrupt, _) => signals::interrupt(),
            (Request::Suspend, _) => self.without_box(brant_system::signals::suspend),
            (Request::ClearScreen, _) => self.without_box(screen::clear),
            (Request::TakeBack, _) => self.take_back(),
            (Request::Unfold, _) => self.view().unfold(),
            (Request::Detach, _) => outcome = self.detach(),
            (_, None) => outcome = Err(Error::other("The session has not started yet")),
            (Request::Stop, Some(_)) => cancel.into_iter().for_each(Cancel::cancel),
            (Request::Complete, Some(_)) => self.complete(),
            (Request::CycleMode, Some(scope)) => outcome = self.cycle_mode(&scope),
            (Request::Editor, Some(scope)) => outcome = self.edit_draft(&scope),
            (Request::PastePicture, Some(scope)) => outcome = self.paste_picture(&scope),
        }
        if let Err(error) = outcome {
            self.with_box(|message_box| message_box.notice = error.message);
        }
        self.follow_session();
        Flow::GoOn
    }

    fn submit(&self, line: Entered, waits_as: Waiting) -> Result<()> {
        if self.knows_secrets() {
            self.add_to_history(&line.text);
        }
        // A message must not overtake a command that waits, such as `/clear`.
        let can_steer = self.with_box(|message_box| message_box.phase == Phase::Turn && message_box.held.is_empty());
        let steers = can_steer == Some(true) && !is_command(&line.text);
        let Some((link, scope)) = self.link().zip(self.scope()).filter(|_| steers) else {
            self.with_box(|message_box| message_box.held.push_back(line));
            return Ok(());
        };
        let message = brant_slash::with_attachments(&scope, line.text.trim(), &line.visible);
        let queued = match waits_as {
            Waiting::Steering => link.inbox.steer(message),
            Waiting::FollowUp => link.inbox.follow_up(message),
        };
        if queued.is_err() {
            self.with_box(|message_box| message_box.restore([line.text]));
        }
        queued
    }

    /// A session learns of secrets as it starts, so until then nothing that is typed goes to disk.
    fn knows_secrets(&self) -> bool {
        self.link().is_some()
    }

    fn add_to_history(&self, text: &str) {
        if let Some(files) = &mut *lock(&self.keyboard.files)
            && files.app.secrets.redact_output(text) == text
        {
            files.history.add(text);
        }
    }

    /// Sends the model a message with its next request.
    pub(crate) fn steer(&self, text: &str) -> Result<()> {
        self.link().ok_or_else(|| Error::unsupported("steering"))?.inbox.steer(Message::user(text))
    }

    pub(crate) fn can_steer(&self) -> bool {
        self.link().is_some()
    }

    fn cycle_mode(&self, scope: &Scope) -> Result<()> {
        let mut view = self.view();
        let cycle = view.mode_cycle.get_or_insert_with(|| modes_from(scope.mode())).clone();
        drop(view);
        let next = cycle.iter().position(|mode| *mode == scope.mode()).map_or(0, |at| at + 1);
        // Policy may refuse some.
        let mut others = cycle.iter().cycle().skip(next).take(cycle.len()).filter(|mode| **mode != scope.mode());
        if others.any(|mode| scope.set_mode(*mode).is_ok()) {
            Ok(())
        } else {
            Err(Error::denied("no other mode is allowed"))
        }
    }

    fn complete(&self) {
        let Some(link) = self.link() else { return };
        let Some(typed) = self.with_box(|message_box| before_cursor(message_box)) else { return };
        let mut menu = link.vocabulary.complete(&typed);
        self.with_box(|message_box| {
            let common = menu.common_start().to_owned();
            let is_only = menu.items.len() == 1;
            if is_only || (common.len() > menu.span.len() && common.starts_with(&typed[menu.span.clone()])) {
                message_box.draft.replace(menu.span.clone(), &common);
                menu.span.end = menu.span.start + common.len();
            }
            message_box.wants_menu = is_only;
            message_box.show_menu(Some(menu).filter(|_| !is_only));
        });
    }

    fn edit_draft(&self, scope: &Scope) -> Result<()> {
        let text = self.with_box(|message_box| message_box.draft.text()).unwrap_or_default();
        let edited = self.lend(|| editor::edit(&scope.settings, &text, ".md"))?;
        self.with_box(|message_box| message_box.draft.set(edited.trim_end()));
        Ok(())
    }

    fn paste_picture(&self, scope: &Scope) -> Result<()> {
        let missing = || Error::not_found("No picture is on the clipboard, or wl-paste, xclip or pngpaste is missing");
        let picture = programs::clipboard_picture(scope).ok_or_else(missing)?;
        let mut file = tempfile::Builder::new().prefix("pasted-").suffix(".png").tempfile()?;
        file.write_all(&picture)?;
        self.with_box(|message_box| {
            let gap = if before_cursor(message_box).ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
            message_box.paste(&format!("{gap}@\"{}\" ", file.path().display()));
        });
        lock(&self.keyboard.pictures).push(file.into_temp_path());
        Ok(())
    }

    fn save_draft(&self) {
        let Some(text) = self.with_box(|message_box| message_box.unsent()) else { return };
        if let Some(Files { app, draft, .. }) = &mut *lock(&self.keyboard.files)
            && !draft.is_current(&text)
        {
            // A copy that cannot be written must not stop the typing.
            let _ = draft.save(&app.secrets.redact_output(&text));
        }
    }

    /// Takes the box off the screen and gives the terminal its usual modes while `work` runs.
    fn without_box<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.view().message_box.is_none() {
            return work();
        }
        self.view().hide_live_area(true);
        tty::give_back();
        let result = work();
        // If this fails, so does the next read.
        let _ = tty::take_over();
        self.view().hide_live_area(false);
        result
    }

    /// The session that the box writes to.
    pub(crate) fn scope(&self) -> Option<Arc<Scope>> {
        self.link()?.scope.upgrade()
    }

    fn link(&self) -> Option<Link> {
        lock(&self.keyboard.link).clone()
    }

    pub(crate) fn with_box<T>(&self, change: impl FnOnce(&mut MessageBox) -> T) -> Option<T> {
        self.view().message_box.as_mut().map(change)
    }
}

fn before_cursor(message_box: &MessageBox) -> String {
    message_box.draft.folded()[..message_box.draft.cursor()].into()
}

/// The modes that the key goes through. `auto` is among them only if the session had it, so that no slip turns it on.
fn modes_from(first: Mode) -> Vec<Mode> {
    let mut modes = vec![Mode::Approve, Mode::AcceptEdits, Mode::Plan];
    if !modes.contains(&first) {
        modes.push(first);
    }
    modes
}
