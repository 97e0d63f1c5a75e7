//! The `desktop` command: shows what `web` serves in the system's webview.
#![forbid(unsafe_code)]

mod icon;
mod launcher;
mod window;

use std::io::{BufRead, BufReader};
use std::iter;
use std::process::{self, Child, Stdio};

use brant_sdk::service::HostInfo;
use brant_sdk::{Call, Command, Context, Error, Host, Open, Result};
use clap::Parser;
use url::{Url, form_urlencoded};

brant_sdk::export!(include_str!("../manifest.json"), command: Desktop);

/// Open the app in a window of its own
#[derive(Parser)]
struct Args {
    /// A recipe's link, which is shown before anything runs
    link: Option<Url>,
    /// Add the app to the system's launcher, and have it open recipe links
    #[arg(long, exclusive = true)]
    install: bool,
    /// Undo --install
    #[arg(long, exclusive = true)]
    uninstall: bool,
}

struct Desktop;

impl Command for Desktop {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8> {
        let info = call.info()?;
        match Args::try_parse_from(iter::once(format!("{} desktop", info.name)).chain(args)) {
            Ok(Args { install: true, .. }) => launcher::install(&info)?,
            Ok(Args { uninstall: true, .. }) => launcher::uninstall(&info)?,
            Ok(Args { link, .. }) => run(&info, link.as_ref())?,
            Err(error) => return Ok(error.print().map(|()| error.exit_code() as u8)?),
        }
        Ok(0)
    }
}

fn run(info: &HostInfo, link: Option<&Url>) -> Result<()> {
    if link.is_some_and(|link| link.host_str() != Some("recipe")) {
        return Err(Error::invalid(format_args!("expected a link such as {}://recipe?config=...", info.name)));
    }
    let mut web = start(info, &["web", "--no-open", "--until-stdin-closes"])?;
    let shown = address(info, &mut web, link).and_then(|address| window::show(info, &address));
    // This closes its input, which ends it.
    web.wait()?;
    shown
}

fn address(info: &HostInfo, web: &mut Child, link: Option<&Url>) -> Result<Url> {
    let line = web.stdout.take().and_then(|out| BufReader::new(out).lines().next());
    let line = line.ok_or_else(|| Error::other(format_args!("`{} web` did not start", info.name)))??;
    let mut address = form_urlencoded::Serializer::for_suffix(line, 0);
    address.extend_pairs(link.map(|link| ("link", link.as_str())));
    Url::parse(&address.finish()).context("the app's address")
}

/// The host again, with pipes for its input and output.
fn start(info: &HostInfo, args: &[&str]) -> Result<Child> {
    let mut command = process::Command::new(&info.executable);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context(info.executable.display())
}
