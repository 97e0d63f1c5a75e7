//! The binary on a terminal, seen as its user would see it.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{Run, patience};

/// Tall enough that nothing scrolls out of sight.
const ROWS: u16 = 200;

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    pub master: Box<dyn MasterPty + Send>,
    keyboard: Keyboard,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Clone)]
struct Keyboard(Arc<Mutex<Box<dyn Write + Send>>>);

struct Seen {
    parser: vt100::Parser<Keyboard>,
    bytes: Vec<u8>,
    ended: bool,
}

impl Keyboard {
    fn send(&self, keys: &str) {
        let _ = self.0.lock().unwrap().write_all(keys.as_bytes());
    }
}

impl vt100::Callbacks for Keyboard {
    /// Says where the cursor is, which the line editor asks.
    fn unhandled_csi(&mut self, screen: &mut vt100::Screen, _: Option<u8>, _: Option<u8>, args: &[&[u16]], c: char) {
        if c == 'n' && args == [[6]] {
            let (row, column) = screen.cursor_position();
            self.send(&format!("\x1b[{};{}R", row + 1, column + 1));
        }
    }
}

impl Run {
    /// Starts it on a terminal that is so many columns wide.
    pub fn on_terminal(self, columns: u16) -> Pty {
        let mut command = CommandBuilder::new(self.command.get_program());
        command.args(self.command.get_args());
        command.cwd(self.command.get_current_dir().unwrap());
        command.env_clear();
        command.env("TERM", "xterm-256color");
        for (name, value) in self.command.get_envs() {
            value.into_iter().for_each(|value| command.env(name, value));
        }
        let size = PtySize { rows: ROWS, cols: columns, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        let keyboard = Keyboard(Arc::new(Mutex::new(pair.master.take_writer().unwrap())));
        let parser = vt100::Parser::new_with_callbacks(
            ROWS.try_into().unwrap(),
            columns.try_into().unwrap(),
            0,
            keyboard.clone(),
        );
        let seen = Arc::new(Mutex::new(Seen { parser, bytes: Vec::new(), ended: false }));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let mut seen = shared.lock().unwrap();
                seen.parser.process(&buffer[..count]);
                seen.bytes.extend(&buffer[..count]);
            }
            shared.lock().unwrap().ended = true;
        });
        Pty { child, master: pair.master, keyboard, seen }
    }
}

impl Pty {
    pub fn press(&self, keys: &str) -> &Self {
        self.keyboard.send(keys);
        self
    }

    /// The rows, without the spaces at their ends.
    pub fn screen(&self) -> String {
        let seen = self.seen.lock().unwrap();
        let rows: Vec<_> = seen.parser.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    pub fn cursor_column(&self) -> usize {
        self.seen.lock().unwrap().parser.screen().cursor_position().1.into()
    }

    /// All that was written, escape codes included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn until(&self, what: &str, done: impl Fn(&str) -> bool) -> &Self {
        let start = Instant::now();
        loop {
            let ended = self.seen.lock().unwrap().ended;
            let screen = self.screen();
            if done(&screen) {
                return self;
            }
            assert!(!ended && start.elapsed() < patience(), "never saw {what} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn sees(&self, text: &str) -> &Self {
        self.until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    /// Waits until a session's prompt is empty, with its status row below it.
    #[track_caller]
    pub fn at_prompt(&self) -> &Self {
        self.until("the prompt", |screen| screen.lines().nth_back(1) == Some("❯") && screen.ends_with("/help"))
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits for the end, expects `status`, and gives the screen.
    #[track_caller]
    pub fn ends(&mut self, status: u32) -> String {
        self.until("the end", |_| self.seen.lock().unwrap().ended);
        assert_eq!(self.child.wait().unwrap().exit_code(), status, "\n{}", self.screen());
        self.screen()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
