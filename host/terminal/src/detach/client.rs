//! The side of the user's terminal: starting or finding a detachable conversation, and passing keys and output.

use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_context::App;
use brant_sdk::{Context, Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

use super::wire::{self, FromClient, Greeting, ToClient};
use crate::question::Choice;
use crate::{Options, Status, Terminal, can_ask, out, screen, tty};

/// A conversation that is stopped, or on another machine, must not keep the others from being listed.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

struct Found {
    greeting: Greeting,
    socket: BufReader<UnixStream>,
}

/// Runs this process's command line again as a detachable conversation, and attaches to it.
pub fn start(app: &App) -> Result<Status> {
    check_terminal()?;
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(super::FLAG).args(std::env::args_os().skip(1));
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
    command.spawn().context("cannot start the conversation")?;
    // It holds the other end, and with that open we would not notice a crash.
    drop(command);
    relay(app, BufReader::new(ours))
}

/// Attaches to the conversation with this id or name. With none, to the only one, or to one that the user picks.
pub fn attach(app: &App, wanted: Option<&str>) -> Result<Status> {
    check_terminal()?;
    let mut found = find_all(app);
    found.retain(|it| wanted.is_none_or(|wanted| it.greeting.id == wanted || it.greeting.name == wanted));
    let command = &app.brand.name;
    let chosen = match (found.len(), wanted) {
        (0, None) => Err(format!("no conversation is running; start one with `{command} --detachable`")),
        (0, Some(wanted)) => Err(format!("no conversation `{wanted}` is running; `{command} attach --list` shows all")),
        (1, _) => Ok(found.pop()),
        _ => Ok(pick(app, found)),
    };
    let Some(Found { socket, .. }) = chosen.map_err(Error::not_found)? else { return Ok(Status::FAILED) };
    socket.get_ref().set_read_timeout(None)?;
    relay(app, socket)
}

/// Prints a line for each conversation that is running.
pub fn list(app: &App) -> Result<()> {
    let row = |Found { greeting, .. }: &Found| {
        let place = if greeting.is_attached { "attached" } else { "detached" };
        let folder = greeting.folder.to_string_lossy();
        [&*greeting.id, &greeting.state, place, &folder, &greeting.name].map(String::from).into()
    };
    out::write(out::columns("", find_all(app).iter().map(row)))
}

fn check_terminal() -> Result<()> {
    if can_ask() && out::is_terminal() && screen::can_redraw() {
        return Ok(());
    }
    Err(Error::invalid("attaching needs a terminal for input and output; in a script, use `run`"))
}

fn find_all(app: &App) -> Vec<Found> {
    // The file of one that was killed is left alone: in a shared home it looks just like another machine's.
    let greet = |entry: fs::DirEntry| {
        let socket = UnixStream::connect(entry.path()).ok()?;
        socket.set_read_timeout(Some(GREETING_TIMEOUT)).ok()?;
        let mut socket = BufReader::new(socket);
        Some(Found { greeting: wire::receive(&mut socket)?, socket })
    };
    let entries = brant_base::files::entries(&super::sockets_folder(app));
    let mut found: Vec<_> = entries.filter_map(greet).collect();
    found.sort_by(|a, b| a.greeting.id.cmp(&b.greeting.id));
    found
}

fn pick(app: &App, found: Vec<Found>) -> Option<Found> {
    let choice = |found: Found| {
        let Greeting { id, name, state, folder, .. } = &found.greeting;
        let label = format!("{id} {name}");
        let hint = format!("{state} · {}", folder.display());
        Choice::new(found, label, hint)
    };
    let choices = found.into_iter().map(choice).collect();
    Terminal::new(app, Options::default()).pick("Attach to which conversation?", choices, 0, &Cancel::new())
}

/// Lends this terminal to the conversation, until that ends or lets go of it.
fn relay(app: &App, mut from: BufReader<UnixStream>) -> Result<Status> {
    let to = Arc::new(Mutex::new(from.get_ref().try_clone()?));
    follow_signals(to.clone(), from.get_ref().try_clone()?)?;
    send_size(&to).context("the conversation has ended")?;
    tty::take_over()?;
    thread::spawn(move || pass_keys(&to));
    let last_frame = loop {
        match wire::receive(&mut from) {
            Some(ToClient::Output(bytes)) if io::stderr().write_all(&bytes).is_ok() => {}
            other => break other,
        }
    };
    let command = &app.brand.name;
    match last_frame {
        Some(ToClient::Ended { status }) => {
            tty::give_back();
            Ok(Status(status))
        }
        Some(ToClient::Detached { id }) => {
            tty::give_back();
            out::note(format_args!("Detached; the work goes on. To come back: {command} attach {id}"));
            Ok(Status::DONE)
        }
        Some(ToClient::Replaced) => {
            tty::give_back();
            out::note("Detached, as another terminal has attached.");
            Ok(Status::DONE)
        }
        Some(ToClient::Output(_)) | None => {
            tty::restore();
            let advice = format!("`{command} attach` finds it if it still runs, and `{command} -c` resumes it if not");
            Err(Error::other(format_args!("the link to the conversation is broken; {advice}")))
        }
    }
}

/// Passes a change of size on. A request to end ends only the link, so that the terminal gets its modes back.
fn follow_signals(to: Arc<Mutex<UnixStream>>, link: UnixStream) -> io::Result<()> {
    let mut signals = Signals::new([SIGWINCH, SIGHUP, SIGINT, SIGTERM])?;
    thread::spawn(move || {
        for signal in signals.forever() {
            let _ = if signal == SIGWINCH { send_size(&to) } else { link.shutdown(Shutdown::Both) };
        }
    });
    Ok(())
}

fn send_size(to: &Mutex<UnixStream>) -> io::Result<()> {
    let (columns, rows) = screen::size();
    wire::send(&lock(to), &FromClient::Size(columns as u16, rows as u16))
}

fn pass_keys(to: &Mutex<UnixStream>) -> io::Result<()> {
    let mut buffer = [0; 4096];
    loop {
        match io::stdin().read(&mut buffer) {
            Ok(count @ 1..) => wire::send(&lock(to), &FromClient::Keys(buffer[..count].into()))?,
            // The terminal has closed.
            _ => return lock(to).shutdown(Shutdown::Both),
        }
    }
}
