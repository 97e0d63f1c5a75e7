//! The `web` command: starts `serve`, and hands its client to a browser.
#![forbid(unsafe_code)]

mod site;

use std::io::{self, BufRead, BufReader, Write};
use std::net::Ipv4Addr;
use std::process::{self, Child, Stdio};
use std::thread::JoinHandle;
use std::{fs, iter, thread};

use brant_sdk::service::HostInfo;
use brant_sdk::{Call, Command, Context, Error, Host, Open, Result};
use clap::Parser;
use tempfile::NamedTempFile;
use tiny_http::Server;

use crate::site::Site;

brant_sdk::export!(include_str!("../manifest.json"), command: Web);

/// Open the app in your browser
#[derive(Parser)]
struct Args {
    /// The page's port on 127.0.0.1; by default a free one
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    #[arg(long, hide = true)]
    until_stdin_closes: bool,
}

struct Web;

impl Command for Web {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8> {
        let info = call.info()?;
        match Args::try_parse_from(iter::once(format!("{} web", info.name)).chain(args)) {
            Ok(args) => run(&info, &args),
            Err(error) => Ok(error.print().map(|()| error.exit_code() as u8)?),
        }
    }
}

fn run(info: &HostInfo, args: &Args) -> Result<u8> {
    let server = Server::http((Ipv4Addr::LOCALHOST, args.port)).map_err(|error| {
        Error::other(format_args!("cannot listen on port {}: {error}; choose another with --port", args.port))
    })?;
    let host = server.server_addr().to_string();
    let secret = random()?;
    let (mut agent, relay) = start_agent(info, args, &host, &secret)?;
    let Some(address) = agent.stdout.take().and_then(|out| BufReader::new(out).lines().next()) else {
        let _ = relay.join();
        return Err(Error::other(format_args!("`{} serve` did not start", info.name)));
    };
    let ticket = random()?;
    let entrance = format!("http://{host}/#ticket={ticket}");
    let mut site = Site::new(host, &address?, &secret, ticket);
    writeln!(io::stdout(), "{entrance}")?;
    if !args.until_stdin_closes {
        eprintln!("{} is at this address, which lets one browser in. Press Ctrl-C to stop.", info.display_name);
    }
    let signpost = if args.no_open { None } else { Some(open_browser(info, &entrance)?) };
    thread::spawn(move || {
        let mut signpost = signpost;
        for request in server.incoming_requests() {
            site.answer(request);
            signpost.take_if(|_| site.was_entered());
        }
    });
    // `wait` would close it, which tells the agent that this process has gone.
    let _lifeline = agent.stdin.take();
    Ok(u8::from(!agent.wait()?.success()))
}

/// With the thread that passes on its warnings.
fn start_agent(info: &HostInfo, args: &Args, host: &str, secret: &str) -> Result<(Child, JoinHandle<()>)> {
    let mut agent = process::Command::new(&info.executable)
        .args(["serve", "--port", "0", "--enable-scheduler", "--until-stdin-closes", "--allowed-origin"])
        .arg(format!("http://{host}"))
        .env(format!("{}_SERVER__SECRET_KEY", info.name.to_uppercase().replace('-', "_")), secret)
        .stdin(if args.until_stdin_closes { Stdio::inherit() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        // Given the terminal itself, the agent would take the user to be there, and wait for them.
        .stderr(Stdio::piped())
        .spawn()
        .context(info.executable.display())?;
    let mut warnings = agent.stderr.take();
    let relay = thread::spawn(move || {
        if let Some(warnings) = &mut warnings {
            let _ = io::copy(warnings, &mut io::stderr());
        }
    });
    Ok((agent, relay))
}

/// Other users can read a browser's command line, so it is given a private file that leads to the address.
fn open_browser(info: &HostInfo, entrance: &str) -> Result<NamedTempFile> {
    fs::create_dir_all(&info.data_dir).context(info.data_dir.display())?;
    let mut file = tempfile::Builder::new().prefix("open-").suffix(".html").tempfile_in(&info.data_dir)?;
    write!(file, r#"<!DOCTYPE html><meta http-equiv="refresh" content="0;url={entrance}">"#)?;
    if let Err(error) = open::that_detached(file.path()) {
        eprintln!("No browser could be started ({error}). Open the address yourself.");
    }
    Ok(file)
}

fn random() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| Error::other(format_args!("no random numbers: {error}")))?;
    Ok(hex::encode(bytes))
}
