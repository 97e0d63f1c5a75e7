//! Bans that name no tool, and so would bind nothing.

use crate::rule::Rule;
use crate::{Gate, StoredRule, Subject};
use brant_base::sync::lock;
use brant_config::settings::Settings;
use brant_sdk::guard::Action;
use brant_sdk::{Error, Result};
use brant_tools::{Tool, Toolset};

impl Gate {
    /// Fails on a ban that is a slip for one of the session's tools. A ban on any other name may be meant for an
    /// extension that this session lacks, so it gets a warning at most.
    pub fn check_bans(&self, settings: &Settings, toolset: &Toolset, has_usual_extensions: bool) -> Result<()> {
        let rules = lock(&self.shared.rules);
        let mut unusual = rules
            .bans()
            .map(|(_, rule)| rule)
            .filter(|rule| !rule.tool.is_common() && !rules.names_removed_tool(rule))
            .peekable();
        if unusual.peek().is_none() {
            return Ok(());
        }
        for rule in unusual.filter(|rule| !names_a_tool(rule, toolset)) {
            let name = rule.tool.as_str();
            let is_extension = |key: &str| {
                settings.extensions().iter().any(|it| it.key() == key) || self.app.plugins.extension(key).is_some()
            };
            let owner = name.split_once("__").map_or(name, |(owner, _)| owner);
            let has_all_tools = |tool: &Tool| tool.extension.config.available_tools.is_empty();
            let is_here = toolset.tools.iter().any(|tool| tool.extension.config.key() == owner && has_all_tools(tool));
            if !is_here && is_extension(owner) {
                continue;
            }
            // The user may be unable to mend a policy, and Claude Code's names are not ours to correct.
            let is_users = !rules.is_of_policy(rule) && !rules.is_of_claude_code(rule);
            let problem = format!("{}: the rule `{}` names no tool", rules.place_of(rule), rule.text);
            match toolset.tools.iter().find(|tool| is_slip_for(rule, tool)) {
                Some(tool) if is_users => {
                    return Err(Error::invalid(format_args!("{problem}; did you mean `{}`?", tool.name)));
                }
                Some(tool) => self.user.warn(format_args!("{problem}; it may mean `{}`", tool.name)),
                None if is_here || (has_usual_extensions && !name.contains("__")) => {
                    self.user.warn(format_args!("{problem} of this session"));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Fails on a ban under which no session would start. It joins this session's rules.
    pub fn check_new_ban(&self, new: &StoredRule, toolset: &Toolset) -> Result<()> {
        let mut rules = lock(&self.shared.rules);
        rules.replace_those_of_session(&[(new.verdict, new.text.clone())]);
        rules.check_no_ban_on_removed_tool()?;
        let rule = Rule::new(&new.text);
        if rule.tool.is_common() || rules.names_removed_tool(&rule) || names_a_tool(&rule, toolset) {
            return Ok(());
        }
        match toolset.tools.iter().find(|tool| is_slip_for(&rule, tool)) {
            Some(tool) => {
                Err(Error::invalid(format_args!("`{}` names no tool; did you mean `{}`?", rule.text, tool.name)))
            }
            None => Ok(()),
        }
    }
}

fn names_a_tool(rule: &Rule, toolset: &Toolset) -> bool {
    toolset.tools.iter().any(|tool| {
        let action = Action { extension: tool.extension.config.key(), tool: tool.name.clone(), ..Action::default() };
        rule.tool.forbids(&Subject::of("", tool, &action))
    })
}

fn is_slip_for(rule: &Rule, tool: &Tool) -> bool {
    let in_full = format!("{}__{}", tool.extension.config.key(), tool.info.name);
    let is_near = |name: &String| strsim::damerau_levenshtein(rule.tool.as_str(), &name.to_lowercase()) == 1;
    [&tool.name, &in_full].into_iter().any(is_near)
}
