//! Ctrl-C and requests to terminate. The first asks for an orderly end, and the second ends the process.

use std::io;

use tokio::signal;

/// Calls `stop`, on a thread of its own, with the exit status that the first signal stands for.
pub fn listen(stop: impl FnOnce(u8) + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let context = runtime.enter();
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (signal::windows::ctrl_c()?, signal::windows::ctrl_close()?);
    drop(context);
    std::thread::spawn(move || {
        let mut next = || {
            runtime.block_on(async {
                tokio::select! {
                    _ = interrupt.recv() => 130,
                    _ = terminate.recv() => 143,
                }
            })
        };
        stop(next());
        std::process::exit(next().into());
    });
    Ok(())
}
