//! Reading `data/models.tsv`, whose second line names its columns.

use std::collections::BTreeMap;

use brant_sdk::provider::ModelFacts;

use super::name::key;
use super::price::{Price, Rates};

const SNAPSHOT: &str = include_str!("../../data/models.tsv");

/// Nobody runs these makers' models on a machine of their own, so any other provider of one is a reseller.
const MAKERS: [&str; 4] = ["anthropic", "google", "openai", "xai"];
const OPEN_MODELS: [&str; 2] = ["gemma", "gpt-oss"];

#[derive(Default)]
pub struct Row {
    pub facts: ModelFacts,
    pub price: Option<Price>,
    pub takes_pictures: Option<bool>,
    /// It is about the provider in use, and not about the model's maker.
    pub is_providers_own: bool,
}

/// The provider's own row for the model, under this name or another spelling, and else the maker's.
pub fn find(provider: &str, model: &str) -> Row {
    let name = model.to_lowercase();
    let wanted = key(&name);
    let first_word = wanted.split('-').next().unwrap_or_default();
    // One plain word, such as `chat`, is anyone's name for a model.
    let is_plain_word = wanted.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_anyones = is_plain_word || OPEN_MODELS.iter().any(|family| wanted.contains(family));
    let mut own = None;
    let mut makers = None;
    for line in SNAPSHOT.lines() {
        let Some((providers, rest)) = line.split_once('\t') else { continue };
        let is_own = providers.split(' ').any(|id| id == provider);
        if !is_own && (is_anyones || !MAKERS.contains(&providers)) {
            continue;
        }
        let (listed, columns) = rest.split_once('\t').unwrap_or((rest, ""));
        if is_own && listed == name {
            return read(columns, true);
        }
        // Making a key is slow beside this test, and every start-up comes this way.
        if !is_plain_word && listed.contains(first_word) && key(listed) == wanted {
            let best = if is_own { &mut own } else { &mut makers };
            // An alias comes before its dated forms.
            best.get_or_insert(columns);
        }
    }
    own.or(makers).map(|columns| read(columns, own.is_some())).unwrap_or_default()
}

fn read(columns: &str, is_providers_own: bool) -> Row {
    let mut columns = columns.split('\t');
    let [window, output_limit, input, output, cache_read, cache_write, abilities, efforts, _retires, long_prompt] =
        std::array::from_fn(|_| columns.next().unwrap_or_default());
    let price =
        rates([input, output, cache_read, cache_write]).map(|rates| Price { rates, long_prompt: tier(long_prompt) });
    let abilities = signed(abilities);
    let can = |ability: &str| abilities.get(ability).copied();
    Row {
        facts: ModelFacts {
            context_limit: window.parse().ok(),
            output_limit: output_limit.parse().ok(),
            reasoning: can("reasoning"),
            adaptive_thinking: can("adaptive_thinking"),
            temperature: can("temperature"),
            // A reseller may well offer another format than the maker.
            chat_completions: can("chat_completions").filter(|_| is_providers_own),
            efforts: signed(efforts),
        },
        price,
        takes_pictures: can("pictures"),
        is_providers_own,
    }
}

fn rates(per_million: [&str; 4]) -> Option<Rates> {
    let [input, output, cache_read, cache_write] = per_million.map(|it| it.parse::<f64>().ok().map(|usd| usd / 1e6));
    Some(Rates { input: input?, output: output?, cache_read, cache_write })
}

/// Reads a number of tokens and four prices, with commas.
fn tier(column: &str) -> Option<(u64, Rates)> {
    let mut fields = column.split(',');
    Some((fields.next()?.parse().ok()?, rates(std::array::from_fn(|_| fields.next().unwrap_or_default()))?))
}

/// Reads words such as `+low -max`.
fn signed(words: &str) -> BTreeMap<String, bool> {
    words.split_whitespace().map(|word| (word[1..].into(), word.starts_with('+'))).collect()
}
