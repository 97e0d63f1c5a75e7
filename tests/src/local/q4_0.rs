//! Q4_0, which no conversion makes, against the same weights as Q8_0.

use super::replies::{host, question, request, text};
use super::tiny::Tiny;

const Q4_0: u32 = 2;
const Q8_0: u32 = 8;

/// Where a GGUF file's header has the type of a tensor, which its offset follows.
fn place_of_type(file: &[u8], name: &str, dimensions: usize) -> usize {
    let entry = [&(name.len() as u64).to_le_bytes(), name.as_bytes()].concat();
    memchr::memmem::find(file, &entry).unwrap() + entry.len() + 4 + 8 * dimensions
}

fn number_at(file: &[u8], place: usize) -> usize {
    u64::from_le_bytes(*file[place..].first_chunk().unwrap()) as usize
}

/// Rounds a matrix of Q8_0 to four bits, and stores it in its place as `kind`.
fn round_to_four_bits(file: &mut [u8], name: &str, kind: u32) {
    // The last tensor is 64 numbers of four bytes.
    let data = file.len() - 256 - number_at(file, place_of_type(file, "output_norm.weight", 1) + 4);
    let place = place_of_type(file, name, 2);
    assert_eq!(file[place..place + 4], Q8_0.to_le_bytes());
    let start = data + number_at(file, place + 4);
    let blocks = number_at(file, place - 16) * number_at(file, place - 8) / 32;
    let mut rounded = Vec::new();
    for block in file[start..].chunks(34).take(blocks) {
        // Four more in its exponent make the scale 16 times as large.
        rounded.extend([block[0], block[1] + 0x10]);
        let weights: Vec<_> = block[2..].iter().map(|weight| *weight as i8 >> 4).collect();
        if kind == Q4_0 {
            rounded.extend((0..16).map(|at| (weights[at] + 8) as u8 | ((weights[at + 16] + 8) as u8) << 4));
        } else {
            rounded.extend(weights.iter().map(|weight| *weight as u8));
        }
    }
    file[start..start + rounded.len()].copy_from_slice(&rounded);
    file[place..place + 4].copy_from_slice(&kind.to_le_bytes());
}

#[test]
fn it_computes_what_the_same_weights_do_as_q8_0() {
    let original = super::gguf(&Tiny::random("qwen3"));
    let answer = |file: &[u8]| {
        let plugin = host().open().unwrap();
        std::fs::write(plugin.working_dir().join("tiny"), file).unwrap();
        text(plugin.call(&request(&[question()])).unwrap())
    };
    let [as_q4_0, as_q8_0] = [Q4_0, Q8_0].map(|kind| {
        let mut file = original.clone();
        for name in ["blk.0.attn_q.weight", "blk.0.ffn_up.weight", "blk.1.attn_v.weight", "blk.1.ffn_down.weight"] {
            round_to_four_bits(&mut file, name, kind);
        }
        answer(&file)
    });
    assert_eq!(as_q4_0, as_q8_0);
    assert_ne!(as_q4_0, answer(&original), "these matrices must bear on the answer");
}
