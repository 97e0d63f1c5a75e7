//! One client on standard input and output, a message a line.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use brant_base::Cancel;
use brant_sdk::Result;

use crate::{Client, MAX_MESSAGE, Server, schema};

/// Serves until the input ends, then stops `server`. Each message goes to `write_line`.
pub fn serve(server: &Arc<Server>, write_line: fn(String) -> Result<()>, cancel: &Cancel) -> Result<()> {
    let client = Client::new(false);
    let ended = cancel.child();
    let lease = client.lease("");
    let stopping = ended.clone();
    let writer = std::thread::spawn(move || {
        let next = || Cancel::new().wait(lease.as_ref()?.next()).ok()?;
        let written = std::iter::from_fn(next).try_for_each(write_line);
        stopping.cancel();
        written
    });
    let reading = server.clone();
    let sender = client.clone();
    let stopping = ended.clone();
    std::thread::spawn(move || {
        read(&reading, &sender).unwrap_or_else(|error| reading.warn(format_args!("standard input: {error}")));
        stopping.cancel();
    });
    let _ = ended.wait(client.gone());
    server.stop();
    client.close();
    if cancel.is_cancelled() { Ok(()) } else { writer.join().unwrap_or(Ok(())) }
}

fn read(server: &Arc<Server>, client: &Arc<Client>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        } else if line.len() > MAX_MESSAGE && !line.ends_with(b"\n") {
            client
                .refuse(schema::Error::invalid_request().data(format!("a message is over {} MiB", MAX_MESSAGE >> 20)));
            input.skip_until(b'\n')?;
        } else if !line.trim_ascii().is_empty() {
            server.receive_text(client, &line);
        }
    }
}
