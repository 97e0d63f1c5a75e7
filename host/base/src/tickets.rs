//! Tickets that stand for a conversation's pictures on the way to a server.
//!
//! A request is copied at each step: into a call, into the plugin's types, into the vendor's format and into an HTTP
//! body. With tickets, its pictures are copied at the last step alone.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, Once};

use brant_sdk::Content;
use brant_sdk::chat::{Message, Part};

use crate::sync::lock;

/// A ticket is this and a random number in hexadecimal. Base64 has no colon, and JSON escapes none of it.
const START: &str = "ticket:";
const RANDOM_BYTES: usize = 16;
const LENGTH: usize = START.len() + 2 * RANDOM_BYTES;

/// Those of every session. Nobody can guess one, so a plugin gets no picture that it was not sent.
static ISSUED: Mutex<BTreeMap<Vec<u8>, Picture>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Picture {
    message: Arc<Message>,
    /// Its place among the message's pictures.
    index: usize,
}

impl Picture {
    fn of(ticket: &[u8]) -> Option<Self> {
        lock(&ISSUED).get(ticket).cloned()
    }

    fn data(&self) -> &str {
        pictures(&self.message)[self.index]
    }
}

/// A message whose pictures have tickets, until it is dropped. Their data must be plain base64.
pub struct Ticketed {
    message: Arc<Message>,
    /// None if it has no picture.
    with_tickets: Option<Message>,
}

impl Ticketed {
    pub fn new(mut message: Message) -> Self {
        if pictures(&message).is_empty() {
            return Self { message: Arc::new(message), with_tickets: None };
        }
        // Only with pictures do requests get so large that their memory matters more than the time to map it anew.
        static FIRST_PICTURE: Once = Once::new();
        FIRST_PICTURE.call_once(brant_system::process::release_large_blocks);
        // The data is out of the message while that is copied.
        let swap = |data: &mut String| std::mem::replace(data, new_ticket());
        let all_data: Vec<_> = pictures_mut(&mut message).into_iter().map(swap).collect();
        let with_tickets = message.clone();
        for (place, data) in pictures_mut(&mut message).into_iter().zip(all_data) {
            *place = data;
        }
        let message = Arc::new(message);
        for (index, ticket) in pictures(&with_tickets).into_iter().enumerate() {
            lock(&ISSUED).insert(ticket.as_bytes().into(), Picture { message: message.clone(), index });
        }
        Self { message, with_tickets: Some(with_tickets) }
    }

    /// The message with a ticket in place of each picture's data.
    pub fn with_tickets(&self) -> &Message {
        self.with_tickets.as_ref().unwrap_or(&self.message)
    }
}

impl Deref for Ticketed {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

impl Drop for Ticketed {
    fn drop(&mut self) {
        for ticket in self.with_tickets.iter().flat_map(pictures) {
            lock(&ISSUED).remove(ticket.as_bytes());
        }
    }
}

/// `bytes` with its picture in place of each ticket.
pub fn redeem_bytes(bytes: &[u8]) -> Cow<'_, [u8]> {
    let found = find(bytes);
    if found.is_empty() {
        return bytes.into();
    }
    let mut pieces = Vec::new();
    let mut done = 0;
    for (at, picture) in &found {
        pieces.extend([&bytes[done..*at], picture.data().as_bytes()]);
        done = at + LENGTH;
    }
    pieces.push(&bytes[done..]);
    pieces.concat().into()
}

/// The same for text.
pub fn redeem(text: &str) -> Cow<'_, str> {
    match redeem_bytes(text.as_bytes()) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(bytes) => String::from_utf8(bytes).expect("a ticket is whole characters").into(),
    }
}

/// The same for the pictures of a message.
pub fn redeem_message(message: &mut Message) {
    for data in pictures_mut(message) {
        if let Some(picture) = Picture::of(data.as_bytes()) {
            *data = picture.data().into();
        }
    }
}

/// Where each ticket starts, and what it stands for.
fn find(bytes: &[u8]) -> Vec<(usize, Picture)> {
    if lock(&ISSUED).is_empty() {
        return Vec::new();
    }
    let starts = memchr::memmem::find_iter(bytes, START);
    starts.filter_map(|at| Some((at, Picture::of(bytes.get(at..at + LENGTH)?)?))).collect()
}

fn new_ticket() -> String {
    let mut random = [0; RANDOM_BYTES];
    aws_lc_rs::rand::fill(&mut random).expect("the system gives random bytes");
    format!("{START}{}", hex::encode(random))
}

fn pictures(message: &Message) -> Vec<&String> {
    let mut all = Vec::new();
    for part in &message.parts {
        match part {
            Part::Image(media) => all.push(&media.data),
            Part::ToolOutput(output) => all.extend(output.content.iter().filter_map(|block| match block {
                Content::Image { data, .. } => Some(data),
                _ => None,
            })),
            _ => {}
        }
    }
    all
}

fn pictures_mut(message: &mut Message) -> Vec<&mut String> {
    let mut all = Vec::new();
    for part in &mut message.parts {
        match part {
            Part::Image(media) => all.push(&mut media.data),
            Part::ToolOutput(output) => all.extend(output.content.iter_mut().filter_map(|block| match block {
                Content::Image { data, .. } => Some(data),
                _ => None,
            })),
            _ => {}
        }
    }
    all
}
