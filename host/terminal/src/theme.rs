//! The colours.

use std::str::FromStr;

use anstyle::{Ansi256Color, AnsiColor, Color, RgbColor, Style};
use brant_config::settings::Settings;
use brant_sdk::{Error, Result};

/// The background that the colours are chosen for. `Ansi` leaves them to the terminal's own palette.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Palette {
    Light,
    Dark,
    #[default]
    Ansi,
}

impl Palette {
    pub const ALL: [Self; 3] = [Self::Light, Self::Dark, Self::Ansi];

    pub fn name(self) -> &'static str {
        ["light", "dark", "ansi"][self as usize]
    }

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    pub fn chosen(settings: &Settings) -> Self {
        settings.text("CLI_THEME").and_then(|name| name.parse().ok()).unwrap_or_default()
    }
}

impl FromStr for Palette {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|palette| palette.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::invalid(format_args!("there is no theme `{name}`; use light, dark or ansi")))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Theme {
    pub palette: Palette,
    pub accent: Style,
    pub dim: Style,
    pub red: Style,
    pub green: Style,
    pub yellow: Style,
    pub blue: Style,
    pub magenta: Style,
    pub cyan: Style,
}

impl Theme {
    pub fn new(palette: Palette, accent: Option<&str>) -> Self {
        let pick = |ansi: AnsiColor, dark: u8, light: u8| match palette {
            Palette::Ansi => ansi.on_default(),
            Palette::Dark => Ansi256Color(dark).on_default(),
            Palette::Light => Ansi256Color(light).on_default(),
        };
        let cyan = pick(AnsiColor::Cyan, 116, 30);
        Self {
            palette,
            accent: accent.and_then(hex_colour).map_or(cyan, Color::on_default),
            // Some palettes make "bright black" the colour of the background.
            dim: if palette == Palette::Ansi { Style::new().dimmed() } else { pick(AnsiColor::BrightBlack, 245, 243) },
            red: pick(AnsiColor::Red, 210, 160),
            green: pick(AnsiColor::Green, 114, 28),
            yellow: pick(AnsiColor::Yellow, 222, 130),
            // Plain blue can hardly be read on black in some palettes.
            blue: pick(AnsiColor::BrightBlue, 111, 26),
            magenta: pick(AnsiColor::Magenta, 176, 90),
            cyan,
        }
    }
}

/// `#rrggbb` as it is, or the nearest of the 256 colours where the terminal has no more.
fn hex_colour(text: &str) -> Option<Color> {
    let [_, red, green, blue] = u32::from_str_radix(text.strip_prefix('#')?, 16).ok()?.to_be_bytes();
    if console::true_colors_enabled_stderr() {
        return Some(RgbColor(red, green, blue).into());
    }
    // The colour cube's levels are 0, 95, 135, 175, 215 and 255.
    let level = |value: u8| if value < 48 { 0 } else { (value.saturating_sub(35) / 40).max(1) };
    Some(Ansi256Color(16 + 36 * level(red) + 6 * level(green) + level(blue)).into())
}
