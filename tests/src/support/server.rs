//! An HTTP server on loopback that answers as a test tells it to, badly too.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    /// Names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

#[derive(Clone, Debug)]
pub enum Piece {
    Data(Vec<u8>),
    /// Sends these bytes ten times a second until the client leaves.
    Repeat(Vec<u8>),
    /// Sends nothing more, and stays connected.
    Stall,
    /// Drops the connection in mid-body.
    Cut,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub pieces: Vec<Piece>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), pieces: vec![Piece::Data(body.into())] }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// A stream of server-sent events, given as it goes over the wire.
    pub fn sse(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, body).header("content-type", "text/event-stream")
    }

    /// A stream with one `data:` line for each value.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::sse(events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn then(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }
}

pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(answer: impl Fn(Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), stopped: Arc::default() };
        let (answer, stopped) = (Arc::new(answer), server.stopped.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let answer = answer.clone();
                stream.set_nodelay(true).unwrap();
                std::thread::spawn(move || converse(stream, &*answer));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

/// Answers the requests on one connection.
pub fn converse(stream: impl Read + Write, answer: &dyn Fn(Request) -> Response) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let response = answer(read_request(&mut stream)?);
        let stream = stream.get_mut();
        let headers: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        stream.write_all(
            format!("HTTP/1.1 {} -\r\n{headers}transfer-encoding: chunked\r\n\r\n", response.status).as_bytes(),
        )?;
        let mut chunk =
            |data: &[u8]| stream.write_all(&[format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat());
        for piece in &response.pieces {
            match piece {
                Piece::Data(data) if data.is_empty() => {}
                Piece::Data(data) => chunk(data)?,
                Piece::Repeat(data) => loop {
                    chunk(data)?;
                    std::thread::sleep(Duration::from_millis(100));
                },
                Piece::Stall => loop {
                    std::thread::park();
                },
                Piece::Cut => return Ok(()),
            }
        }
        chunk(b"")?;
    }
}

fn read_request(stream: &mut impl BufRead) -> io::Result<Request> {
    let mut head = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = head.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers: BTreeMap<_, _> = head
        .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body)?;
    let mut words = first.split(' ').map(str::to_owned);
    Ok(Request { method: words.next().unwrap(), path: words.next().unwrap_or_default(), headers, body })
}
