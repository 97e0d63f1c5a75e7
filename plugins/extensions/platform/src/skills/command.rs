//! The `skills` subcommand.

use std::io::{self, Write};

use brant_sdk::{Call, Command, Host, Open, Result};

use super::Skills;

const MAX_DESCRIPTION_CHARS: usize = 60;
const BYTES_PER_TOKEN: u64 = 4;

impl Command for Skills {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Self::find(host, &open.working_dir)
    }

    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8> {
        let name = call.info()?.name;
        let usage = format!("List the skills that a session in this folder would have\n\nUsage: {name} skills list");
        let text = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["list"] if self.is_empty() => "There are no skills.".into(),
            ["list"] => self.table(),
            ["help"] | [.., "-h" | "--help"] => usage,
            _ => {
                eprintln!("{usage}");
                return Ok(2);
            }
        };
        match writeln!(io::stdout(), "{text}") {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(0),
        }
    }
}

impl Skills {
    fn table(&self) -> String {
        let tokens = |bytes: u64| format!("~{}", bytes.div_ceil(BYTES_PER_TOKEN));
        let mut rows = vec![["Name", "Description", "Tokens listed", "Tokens loaded", "Location"].map(String::from)];
        for (name, skill) in &self.0 {
            let description = match skill.description.char_indices().nth(MAX_DESCRIPTION_CHARS) {
                Some((end, _)) => format!("{}…", &skill.description[..end]),
                None => skill.description.clone(),
            };
            let listed = tokens(if skill.is_for_model { (name.len() + skill.description.len()) as u64 } else { 0 });
            let loaded = tokens(skill.file.metadata().map_or(0, |file| file.len()));
            let row = [
                name.clone(),
                description,
                listed,
                loaded,
                skill.dir.as_ref().unwrap_or(&skill.file).display().to_string(),
            ];
            rows.push(row.map(|cell| cell.replace(char::is_control, "\u{fffd}")));
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
        let widths: [usize; 5] = std::array::from_fn(width);
        let line = |row: &[String; 5]| {
            let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            cells.trim_end().to_owned()
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
