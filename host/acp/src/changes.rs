//! Telling clients what has changed, whoever changed it, so that none goes on showing what was.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_context::App;
use brant_loader::stamps::{self, Stamp};
use serde::Serialize;
use serde_json::json;

use crate::Client;
use crate::client::notification;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// Which chats there are, their names, and whether they work or wait.
    Chats,
    Drafts,
    /// The config, secrets, provider files and trusted projects.
    Settings,
    Rules,
    Plugins,
    Schedules,
}

const TOPICS: [Topic; 6] =
    [Topic::Chats, Topic::Drafts, Topic::Settings, Topic::Rules, Topic::Plugins, Topic::Schedules];

pub struct Changes {
    app: Arc<App>,
    listeners: Mutex<Vec<Arc<Client>>>,
    /// In the order of [`TOPICS`], as they were when each was last announced.
    stamps: Mutex<[Vec<Stamp>; TOPICS.len()]>,
}

impl Changes {
    pub fn new(app: &Arc<App>) -> Arc<Self> {
        Arc::new(Self { app: app.clone(), listeners: Mutex::default(), stamps: Mutex::default() })
    }

    pub fn listen(&self, client: &Arc<Client>) {
        if !self.has_listeners() {
            *lock(&self.stamps) = TOPICS.map(|topic| self.stamps_of(topic));
        }
        lock(&self.listeners).push(client.clone());
    }

    /// For a change that this process has made.
    pub fn announce(&self, topic: Topic) {
        if self.has_listeners() {
            lock(&self.stamps)[topic as usize] = self.stamps_of(topic);
            self.send(topic);
        }
    }

    /// Finds the changes of other processes, and of the user's editor.
    pub fn look(&self) {
        if !self.has_listeners() {
            return;
        }
        for topic in TOPICS {
            let mut stamps = lock(&self.stamps);
            let now = self.stamps_of(topic);
            if stamps[topic as usize] != now {
                stamps[topic as usize] = now;
                self.send(topic);
            }
        }
    }

    fn has_listeners(&self) -> bool {
        let mut listeners = lock(&self.listeners);
        listeners.retain(|client| !client.is_gone());
        !listeners.is_empty()
    }

    /// Notification `_agent/changed`: Something of a `topic` has changed: `chats`, `drafts`, `settings`, `rules`,
    /// `plugins` or `schedules`. It comes at once for this server's changes, and within a second for another process's,
    /// unless that is in the keyring alone. It has no session.
    fn send(&self, topic: Topic) {
        let message = notification("_agent/changed", json!({"topic": topic}));
        for client in lock(&self.listeners).iter() {
            client.send("", message.clone());
        }
    }

    fn stamps_of(&self, topic: Topic) -> Vec<Stamp> {
        let own = &self.app.paths.own;
        let in_config = |names: &[&str]| names.iter().map(|name| own.config.join(name)).collect();
        let places: Vec<PathBuf> = match topic {
            Topic::Chats => beside_database(&own.data.join("sessions")),
            // There may be many, and each is stored by a rename, which changes the folder itself.
            Topic::Drafts => return Vec::from_iter(stamps::stamp(brant_store::drafts::folder(&self.app.paths))),
            Topic::Settings => in_config(&["config.yaml", "secrets.yaml", "custom_providers", "trusted_projects.yaml"]),
            Topic::Rules => in_config(&["permission.yaml", "project_permissions.yaml"]),
            Topic::Plugins => crate::plugins::places(&self.app),
            Topic::Schedules => beside_database(&own.data.join("schedules")),
        };
        stamps::of(&places)
    }
}

/// The files of a database's folder, but for the one that SQLite writes to when the database is merely read.
fn beside_database(folder: &Path) -> Vec<PathBuf> {
    let mut files = stamps::entries(folder).unwrap_or_default();
    files.retain(|path| path.extension().is_none_or(|ending| ending != "db-shm"));
    files
}
