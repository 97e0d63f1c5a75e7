//! Whether a model is a small one, which does better with few tools.

/// From so many parameters on, models cope with all the default tools.
const LARGE: f64 = 15e9;

/// Open models carry their size in their name, as `qwen3:8b` and `SmolLM2-360M` do. With no sign, a model is large.
pub fn is_small(name: &str, parameters: Option<u64>) -> bool {
    let parameters = parameters.map(|count| count as f64).or_else(|| parameters_in(name));
    parameters.is_some_and(|count| count < LARGE)
}

fn parameters_in(name: &str) -> Option<f64> {
    let name = name.to_lowercase();
    let in_word = |word: &str| {
        let word = word.trim_end_matches(".gguf");
        if let Some(billions) = word.strip_suffix('b') {
            return Some(billions.parse::<f64>().ok()? * 1e9);
        }
        // A low count of millions is the size of a context window, as in `sonnet[1m]`.
        word.strip_suffix('m')?.parse::<f64>().ok().filter(|millions| *millions >= 50.0).map(|millions| millions * 1e6)
    };
    name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter_map(in_word).reduce(f64::max)
}
