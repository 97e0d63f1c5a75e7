//! Which middleware a session has, and in what order.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::{App, Opener, UserChannel};
use brant_loader::Plugin;
use brant_sdk::Result;
use brant_sdk::manifest::MiddlewareInfo;
use brant_sdk::middleware::{OnStart, Placement, Point};
use brant_store::entry::Change;
use serde_json::Value;

use crate::member::Member;

/// The most bytes that one middleware may add to a message or a result.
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
    /// What the members said at the start, until it has gone to the model.
    pub(crate) start_notes: Mutex<Vec<(String, Change)>>,
    /// How many questions apart from the conversation are passing through.
    pub(crate) asides: AtomicUsize,
}

impl Chain {
    pub fn new(app: &Arc<App>, user: &Arc<UserChannel>, opener: Arc<dyn Opener>) -> Self {
        Self {
            app: app.clone(),
            user: user.clone(),
            opener,
            members: Mutex::default(),
            start_notes: Mutex::default(),
            asides: AtomicUsize::new(0),
        }
    }

    /// Takes up `offers` in place of the present members. Those of an unchanged build stay open, and keep what they know.
    /// It gives the id and version of each other one.
    pub fn set(&self, mut offers: Vec<Offer>, placement: &Placement, cancel: &Cancel) -> Result<Vec<String>> {
        offers.sort_by(|a, b| (a.info.order, &a.info.id).cmp(&(b.info.order, &b.info.id)));
        let old = self.members();
        let mut members = Vec::new();
        let mut new = Vec::new();
        for Offer { plugin, info } in offers {
            if let Some(same) = old.iter().find(|old| old.info == info && old.plugin.is_same_build(&plugin)) {
                members.push(same.clone());
                continue;
            }
            let member = Arc::new(Member::new(plugin, info, placement.clone(), self.opener.clone(), self.user.clone()));
            // One that takes part in turns shows at once whether it can start. The others wait until they are wanted.
            let takes_part = member.info.points.iter().any(|point| point.shows_conversation() && member.is_at(*point));
            if takes_part && member.unless_failed(member.instance(cancel), cancel)?.is_none() {
                continue;
            }
            new.push(member.clone());
            members.push(member);
        }
        let mut changed: Vec<_> =
            new.iter().map(|new| format!("{} {}", new.info.id, new.plugin.manifest.version)).collect();
        let removed = old.iter().filter(|old| members.iter().all(|member| member.info.id != old.info.id));
        changed.extend(removed.map(|old| format!("{} (removed)", old.info.id)));
        *lock(&self.members) = members;

        for member in new.iter().filter(|member| member.is_at(Point::Start)) {
            if let Some(note) = self.note(&member.ask(&OnStart {}, cancel)?.text) {
                let change = member.change(Point::Start, Value::Null, note.as_str().into());
                lock(&self.start_notes).push((note, change));
            }
        }
        Ok(changed)
    }

    pub fn close(&self) {
        let members = std::mem::take(&mut *lock(&self.members));
        for member in members {
            member.close();
        }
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
            _ => Some(format!("{}\n[the rest is cut]", &text[..text.floor_char_boundary(MAX_NOTE)])),
        }
    }
}
