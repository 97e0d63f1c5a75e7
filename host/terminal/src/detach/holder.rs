//! The conversation's side: it holds its own terminal, and lends it to one client at a time.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use brant_base::files;
use brant_base::sync::lock;
use brant_context::App;
use brant_os::process::own_terminal;
use brant_sdk::{Context, Error, Result};
use brant_store::session::Selector;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::wire::{self, FromClient, Greeting, ToClient};
use crate::message_box::Phase;
use crate::{Status, Terminal, signals};

/// A client that reads nothing for this long is cut off, as the turn would otherwise wait for it.
const STALLED: Duration = Duration::from_secs(5);

static HOLDER: OnceLock<Holder> = OnceLock::new();

struct Holder {
    /// What the conversation prints is read here, and its keys are written here.
    terminal: File,
    /// Also held while output is read, so that a last frame follows all that was printed before it.
    client: Mutex<Option<Arc<UnixStream>>>,
    socket_file: OnceLock<PathBuf>,
}

/// Moves this process to a terminal of its own. The first client is its standard input.
pub fn hold() -> Result<()> {
    let mut first = BufReader::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let Some(FromClient::Size(columns, rows)) = wire::receive(&mut first) else {
        return Err(Error::invalid("use --detachable to start a conversation that can be detached"));
    };
    let terminal = own_terminal::take().context("cannot open a pseudo-terminal")?;
    let holder = HOLDER.get_or_init(|| Holder { terminal, client: Mutex::default(), socket_file: OnceLock::new() });
    signals::call_before_exit(finish);
    let client = holder.admit(&first, columns, rows)?;
    thread::spawn(move || holder.pass_keys(first, &client));
    thread::spawn(move || {
        while holder.has_output(None) {
            holder.pass_output(&mut lock(&holder.client));
        }
    });
    Ok(())
}

pub fn is_held() -> bool {
    HOLDER.get().is_some()
}

/// Gives the client the last output and the exit status. Call it just before the process ends.
pub fn finish(status: Status) {
    let Some(holder) = HOLDER.get() else { return };
    if let Some(file) = holder.socket_file.get() {
        let _ = fs::remove_file(file);
    }
    holder.dismiss(&ToClient::Ended { status: status.0 });
}

impl Holder {
    fn admit(&self, from: &BufReader<UnixStream>, columns: u16, rows: u16) -> io::Result<Arc<UnixStream>> {
        let client = Arc::new(from.get_ref().try_clone()?);
        client.set_write_timeout(Some(STALLED))?;
        own_terminal::resize(&self.terminal, columns, rows)?;
        *lock(&self.client) = Some(client.clone());
        Ok(client)
    }

    fn dismiss(&self, last_frame: &ToClient) {
        let mut client = lock(&self.client);
        self.pass_output(&mut client);
        if let Some(socket) = client.take() {
            let _ = wire::send(&socket, last_frame);
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Returns once `client` has gone.
    fn pass_keys(&self, mut from: BufReader<UnixStream>, client: &Arc<UnixStream>) {
        while let Some(frame) = wire::receive(&mut from) {
            // Our own terminal lasts as long as we do.
            let _ = match frame {
                FromClient::Keys(keys) => (&self.terminal).write_all(&keys),
                FromClient::Size(columns, rows) => own_terminal::resize(&self.terminal, columns, rows),
            };
        }
        lock(&self.client).take_if(|current| Arc::ptr_eq(current, client));
    }

    /// Sends all that has been printed. With no client it is dropped: the next one gets the screen anew.
    fn pass_output(&self, client: &mut Option<Arc<UnixStream>>) {
        let mut buffer = [0; 4096];
        while self.has_output(Some(&Timespec::default()))
            && let Ok(count @ 1..) = (&self.terminal).read(&mut buffer)
        {
            let frame = ToClient::Output(buffer[..count].into());
            if let Some(gone) = client.take_if(|socket| wire::send(socket, &frame).is_err()) {
                let _ = gone.shutdown(Shutdown::Both);
            }
        }
    }

    fn has_output(&self, timeout: Option<&Timespec>) -> bool {
        let mut watched = [PollFd::new(&self.terminal, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut watched, timeout)).is_ok_and(|ready| ready > 0)
    }
}

impl Terminal {
    /// Lets other terminals attach, if this conversation is detachable.
    pub(crate) fn accept_clients(self: &Arc<Self>, app: &App) -> Result<()> {
        let Some(holder) = HOLDER.get() else { return Ok(()) };
        self.view().keep_scrollback();
        let folder = super::sockets_folder(app);
        files::create_private_folder(&folder).context(folder.display())?;
        let file = folder.join(std::process::id().to_string());
        // A process that had our id and was killed has left its file.
        let _ = fs::remove_file(&file);
        let listener = UnixListener::bind(&file).context(format_args!("cannot listen at {}", file.display()))?;
        holder.socket_file.get_or_init(|| file);
        let terminal = Arc::downgrade(self);
        thread::spawn(move || {
            for socket in listener.incoming().map_while(io::Result::ok) {
                let terminal = terminal.clone();
                thread::spawn(move || serve(holder, &terminal, socket));
            }
        });
        Ok(())
    }

    /// Sends the client away. The work goes on.
    pub(crate) fn detach(&self) -> Result<()> {
        let missing = || Error::invalid("Only a conversation that was started with --detachable can be detached");
        let holder = HOLDER.get().ok_or_else(missing)?;
        let id = self.greeting(holder).id;
        let mut view = self.view();
        view.erase_live_area();
        holder.dismiss(&ToClient::Detached { id });
        Ok(())
    }

    fn greeting(&self, holder: &Holder) -> Greeting {
        let is_asking = !self.view().question.is_empty();
        let state = match self.with_box(|message_box| message_box.phase) {
            _ if is_asking => "needs you",
            Some(Phase::Idle) => "idle",
            _ => "working",
        };
        let scope = self.scope();
        let id = scope.as_ref().and_then(|scope| scope.state.session_id.clone());
        let find = |id| scope.as_ref()?.app.sessions().ok()?.find(&Selector::Id(id)).ok();
        Greeting {
            name: id.clone().and_then(find).map(|session| session.name).unwrap_or_default(),
            id: id.unwrap_or_else(|| std::process::id().to_string()),
            folder: scope.map_or_else(|| std::env::current_dir().unwrap_or_default(), |it| it.working_dir.clone()),
            state: state.into(),
            is_attached: lock(&holder.client).is_some(),
        }
    }
}

/// None if the client hangs up without attaching.
fn serve(holder: &Holder, terminal: &Weak<Terminal>, socket: UnixStream) -> Option<()> {
    wire::send(&socket, &terminal.upgrade()?.greeting(holder)).ok()?;
    let mut from = BufReader::new(socket);
    let FromClient::Size(columns, rows) = wire::receive(&mut from)? else { return None };
    let client = {
        let terminal = terminal.upgrade()?;
        // Under the view's lock nothing is printed, so the new client misses nothing and gets nothing twice.
        let mut view = terminal.view();
        view.erase_live_area();
        holder.dismiss(&ToClient::Replaced);
        let client = holder.admit(&from, columns, rows).ok()?;
        view.repaint();
        client
    };
    holder.pass_keys(from, &client);
    Some(())
}
