//! Making an error of a panic, so that it costs one call, one turn or one template.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use brant_sdk::{Error, Result};

thread_local! {
    /// Whether a panic of this thread will be reported as an error, and so need not be printed.
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which uses the template engine. Some templates make that panic, as `loop.cycle()` with no values does.
pub fn contain_template<T>(work: impl FnOnce() -> T) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                print(panic);
            }
        }));
    });
    let was_contained = IS_CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(was_contained);
    outcome.map_err(|payload| {
        let cause = cause(&*payload);
        Error::invalid(format_args!("the template engine failed on it ({cause}); check the arguments of its calls"))
    })
}

/// Does `work`, and gives a panic in it as an error.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|payload| Err(Error::other(format_args!("an internal error: {}", cause(&*payload)))))
}

fn cause(payload: &dyn Any) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no reason")
}
