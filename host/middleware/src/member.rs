//! One middleware in one session.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::{Opener, UserChannel};
use brant_loader::{Instance, Plugin};
use brant_sdk::manifest::{MiddlewareInfo, Wait};
use brant_sdk::middleware::{INTERFACE, Placement, Point};
use brant_sdk::wire::Method;
use brant_sdk::{Error, Result};
use brant_store::entry::Change;
use serde_json::Value;

/// How long middleware may be silent. A wait for a model or the user does not count.
const TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Member {
    pub plugin: Arc<Plugin>,
    pub info: MiddlewareInfo,
    placement: Placement,
    opener: Arc<dyn Opener>,
    user: Arc<UserChannel>,
    /// Whether it takes part in turns. One that waits for something does not, until that happens.
    is_active: AtomicBool,
    /// Whether it has been told of the session's start.
    pub has_started: AtomicBool,
    instance: Mutex<Option<Arc<Instance>>>,
    /// The restarts of the instances before this one, and their own ends.
    earlier_restarts: AtomicU64,
}

impl Member {
    pub fn new(
        plugin: Arc<Plugin>,
        info: MiddlewareInfo,
        placement: Placement,
        opener: Arc<dyn Opener>,
        user: Arc<UserChannel>,
    ) -> Self {
        let is_active = AtomicBool::new(info.waits_for.is_none());
        Self {
            plugin,
            info,
            placement,
            opener,
            user,
            is_active,
            has_started: AtomicBool::new(false),
            instance: Mutex::default(),
            earlier_restarts: AtomicU64::new(0),
        }
    }

    pub fn is_at(&self, point: Point) -> bool {
        self.is_active.load(Ordering::Relaxed) && self.info.points.contains(&point)
    }

    /// Whether it is called in turns, and not only for a command or a status text.
    pub fn takes_part(&self) -> bool {
        let will_be_active = self.is_active.load(Ordering::Relaxed) || self.waits_for_reply();
        will_be_active && self.info.points.iter().any(|point| point.shows_conversation())
    }

    pub fn waits_for_reply(&self) -> bool {
        self.info.waits_for == Some(Wait::Reply)
    }

    /// One that takes part from the start, or is required, shows at once whether it can. The others wait until wanted.
    pub fn opens_at_once(&self) -> bool {
        self.takes_part() && (self.info.required || !self.waits_for_reply())
    }

    pub fn activate(&self) {
        self.is_active.store(true, Ordering::Relaxed);
    }

    /// The instance, opened on first use.
    pub fn instance(&self, cancel: &Cancel) -> Result<Arc<Instance>> {
        if let Some(instance) = &*lock(&self.instance) {
            return Ok(instance.clone());
        }
        // No lock is held meanwhile, as the plugin may call back.
        let config = serde_json::to_value(&self.placement)?;
        let mut opened = self.opener.open(&self.plugin, (INTERFACE, &self.info.id), config, &[], cancel)?;
        opened.has_short_calls = true;
        let opened = Arc::new(opened);
        Ok(lock(&self.instance).get_or_insert_with(|| opened.clone()).clone())
    }

    /// The next call opens another instance.
    pub fn close(&self) {
        let instance = lock(&self.instance).take();
        if let Some(instance) = instance {
            self.earlier_restarts.fetch_add(instance.deaths() + 1, Ordering::Relaxed);
        }
    }

    /// How often it has forgotten what it was told.
    pub fn restarts(&self) -> u64 {
        let deaths = lock(&self.instance).as_ref().map_or(0, |instance| instance.deaths());
        self.earlier_restarts.load(Ordering::Relaxed) + deaths
    }

    pub fn call<M: Method>(&self, params: &M, cancel: &Cancel) -> Result<M::Output> {
        self.instance(cancel)?.watch::<M>(params, TIMEOUT, cancel, &mut |_| {})
    }

    /// Calls it, and gives the result that changes nothing if it fails and is not required.
    pub fn ask<M: Method<Output: Default>>(&self, params: &M, cancel: &Cancel) -> Result<M::Output> {
        Ok(self.unless_failed(self.call(params, cancel), cancel)?.unwrap_or_default())
    }

    /// A failure is an error if the middleware is required, and else a warning.
    pub fn unless_failed<T>(&self, outcome: Result<T>, cancel: &Cancel) -> Result<Option<T>> {
        let error = match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        cancel.check()?;
        let id = &self.info.id;
        if self.info.required {
            // Its own kind might have the request tried again, or with another model.
            return Err(Error::other(format_args!(
                "the middleware `{id}` is required, and failed: {}",
                self.user.mask(&error.message)
            )));
        }
        self.user.warn(format_args!("going on without the middleware `{id}`: {error}"));
        Ok(None)
    }

    pub fn change(&self, point: Point, before: Value, after: Value) -> Change {
        Change { by: self.info.id.clone(), point: point.to_string(), before, after }
    }
}
