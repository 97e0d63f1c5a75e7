//! The `open` and `computer_control` tools, which go through the system's own programs.

use std::env::consts::OS;
use std::path::Path;
use std::time::Duration;

use brant_sdk::process::Spawn;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::address::Address;
use crate::script::{self, AutomationScript, Language};
use crate::{Computer, cache, files};

/// An opener that has not failed by now is showing the file.
const OPENER_WAIT: Duration = Duration::from_secs(2);

const WINDOWS_SCREENSHOT: &str = "Add-Type -AssemblyName System.Windows.Forms,System.Drawing; \
    $area = [Windows.Forms.Screen]::PrimaryScreen.Bounds; \
    $picture = New-Object Drawing.Bitmap $area.Width,$area.Height; \
    [Drawing.Graphics]::FromImage($picture).CopyFromScreen(0, 0, 0, 0, $area.Size); \
    $picture.Save($env:SCREENSHOT)";

/// Show the user a file, folder or web address in their own application.
#[derive(Deserialize, JsonSchema)]
pub struct OpenTarget {
    target: String,
}

impl OpenTarget {
    fn plan(&self, computer: &Computer) -> Result<(Address, Spawn)> {
        let address = Address::parse(&self.target, computer)?;
        // It starts with `http` or is absolute, so it cannot pass for an option.
        let argument = match &address {
            Address::Web(url) => url.clone(),
            Address::File(path, _) => {
                path.metadata().context(format_args!("cannot open {}", path.display()))?;
                path.display().to_string()
            }
        };
        let opener = match OS {
            "macos" => Spawn::new("open"),
            "windows" => Spawn::new("rundll32").args(["url.dll,FileProtocolHandler"]),
            _ => Spawn::new("xdg-open"),
        };
        Ok((address, opener.args([argument]).detached()))
    }
}

impl Tool<Computer> for OpenTarget {
    const NAME: &'static str = "open";

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let (_, spawn) = self.plan(computer)?;
        match spawn.start(call)?.wait_for(call, OPENER_WAIT)? {
            Some(exit) if !exit.success() => Err(Error::other(format_args!(
                "`{}` ended with {exit}; there may be no desktop, or no application for {}",
                spawn.program, self.target
            ))),
            _ => Ok(ToolResult::text(format!("Opened {}.", self.target))),
        }
    }

    fn preview(self, computer: &Computer, _call: &Call) -> Result<Preview> {
        let (address, spawn) = self.plan(computer)?;
        Ok(Preview { command: Some(script::shell_line(&spawn)?), shell: "bash".into(), ..address.preview() })
    }
}

/// Control the desktop's windows, mouse and keyboard, and see the screen.
#[derive(Deserialize, JsonSchema)]
pub struct ComputerControl {
    #[cfg_attr(target_os = "macos", doc = "AppleScript")]
    #[cfg_attr(windows, doc = "PowerShell")]
    #[cfg_attr(not(any(target_os = "macos", windows)), doc = "Bash, using xdotool (X11) or ydotool (Wayland)")]
    script: Option<String>,
    /// Arguments for Peekaboo, in place of a script
    #[cfg_attr(not(target_os = "macos"), schemars(skip))]
    command: Option<String>,
    /// Afterwards, or by itself
    #[serde(default)]
    capture_screenshot: bool,
    #[serde(default)]
    save_output: bool,
}

impl ComputerControl {
    fn script(self) -> Result<Option<AutomationScript>> {
        let (language, script) = match (self.script, self.command, OS) {
            (Some(script), None, "macos") => (Language::AppleScript, script),
            (Some(script), None, "windows") => (Language::Powershell, script),
            (Some(script), None, _) => (Language::Shell, script),
            (None, Some(command), "macos") => {
                let words = shlex::split(&command).ok_or_else(|| Error::invalid("`command` has an open quote"))?;
                (Language::Shell, script::shell_line(&Spawn::new("peekaboo").args(words))?)
            }
            (None, None, _) if self.capture_screenshot => return Ok(None),
            (_, _, "macos") => return Err(Error::invalid("give `script` or `command`, or `capture_screenshot` alone")),
            _ => return Err(Error::invalid("give `script`, `capture_screenshot` or both")),
        };
        Ok(Some(AutomationScript { language, script, save_output: self.save_output }))
    }
}

impl Tool<Computer> for ComputerControl {
    const NAME: &'static str = "computer_control";

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let capture = self.capture_screenshot;
        let mut result = self.script()?.map(|script| script.run(computer, call)).transpose()?.unwrap_or_default();
        if capture {
            // The script has run, so its output is given whatever becomes of the picture.
            match screenshot(computer, call).context("cannot take a screenshot") {
                Ok(picture) => result.content.extend(picture),
                Err(error) => {
                    result.content.push(brant_sdk::Content::text(error.message));
                    result.is_error = true;
                }
            }
        }
        Ok(result)
    }

    fn preview(self, computer: &Computer, call: &Call) -> Result<Preview> {
        let capture = self.capture_screenshot.then(|| script::shell_line(&camera(Path::new("screen.png"))));
        let scripted = self.script()?.map(|script| script.preview(computer, call)).transpose()?;
        let lines = [scripted.and_then(|preview| preview.command), capture.transpose()?];
        Ok(script::running(lines.into_iter().flatten().collect::<Vec<_>>().join("\n")))
    }
}

fn screenshot(Computer { cache, .. }: &Computer, call: &Call) -> Result<Vec<brant_sdk::Content>> {
    let file = cache.keep("screen", "png", &[])?;
    let taken = script::finish(camera(&file), call).and_then(|finished| match finished.exit.success() {
        true => cache::show_picture(&files::read(&file)?, &file),
        false => Err(Error::other(finished.output.trim())),
    });
    taken.inspect_err(|_| drop(std::fs::remove_file(&file)))
}

fn camera(file: &Path) -> Spawn {
    let file = file.to_string_lossy();
    match OS {
        "macos" => Spawn::new("screencapture").args(["-x", &file]),
        "windows" => {
            Spawn::new("powershell").args(["-NoProfile", "-Command", WINDOWS_SCREENSHOT]).env("SCREENSHOT", file)
        }
        _ if std::env::var_os("WAYLAND_DISPLAY").is_some() => Spawn::new("grim").args([file]),
        _ => Spawn::new("scrot").args(["--overwrite", &file]),
    }
}
