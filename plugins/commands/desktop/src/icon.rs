//! The brand's logo as a file, which is how a launcher and a window take it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_sdk::service::HostInfo;
use brant_sdk::{Context, Error, Result};
use serde_json::{Value, json};

const MARK: &str = include_str!("../../web/app/mark.svg");

pub fn save(info: &HostInfo) -> Result<PathBuf> {
    let brand = ask_for_brand(info)?;
    let logo = brand["logo"].as_str().and_then(|url| url.strip_prefix("data:image/")?.split_once(";base64,"));
    let (kind, bytes) = match logo {
        Some((kind, data)) => (kind.trim_end_matches("+xml"), STANDARD.decode(data).context("the brand's logo")?),
        None => ("svg", MARK.replace("currentColor", brand["accent"].as_str().unwrap_or("slategray")).into()),
    };
    let file = info.data_dir.join(format!("icon.{kind}"));
    fs::create_dir_all(&info.data_dir).and_then(|()| fs::write(&file, bytes)).context(file.display())?;
    Ok(file)
}

fn ask_for_brand(info: &HostInfo) -> Result<Value> {
    let mut agent = crate::start(info, &["acp"])?;
    let mut answer = Value::Null;
    if let (Some(mut input), Some(output)) = (agent.stdin.take(), agent.stdout.take()) {
        let mut output = BufReader::new(output).lines();
        for (method, params) in [("initialize", json!({"protocolVersion": 1})), ("_agent/info", json!({}))] {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))?;
            let line = output.next().ok_or_else(|| Error::other(format_args!("`{} acp` did not answer", info.name)))?;
            answer = serde_json::from_str(&line?)?;
        }
    }
    agent.wait()?;
    Ok(answer["result"].take())
}
