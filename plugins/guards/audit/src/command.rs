//! The `audit` subcommand: shows users what has been recorded of them.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use brant_sdk::audit::Setup;
use brant_sdk::{Call, Command, Error, Host, Open, Result};

use crate::attribute;
use crate::cursor::{self, Cursor};
use crate::delivery::{self, Delivery, Outcome};
use crate::entry::{self, Entry};
use crate::journal::{Journal, spool_folder};
use crate::spool::{Position, Spool};

const OPTIONS: &str = "\
Options:
      --session <ID>     Only this session and its subagents
      --format <FORMAT>  `text`, or `json` for every attribute, one record to a line [default: text]
      --send             Send the records that wait, and show none
  -h, --help             Print help";

pub struct AuditCommand {
    journal: Arc<Journal>,
    setup: Setup,
    /// Of the policies' trail and of the user's own, whichever is kept now.
    spools: [Spool; 2],
}

#[derive(Default)]
struct Options {
    session: Option<String>,
    is_json: bool,
    sends: bool,
    wants_help: bool,
}

impl Command for AuditCommand {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let setup = crate::setup(open)?;
        let data_dir = host.info()?.data_dir;
        let spools = [true, false].map(|is_required| Spool::new(spool_folder(&data_dir, is_required), setup.max_bytes));
        Ok(Self { journal: Arc::new(Journal::open(host, &setup)?), setup, spools })
    }

    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8> {
        let usage = format!("Usage: {} audit [OPTIONS]", self.journal.product);
        let options = match Options::parse(args) {
            Ok(options) => options,
            Err(mistake) => {
                eprintln!("error: {}\n\n{usage}\n\n{OPTIONS}", inert(&mistake));
                return Ok(2);
            }
        };
        if options.sends && !options.wants_help {
            return self.send(call).map(|()| 0);
        }
        let written = if options.wants_help {
            writeln!(io::stdout(), "Show what the audit trail has recorded of you\n\n{usage}\n\n{OPTIONS}")
        } else {
            self.show(&options).and_then(|()| self.report())
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(0),
        }
    }
}

impl AuditCommand {
    fn show(&self, options: &Options) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let mut sessions = Vec::from_iter(options.session.clone());
        let mut heading = String::new();
        let mut show_entry = |entry: Entry| {
            if options.session.is_some() && !joins(&mut sessions, &entry) {
                return Ok(());
            }
            if options.is_json {
                return writeln!(out, "{}", inert(&serde_json::to_string(&entry)?));
            }
            let own_heading = heading_of(&entry);
            if own_heading != heading {
                heading = own_heading;
                writeln!(out, "{}", inert(&heading))?;
            }
            write_entry(&mut out, &entry)
        };
        for spool in &self.spools {
            for_each_after(spool, Position::default(), &mut show_entry)?;
        }
        out.flush()
    }

    /// Says where the records go, and how many wait.
    fn report(&self) -> io::Result<()> {
        let spool = &self.journal.spool;
        if self.setup.collectors.is_empty() {
            eprintln!("Audit is off: no policy asks for it, and audit_endpoint is not set.");
        }
        for collector in &self.setup.collectors {
            let mut waiting = 0;
            for_each_after(spool, Cursor::read(spool, &cursor::name_of(collector))?.delivered, |_| {
                waiting += 1;
                Ok(())
            })?;
            let contents = if collector.contents { "with" } else { "without" };
            eprintln!("Records go to {}, {contents} contents. Waiting to be sent: {waiting}.", collector.endpoint);
        }
        Ok(())
    }

    fn send(&self, host: &Host) -> Result<()> {
        let mut failures = Vec::new();
        for mut delivery in Delivery::for_each(host, &self.journal, self.setup.clone())? {
            match delivery.attempt_despite_pause() {
                Outcome::AllSent => {}
                Outcome::Occupied => eprintln!("Another process is sending to {}.", delivery.endpoint()),
                Outcome::Failed(error) | Outcome::Refused(error) => failures.push(error.message),
            }
        }
        self.report()?;
        if failures.is_empty() { Ok(()) } else { Err(Error::other(format!("records wait: {}", failures.join("; ")))) }
    }
}

impl Options {
    fn parse(args: Vec<String>) -> Result<Self, String> {
        let mut options = Self::default();
        let mut words = args.iter().flat_map(|arg| arg.splitn(if arg.starts_with("--") { 2 } else { 1 }, '='));
        while let Some(word) = words.next() {
            match word {
                "--session" => options.session = Some(words.next().ok_or("--session needs a session's id")?.into()),
                "--format" => match words.next() {
                    Some(format @ ("text" | "json")) => options.is_json = format == "json",
                    _ => return Err("--format takes `text` or `json`".into()),
                },
                "--send" => options.sends = true,
                "-h" | "--help" => options.wants_help = true,
                other => return Err(format!("unexpected argument '{other}'")),
            }
        }
        Ok(options)
    }
}

fn for_each_after(spool: &Spool, mut from: Position, mut visit: impl FnMut(Entry) -> io::Result<()>) -> io::Result<()> {
    loop {
        let lines = spool.lines_after(from)?;
        let Some(last) = lines.last() else { return Ok(()) };
        from = last.end;
        delivery::parse(&lines).into_iter().try_for_each(&mut visit)?;
    }
}

/// Whether `entry` is of one of `sessions`, or of a subagent of one, which is then added to them.
fn joins(sessions: &mut Vec<String>, entry: &Entry) -> bool {
    let is_listed = |key| sessions.iter().any(|id| id == entry::text(entry, key));
    if is_listed(attribute::SESSION) {
        return true;
    }
    let is_subagent = is_listed(attribute::PARENT_SESSION);
    if is_subagent {
        sessions.push(entry::text(entry, attribute::SESSION).into());
    }
    is_subagent
}

fn heading_of(entry: &Entry) -> String {
    let parts = [
        ("Session ", attribute::SESSION),
        ("under ", attribute::PARENT_SESSION),
        ("of ", attribute::USER_NAME),
        ("as ", attribute::OWNER),
        ("on ", attribute::HOST),
        ("in ", attribute::WORKING_DIR),
    ];
    let present = parts.iter().filter(|(_, key)| entry.contains_key(*key));
    present.map(|(before, key)| format!("{before}{}", entry::text(entry, key))).collect::<Vec<_>>().join(" ")
}

fn write_entry(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let time = entry::text(entry, attribute::TIME);
    let seconds = time.split('.').next().unwrap_or(time);
    let event = entry::text(entry, attribute::EVENT).trim_start_matches("audit.");
    let line = format!("  {seconds}Z  {event:13}  {}", entry::summary(entry));
    writeln!(out, "{}", inert(line.trim_end()))?;
    for line in entry::text(entry, attribute::CONTENT).lines() {
        writeln!(out, "    | {}", inert(line))?;
    }
    Ok(())
}

/// `text` with escapes for all that a terminal would obey, or that reorders a line. They are good in JSON too.
fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character {
            '\n' => shown += "\\n",
            '\t' => shown += "\\t",
            _ if character.is_control() || reorders => shown += &format!("\\u{:04x}", u32::from(character)),
            _ => shown.push(character),
        }
    }
    shown
}
