//! The many names of one model.

/// One spelling for a model that vendors and gateways name in several: without the vendor, the region and the date.
pub fn key(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let mut name = name.trim_start_matches("databricks-").trim_start_matches("us-gov.").trim_end_matches("-latest");
    // Bedrock writes `us.anthropic.claude-x-20250101-v1:0`.
    while let Some((_, rest)) = name.split_once('.').filter(|(word, _)| word.bytes().all(|c| c.is_ascii_alphabetic())) {
        name = rest;
    }
    let name = with_dashes(name.trim_end_matches("-v1:0").trim_end_matches("-v1"));
    let words: Vec<_> = name.split('-').collect();
    let digits = |word: &str, count| word.len() == count && word.bytes().all(|c| c.is_ascii_digit());
    match words.as_slice() {
        [rest @ .., date] if digits(date, 8) => rest.join("-"),
        [rest @ .., year, month, day] if digits(year, 4) && digits(month, 2) && digits(day, 2) => rest.join("-"),
        _ => name,
    }
}

/// Versions are written `4.1`, `4-1` and, at Fireworks, `4p1`.
fn with_dashes(name: &str) -> String {
    let is_digit = |at: usize| name.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let dashed = name.char_indices().map(|(at, character)| match character {
        '.' | '@' => '-',
        'p' if at > 0 && is_digit(at - 1) && is_digit(at + 1) => '-',
        other => other,
    });
    dashed.collect()
}

#[test]
fn vendors_names_meet_the_catalogues() {
    for (used, listed) in [
        ("gpt-4.1-2025-04-14", "openai/gpt-4.1"),
        ("claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5"),
        ("claude-sonnet-4-5@20250929", "anthropic/claude-sonnet-4.5"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic/claude-sonnet-4.5"),
        ("databricks-claude-sonnet-4-5", "anthropic/claude-sonnet-4.5"),
        ("us-gov.anthropic.claude-opus-4-6-v1", "anthropic/claude-opus-4.6"),
        ("eu.amazon.nova-pro-v1:0", "amazon/nova-pro-v1"),
        ("accounts/fireworks/models/deepseek-v4p1-flash", "deepseek/deepseek-v4.1-flash"),
        ("models/Gemini-2.5-Pro", "google/gemini-2.5-pro"),
    ] {
        assert_eq!(key(used), key(listed));
    }
    assert_ne!(key("gpt-4.1"), key("openai/gpt-4.1-mini"));
    assert_ne!(key("qwen3:8b"), key("qwen/qwen3-8b"));
    assert_ne!(key("qwen/qwen3-8b:free"), key("qwen/qwen3-8b"));
}
