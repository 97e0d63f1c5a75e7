//! Server-sent events, as the HTML standard defines them.

use std::io::BufRead;

use serde_json::Value;

use crate::http::{self, Response};
use crate::{Error, ErrorKind, Result};

/// Limit: one event of a streamed reply, in bytes. Past it: the request fails.
const MAX_EVENT_BYTES: usize = 64 << 20;
/// Limit: a whole streamed reply, in bytes. Past it: the request fails.
const MAX_STREAM_BYTES: usize = 256 << 20;

/// One event. Comments, such as keep-alives, are not events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The `event` field; empty if there was none.
    pub name: String,
    /// The `data` fields, one to a line.
    pub data: String,
}

/// The events of a stream, each as soon as it is complete.
///
/// One thing goes beyond the standard: the last event counts without its blank line, as some servers leave it out.
///
/// ```
/// let mut events = brant_sdk::sse::Events::new(&b": ping\n\ndata: hello\n\n"[..]);
/// assert_eq!(events.next().unwrap()?.data, "hello");
/// # Ok::<(), brant_sdk::Error>(())
/// ```
pub struct Events<R> {
    reader: R,
    line: Vec<u8>,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
}

impl<R: BufRead> Events<R> {
    /// Reads from `reader`, such as a `&mut` [`Response`].
    pub fn new(reader: R) -> Self {
        Self { reader, line: Vec::new(), after_cr: false }
    }

    fn read_event(&mut self) -> Result<Option<Event>> {
        let mut event = Event::default();
        loop {
            let more = self.read_line(MAX_EVENT_BYTES.saturating_sub(event.data.len()))?;
            let line = String::from_utf8_lossy(&self.line);
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field.trim_start_matches('\u{feff}') {
                "data" => event.data.extend([value, "\n"]),
                "event" => event.name = value.into(),
                _ => {}
            }
            if line.is_empty() || !more {
                match event.data.pop() {
                    Some(_) => return Ok(Some(event)),
                    None if more => event.name.clear(),
                    None => return Ok(None),
                }
            }
        }
    }

    /// Fills `line`, and says whether the stream may have more.
    fn read_line(&mut self, limit: usize) -> Result<bool> {
        self.line.clear();
        loop {
            let buffer = self.reader.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(false) };
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let taken = end.unwrap_or(buffer.len());
            if self.line.len() + taken > limit {
                return Err(Error::other(format_args!("the server sent an event over {} MB", MAX_EVENT_BYTES >> 20)));
            }
            self.line.extend_from_slice(&buffer[..taken]);
            self.after_cr = buffer.get(taken) == Some(&b'\r');
            self.reader.consume(taken + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

impl<R: BufRead> Iterator for Events<R> {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_event().transpose()
    }
}

/// What [`read_json`] found.
#[derive(Clone, Debug, PartialEq)]
pub enum JsonEvent {
    /// The data of one event.
    Data(Value),
    /// The server did not stream: this is its whole answer.
    Whole(Value),
}

/// How far a reply has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reached {
    /// More must come.
    Middle,
    /// It is complete, though more may follow, such as the usage.
    Enough,
    /// Nothing follows.
    End,
}

impl From<bool> for Reached {
    /// For formats that only say whether the reply is complete.
    fn from(complete: bool) -> Self {
        if complete { Self::Enough } else { Self::Middle }
    }
}

/// Reads a model's reply as events that hold JSON objects, to its end or `[DONE]`, and keeps the connection.
///
/// A stream that ends or breaks in the [`Reached::Middle`] is `Transient`. A failed status, or an event named `error`,
/// is the [`failure`](http::failure) that it stands for.
pub fn read_json<R: Into<Reached>>(response: Response, mut take_in: impl FnMut(JsonEvent) -> Result<R>) -> Result<()> {
    let mut take_in = |event| take_in(event).map(Into::into);
    let mut response = response.success()?;
    let reached = match first_byte(&mut response)? {
        Some(b'{') => take_in(JsonEvent::Whole(response.json()?))?,
        Some(b'<') => return Err(Error::invalid("the server answered with a web page; check its address")),
        _ => read_stream(&mut response, take_in).inspect(|_| response.finish())?,
    };
    if reached == Reached::Middle { Err(Error::transient("the reply ended before it was complete")) } else { Ok(()) }
}

fn read_stream(reader: impl BufRead, mut take_in: impl FnMut(JsonEvent) -> Result<Reached>) -> Result<Reached> {
    let mut reached = Reached::Middle;
    let mut bytes = 0;
    for event in Events::new(reader) {
        let event = match event {
            Err(error) if reached == Reached::Enough && error.kind == ErrorKind::Transient => break,
            other => other?,
        };
        bytes += event.data.len();
        reached = match event.data.trim() {
            _ if bytes > MAX_STREAM_BYTES => {
                return Err(Error::other(format_args!("the server's reply is over {} MB", MAX_STREAM_BYTES >> 20)));
            }
            "[DONE]" => Reached::End,
            data if event.name == "error" => return Err(http::failure(None, data)),
            data if data.starts_with('{') => take_in(JsonEvent::Data(http::parse(data).map_err(Error::transient)?))?,
            // A keep-alive in the form of an event.
            _ => reached,
        };
        if reached == Reached::End {
            break;
        }
    }
    Ok(reached)
}

/// The body says what it is more reliably than its content type. Some servers pad it with blanks while they work.
fn first_byte(reader: &mut impl BufRead) -> Result<Option<u8>> {
    loop {
        match reader.fill_buf()?.first() {
            Some(byte) if byte.is_ascii_whitespace() => reader.consume(1),
            other => return Ok(other.copied()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufReader};

    use super::*;

    #[test]
    fn events_are_the_same_however_the_bytes_arrive() {
        let cases: [(&str, &[(&str, &str)]); 6] = [
            ("\u{feff}data:é\r\n\r\ndata:  b\r\rdata\n\n", &[("", "é"), ("", " b"), ("", "")]),
            ("id:1\nretry: 5\nevent: x\ndata: a\r\ndata: b: c\n\n", &[("x", "a\nb: c")]),
            (": ping\n\nevent: lost\n\ndata: a\n: note\n\n", &[("", "a")]),
            ("data: a\n\ndata: last", &[("", "a"), ("", "last")]),
            ("Data: a\n\n\n\n", &[]),
            ("", &[]),
        ];
        for (stream, expected) in cases {
            let expected: Vec<_> =
                expected.iter().map(|&(name, data)| Ok(Event { name: name.into(), data: data.into() })).collect();
            for size in [1, 2, 3, 100] {
                let events: Vec<_> = Events::new(BufReader::with_capacity(size, stream.as_bytes())).collect();
                assert_eq!(events, expected, "{stream:?} by {size}");
            }
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = Events::new(BufReader::new(io::repeat(b'x'))).next().unwrap().unwrap_err();
        assert_eq!(error.message, "the server sent an event over 64 MB");
    }
}
