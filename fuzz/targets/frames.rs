//! Bedrock's frames: any bytes, any lengths under a good checksum, and any headers.
#![no_main]

#[path = "../../plugins/providers/bedrock/src/frames.rs"]
mod frames;
mod seal;

use std::io::BufReader;

use self::frames::Frame;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = Frame::read(&mut &*input);
    if let Some((lengths, rest)) = input.split_at_checked(8) {
        let _ = Frame::read(&mut &*[lengths, &crc32fast::hash(lengths).to_be_bytes(), rest].concat());
    }
    if let Ok(frame) = Frame::read(&mut BufReader::with_capacity(3, &*seal::frame(input, b"payload"))) {
        assert_eq!(frame.unwrap().payload, "payload");
    }
});
