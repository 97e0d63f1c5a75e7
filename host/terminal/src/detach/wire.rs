//! What a client and a conversation send each other. Each frame is a line of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A conversation sends this first, so a client that only lists them can hang up.
#[derive(Deserialize, Serialize)]
pub struct Greeting {
    /// The session's id, or the process's if nothing is stored.
    pub id: String,
    pub name: String,
    pub folder: PathBuf,
    /// Such as `working`.
    pub state: String,
    pub is_attached: bool,
}

#[derive(Deserialize, Serialize)]
pub enum FromClient {
    /// Columns and rows. The first of these attaches the client.
    Size(u16, u16),
    Keys(Vec<u8>),
}

#[derive(Deserialize, Serialize)]
pub enum ToClient {
    Output(Vec<u8>),
    Detached {
        id: String,
    },
    /// Another terminal has attached.
    Replaced,
    Ended {
        status: u8,
    },
}

pub fn send(mut socket: &UnixStream, frame: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(frame)?;
    line.push(b'\n');
    socket.write_all(&line)
}

/// None once the other side has gone.
pub fn receive<T: DeserializeOwned>(socket: &mut BufReader<UnixStream>) -> Option<T> {
    let mut line = String::new();
    socket.read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}
