//! The palette, and the colours that a model chooses.

use schemars::JsonSchema;
use serde::Deserialize;

pub const INK: &str = "#1f2933";
pub const MUTED: &str = "#5f6b7a";
pub const GRID: &str = "#e1e5ea";
pub const PAPER: &str = "#ffffff";

const PALETTE: [u32; 10] =
    [0x2f6db5, 0xe8892b, 0x2a9480, 0xc9484d, 0x8565b8, 0xd9b63a, 0x5db4dc, 0x8c6248, 0xdd84b3, 0x77a843];

/// The colour of the series with this index. Later rounds of the palette are lighter, then darker.
pub fn nth(index: usize) -> String {
    let (towards, share) = [(0.0, 0.0), (255.0, 0.5), (0.0, 0.4)][index / PALETTE.len() % 3];
    let [_, channels @ ..] = PALETTE[index % PALETTE.len()].to_be_bytes();
    let [red, green, blue] = channels.map(|channel| (f64::from(channel) * (1.0 - share) + towards * share) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The colour for text on one of the palette's.
pub fn ink_on(fill: &str) -> &'static str {
    let [_, red, green, blue] = u32::from_str_radix(fill.trim_start_matches('#'), 16).unwrap_or(0).to_be_bytes();
    if 0.299 * f64::from(red) + 0.587 * f64::from(green) + 0.114 * f64::from(blue) > 140.0 { INK } else { PAPER }
}

// It holds nothing that could leave an attribute or name an address.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Colour(pub String);

impl TryFrom<String> for Colour {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "#(),.%/ ".contains(c));
        match is_plain && (1..60).contains(&text.len()) && !text.contains("url(") {
            true => Ok(Self(text)),
            false => Err("expected a CSS colour, such as teal, #2f6db5 or rgb(47, 109, 181)".into()),
        }
    }
}
