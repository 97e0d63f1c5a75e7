//! The programs that the user has the terminal run: a command after `!`, and the clipboard's.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_agent::Scope;
use brant_base::Cancel;
use brant_os::process::{Exit, JoinedOutput, STDOUT, Spawn};
use brant_sdk::Result;
use tokio::io::AsyncReadExt;

use crate::screen;

const CLIPBOARD_TIMEOUT: Duration = Duration::from_secs(2);
/// How long output may pause before the program is looked at. Its children may keep the pipe open after it has ended.
const PAUSE: Duration = Duration::from_millis(100);
/// Each prints the clipboard's picture as PNG.
const PICTURE_READERS: [&str; 3] =
    ["wl-paste --type image/png", "xclip -selection clipboard -target image/png -out", "pngpaste -"];

/// Runs a program for the user, and so outside the model's sandbox. Cancelling ends it, with all that it has started.
pub fn run(scope: &Scope, spawn: Spawn, cancel: &Cancel, on_output: &mut dyn FnMut(&[u8])) -> Result<Exit> {
    let mut child = scope.launcher.clone().sandboxed(None).spawn(&spawn.output(STDOUT))?;
    let mut output = JoinedOutput::of(&mut child);
    let mut buffer = vec![0; 64 << 10];
    loop {
        match cancel.wait_for(PAUSE, output.read(&mut buffer))?.transpose()? {
            Some(0) => break,
            Some(count) => on_output(&buffer[..count]),
            None if child.exit().is_some() => break,
            None => {}
        }
    }
    cancel.wait(child.wait())
}

/// The picture on the clipboard, as PNG.
pub fn clipboard_picture(scope: &Scope) -> Option<Vec<u8>> {
    PICTURE_READERS.into_iter().find_map(|command| {
        let mut words = command.split(' ');
        let spawn = Spawn::new(words.next()?).args(words);
        let mut picture = Vec::new();
        let exit = run(scope, spawn, &Cancel::after(CLIPBOARD_TIMEOUT), &mut |bytes| picture.extend(bytes)).ok()?;
        (exit.code == Some(0) && picture.starts_with(b"\x89PNG")).then_some(picture)
    })
}

/// Asks the terminal to put `text` on the clipboard, which works over SSH too.
pub fn copy(text: &str) {
    screen::control(&format!("\x1b]52;c;{}\x1b\\", BASE64_STANDARD.encode(text)));
}
