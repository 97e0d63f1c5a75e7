//! Pictures' tickets among any text. `§` places a ticket, and `¶` one that is cut short.
#![no_main]

use brant_base::tickets::{Ticketed, redeem};
use brant_sdk::chat::{Media, Message, Part};

const DATA: &str = "cGljdHVyZQ==";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut message = Message::user("look");
    message.parts.push(Part::Image(Media { data: DATA.into(), ..Media::default() }));
    let message = Ticketed::new(message);
    let Some(Part::Image(Media { data: ticket, .. })) = message.with_tickets().parts.last() else { unreachable!() };
    let text = text.replace('¶', &ticket[..ticket.len() / 2]);
    assert_eq!(redeem(&text.replace('§', ticket)), text.replace('§', DATA));
});
