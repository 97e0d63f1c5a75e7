//! Waiting that can be called off, and the runtime that does the waiting.
//!
//! The agent and its plugins are plain blocking code. Only sockets, pipes and timers are asynchronous.

use std::sync::LazyLock;
use std::time::Duration;

use brant_sdk::{Error, Result};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

/// The library's own runtime, so that callers need none.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        // Each plugin call holds a blocking thread, and may wait for other calls: a queue could deadlock.
        builder.worker_threads(1).max_blocking_threads(1 << 16);
        builder.enable_all().build().expect("the system gives us a thread")
    });
    &RUNTIME
}

/// Stops work from another thread. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Cancel(CancellationToken);

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// A token that cancels itself once `time` has passed.
    pub fn after(time: Duration) -> Self {
        let token = CancellationToken::new();
        let timed = token.clone();
        runtime().spawn(async move {
            tokio::time::sleep(time).await;
            timed.cancel();
        });
        Self(token)
    }

    /// A token that is cancelled with this one, and can also be cancelled alone.
    #[must_use]
    pub fn child(&self) -> Self {
        Self(self.0.child_token())
    }

    pub fn cancel(&self) {
        self.0.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// For async code: completes once this is cancelled.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }

    /// Fails once cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Blocks until `future` is done, or fails as soon as this is cancelled. Never call it from async code.
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        runtime().block_on(self.0.run_until_cancelled(future)).ok_or_else(Error::cancelled)
    }

    /// As [`wait`](Self::wait), but gives `None` after `limit`.
    pub fn wait_for<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Result<Option<T>> {
        self.wait(async { tokio::time::timeout(limit, future).await.ok() })
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        self.wait_for(time, std::future::pending::<()>()).map(drop)
    }
}
