//! Which middleware a session has, and in what order.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::{App, Opener, UserChannel};
use brant_loader::Plugin;
use brant_sdk::Result;
use brant_sdk::manifest::{MiddlewareInfo, Switches};
use brant_sdk::middleware::{OnStart, Outcome, Placement, Point};
use brant_sdk::text::floor_word_boundary;
use brant_store::entry::Change;
use serde_json::Value;

use crate::member::Member;

/// Limit: a note that one middleware adds to a message or a result, in bytes. Past it: cut.
const MAX_NOTE: usize = 32 << 10;

/// Middleware that is switched on, and the plugin that has it.
pub struct Offer {
    pub plugin: Arc<Plugin>,
    pub info: MiddlewareInfo,
}

/// The middleware of one session, from the one nearest to the user to the one nearest to the model.
pub struct Chain {
    pub(crate) app: Arc<App>,
    user: Arc<UserChannel>,
    opener: Arc<dyn Opener>,
    members: Mutex<Vec<Arc<Member>>>,
    is_set: AtomicBool,
    is_closed: AtomicBool,
    start_notes: Mutex<Vec<StartNote>>,
    /// How many questions apart from the conversation are passing through.
    pub(crate) asides: AtomicUsize,
    /// What the user last said, and how the model's calls have ended since.
    pub(crate) task: Mutex<String>,
    pub(crate) outcomes: Mutex<Vec<Outcome>>,
}

/// What a member said at the start.
struct StartNote {
    text: String,
    change: Change,
    /// Whether the model has yet to get it.
    is_due: bool,
}

impl Chain {
    pub fn new(app: &Arc<App>, user: &Arc<UserChannel>, opener: Arc<dyn Opener>) -> Self {
        Self {
            app: app.clone(),
            user: user.clone(),
            opener,
            members: Mutex::default(),
            is_set: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
            start_notes: Mutex::default(),
            asides: AtomicUsize::new(0),
            task: Mutex::default(),
            outcomes: Mutex::default(),
        }
    }

    /// Takes up `offers` in place of the present members, and gives the id and version of each that is new or gone.
    /// One of an unchanged build keeps what it knows, unless it has a switch: a file that it read may have changed.
    pub fn set(&self, mut offers: Vec<Offer>, placement: &Placement, cancel: &Cancel) -> Result<Vec<String>> {
        offers.sort_by(|a, b| (a.info.order, &a.info.id).cmp(&(b.info.order, &b.info.id)));
        let old = self.members();
        let mut members = Vec::new();
        let mut changed = Vec::new();
        for Offer { plugin, info } in offers {
            if let Some(same) = old.iter().find(|old| old.info == info && old.plugin.is_same_build(&plugin)) {
                if info.when != Switches::default() {
                    same.close();
                }
                members.push(same.clone());
                continue;
            }
            changed.push(format!("{} {}", info.id, plugin.manifest.version));
            members.push(Arc::new(Member::new(
                plugin,
                info,
                placement.clone(),
                self.opener.clone(),
                self.user.clone(),
            )));
        }
        let removed = old.iter().filter(|old| members.iter().all(|member| member.info.id != old.info.id));
        changed.extend(removed.map(|old| format!("{} (removed)", old.info.id)));

        // All are in place before the first opens, as that may ask a model.
        lock(&self.members).clone_from(&members);
        self.is_set.store(true, Ordering::Relaxed);
        for member in members {
            if member.opens_at_once() && member.unless_failed(member.instance(cancel), cancel)?.is_none() {
                lock(&self.members).retain(|other| !Arc::ptr_eq(other, &member));
                changed.retain(|line| line.split(' ').next() != Some(&member.info.id));
            }
        }
        Ok(changed)
    }

    pub fn is_set(&self) -> bool {
        self.is_set.load(Ordering::Relaxed)
    }

    /// The ids of those that take part in turns.
    pub fn taking_part(&self) -> Vec<String> {
        self.members().iter().filter(|member| member.takes_part()).map(|member| member.info.id.clone()).collect()
    }

    /// The model has begun a reply, which some members have waited for.
    pub fn begin_reply(&self) {
        for member in lock(&self.members).iter().filter(|member| member.waits_for_reply()) {
            member.activate();
        }
    }

    /// Tells the members that have not heard it yet that the session has started.
    pub fn start(&self, cancel: &Cancel) -> Result<()> {
        for member in self.toward_model(Point::Start) {
            if member.has_started.swap(true, Ordering::Relaxed) {
                continue;
            }
            if let Some(text) = self.note(&member.ask(&OnStart {}, cancel)?.text) {
                let change = member.change(Point::Start, Value::Null, text.as_str().into());
                lock(&self.start_notes).push(StartNote { text, change, is_due: true });
            }
        }
        Ok(())
    }

    /// All that the members said at the start.
    pub fn start_notes(&self) -> Vec<String> {
        lock(&self.start_notes).iter().map(|note| note.text.clone()).collect()
    }

    /// Has that go with the next message again, as the model has forgotten it.
    pub fn repeat_start_notes(&self) {
        for note in lock(&self.start_notes).iter_mut() {
            note.is_due = true;
        }
    }

    pub(crate) fn take_due_start_notes(&self) -> (Vec<String>, Vec<Change>) {
        let mut texts = Vec::new();
        let mut changes = Vec::new();
        for note in lock(&self.start_notes).iter_mut() {
            if std::mem::take(&mut note.is_due) {
                texts.push(note.text.clone());
                changes.push(note.change.clone());
            }
        }
        (texts, changes)
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        let members = std::mem::take(&mut *lock(&self.members));
        for member in members {
            member.close();
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub(crate) fn members(&self) -> Vec<Arc<Member>> {
        lock(&self.members).clone()
    }

    /// Those at `point`, in the order for what goes to the model.
    pub(crate) fn toward_model(&self, point: Point) -> Vec<Arc<Member>> {
        lock(&self.members).iter().filter(|member| member.is_at(point)).cloned().collect()
    }

    /// Those at `point`, in the order for what comes from the model.
    pub(crate) fn toward_user(&self, point: Point) -> Vec<Arc<Member>> {
        let mut members = self.toward_model(point);
        members.reverse();
        members
    }

    /// A member's text as the model may get it; none if it is blank.
    pub(crate) fn note(&self, text: &str) -> Option<String> {
        let text = self.app.secrets.redact_output(text.trim());
        match text.len() {
            0 => None,
            1..=MAX_NOTE => Some(text.into_owned()),
            _ => Some(format!("{}\n[the rest is cut]", &text[..floor_word_boundary(&text, MAX_NOTE)])),
        }
    }
}
