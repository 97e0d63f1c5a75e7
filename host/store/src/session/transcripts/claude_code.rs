//! A file of `~/.claude/projects`. Its rows form a tree, and a reply has a row for each block.

use std::collections::HashSet;

use brant_sdk::Result;
use brant_sdk::chat::{Part, Role};
use serde_json::Value;

use super::{Link, Log, Rows, Transcript, branch, call, entry, image, output, parts, reasoning, summary, text};
use crate::entry::Audience;

/// What a first reading of the rows shows.
#[derive(Default)]
struct Survey {
    links: Vec<Link>,
    /// For each row, the id of the reply that it is a block of.
    replies: Vec<Option<Box<str>>>,
    /// The indexes of the rows that are messages.
    messages: Vec<usize>,
    last_of_main_chain: Option<usize>,
    title: Option<String>,
    working_dir: Option<String>,
}

fn survey(rows: &mut Rows<'_>) -> Result<Survey> {
    let mut survey = Survey::default();
    for index in 0..rows.count() {
        let row = rows.get(index)?;
        // A compaction has no parent, and names the row before it apart.
        survey.links.push(Link::new(&row["uuid"], row["parentUuid"].as_str().or(row["logicalParentUuid"].as_str())));
        survey.replies.push(row["message"]["id"].as_str().map(Into::into));
        if let Some(title) = row["customTitle"].as_str() {
            survey.title = Some(title.into());
        }
        if (row["type"] == "user" || row["type"] == "assistant") && row["uuid"].is_string() {
            survey.messages.push(index);
            if row["isSidechain"] != true {
                survey.last_of_main_chain = Some(index);
            }
            if survey.working_dir.is_none() {
                survey.working_dir = row["cwd"].as_str().map(Into::into);
            }
        }
    }
    Ok(survey)
}

pub fn read(rows: &mut Rows<'_>, log: &mut Log) -> Result<Transcript> {
    let Survey { links, replies, messages, last_of_main_chain, title, working_dir } = survey(rows)?;
    let id_of = |index: &usize| links[*index].id.as_deref();
    // A subagent's own file has side chains alone.
    let branch = branch(&links, last_of_main_chain.or(messages.last().copied()));
    let mut kept: HashSet<_> = branch.iter().filter_map(id_of).collect();
    let replies: HashSet<_> = branch.iter().filter_map(|index| replies[*index].as_deref()).collect();

    for index in &messages {
        let row = &rows.get(*index)?;
        let message = &row["message"];
        let id = id_of(index).unwrap_or_default();
        // Calls that ran side by side, and their results, hang beside the branch.
        let is_of_reply = message["id"].as_str().is_some_and(|id| replies.contains(id));
        let is_result = message["content"][0]["type"] == "tool_result"
            && row["parentUuid"].as_str().is_some_and(|parent| kept.contains(parent));
        if !(kept.contains(id) || is_of_reply || is_result) || row["isApiErrorMessage"] == true {
            continue;
        }
        kept.insert(id);
        let parts = parts(&message["content"], part);
        if row["isCompactSummary"] == true {
            log.push(summary(row, parts))?;
            continue;
        }
        let mut entry = entry(row, if row["type"] == "user" { Role::User } else { Role::Assistant }, parts);
        if row["isMeta"] == true {
            entry.meta.audience = Audience::Model;
        }
        log.push(entry)?;
    }
    let id = messages.first().and_then(id_of).unwrap_or_default().into();
    Ok(Transcript { id, title, working_dir: working_dir.unwrap_or_default() })
}

fn part(block: &Value) -> Option<Part> {
    match block["type"].as_str()? {
        "text" => text(&block["text"]),
        "thinking" => reasoning(&block["thinking"]),
        "image" => Some(image(block["source"]["data"].as_str()?, block["source"]["media_type"].as_str()?)),
        "tool_use" => Some(call(&block["id"], &block["name"], block["input"].to_string())),
        "tool_result" => Some(output(&block["tool_use_id"], parts(&block["content"], part), block["is_error"] == true)),
        _ => None,
    }
}
