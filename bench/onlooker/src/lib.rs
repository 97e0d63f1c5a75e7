//! Middleware that reads all that passes in a turn. It changes nothing but the 200th result, to prove that it was there.
#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering};

use brant_sdk::middleware::{
    CallChange, OnCall, OnReply, OnRequest, OnResult, ReplyChange, RequestChange, ResultChange,
};
use brant_sdk::{Call, Host, Middleware, Open, Result};

// The benchmark makes copies with other digits in the name.
const MANIFEST: &str = r#"{"name": "onlooker-0", "version": "1.0.0", "interfaces": ["middleware/1"],
    "needs": {"conversation": true},
    "middleware": [{"id": "onlooker-0", "points": ["request", "reply", "call", "result"]}]}"#;
const CALLS_IN_200_TURNS: u32 = 800;

brant_sdk::export!(MANIFEST, middleware: Onlooker);

struct Onlooker {
    calls: AtomicU32,
}

impl Onlooker {
    fn count(&self) -> u32 {
        self.calls.fetch_add(1, Ordering::Relaxed) + 1
    }
}

impl Middleware for Onlooker {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self { calls: AtomicU32::new(0) })
    }

    fn request(&self, _: &Call, request: OnRequest) -> Result<RequestChange> {
        self.count();
        Ok(request.edit_text(str::to_owned))
    }

    fn reply(&self, _: &Call, _: OnReply) -> Result<ReplyChange> {
        self.count();
        Ok(ReplyChange::default())
    }

    fn call(&self, _: &Call, _: OnCall) -> Result<CallChange> {
        self.count();
        Ok(CallChange::default())
    }

    fn result(&self, _: &Call, _: OnResult) -> Result<ResultChange> {
        let note = if self.count() == CALLS_IN_200_TURNS { "seen" } else { "" };
        Ok(ResultChange { note: note.into(), ..ResultChange::default() })
    }
}
