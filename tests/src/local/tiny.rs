//! Tiny models, saved as `transformers` saves them: one that follows a script, and ones with random weights.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};

const WIDTH: usize = 64;
const HEAD: usize = 64;
const ROWS: usize = 320;
const CONTROLS: [&str; 6] =
    ["<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"];

pub struct Tiny {
    pub config: Value,
    tokens: Vec<String>,
    /// Each with its shape.
    tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Tiny {
    /// A norm's weights are larger than `weight` gives: those within a head by enough to make attention sharp.
    fn new(family: &str, depth: usize, mut weight: impl FnMut() -> f32) -> Self {
        // Only in Qwen2 must the heads add up to the width.
        let (heads, key_heads) = if family == "qwen2" { (1, 1) } else { (4, 2) };
        // A matrix of 256 columns is quantised as real ones are: to four bits or, in some layers, six.
        let hidden = if family == "smollm3" { 256 } else { WIDTH };
        let config = json!({"model_type": family, "hidden_size": WIDTH, "intermediate_size": hidden, "head_dim": HEAD,
            "num_attention_heads": heads, "num_key_value_heads": key_heads, "num_hidden_layers": depth, "vocab_size": ROWS,
            "max_position_embeddings": 8192, "rms_norm_eps": 1e-6, "rope_theta": 10000});
        let mut parts = vec![
            ("input_layernorm.weight", vec![WIDTH]),
            ("post_attention_layernorm.weight", vec![WIDTH]),
            ("self_attn.q_proj.weight", vec![heads * HEAD, WIDTH]),
            ("self_attn.k_proj.weight", vec![key_heads * HEAD, WIDTH]),
            ("self_attn.v_proj.weight", vec![key_heads * HEAD, WIDTH]),
            ("self_attn.o_proj.weight", vec![WIDTH, heads * HEAD]),
            ("mlp.gate_proj.weight", vec![hidden, WIDTH]),
            ("mlp.up_proj.weight", vec![hidden, WIDTH]),
            ("mlp.down_proj.weight", vec![WIDTH, hidden]),
        ];
        parts.extend(match family {
            "qwen3" => vec![("self_attn.q_norm.weight", vec![HEAD]), ("self_attn.k_norm.weight", vec![HEAD])],
            "qwen2" => vec![
                ("self_attn.q_proj.bias", vec![heads * HEAD]),
                ("self_attn.k_proj.bias", vec![key_heads * HEAD]),
                ("self_attn.v_proj.bias", vec![key_heads * HEAD]),
            ],
            _ => Vec::new(),
        });
        let layer =
            |index| parts.iter().map(move |(name, shape)| (format!("model.layers.{index}.{name}"), shape.clone()));
        let outer = ["model.embed_tokens.weight", "lm_head.weight"].map(|name| (name.into(), vec![ROWS, WIDTH]));
        let shapes = (0..depth).flat_map(layer).chain(outer).chain([("model.norm.weight".into(), vec![WIDTH])]);
        let tensors = shapes.map(|(name, shape)| {
            let base = if name.contains("_norm") {
                1.75
            } else if name.contains("norm") {
                1.0
            } else {
                0.0
            };
            let values = (0..shape.iter().product()).map(|_| base + weight()).collect();
            (name, (shape, values))
        });
        let tokens = (0..=255).map(|byte| spell(&[byte])).chain(CONTROLS.map(String::from)).collect();
        Self { config, tokens, tensors: tensors.collect() }
    }

    /// It writes the letters `a` to `z`, in an order that depends on every weight and on all that it has read.
    pub fn random(family: &str) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        // The fourth layer of SmolLM3 is unlike the others.
        let depth = if family == "smollm3" { 4 } else { 2 };
        let mut tiny = Self::new(family, depth, || (f32::from(random.u8(..)) - 127.5) / 400.0);
        let scores = tiny.tensors.get_mut("lm_head.weight").unwrap().1.chunks_mut(WIDTH);
        scores.enumerate().filter(|(token, _)| !(97..=122).contains(token)).for_each(|(_, row)| row.fill(0.0));
        tiny
    }

    /// At each step it would write the first of that step's pieces, and failing that the next. Once it has read a
    /// tool's result, it says `Done.` instead. A piece occurs once, and has several bytes.
    pub fn scripted(steps: &[&[&[u8]]]) -> Self {
        const HAS_RESULT: usize = WIDTH - 1;
        const IS_RESULT: usize = WIDTH - 2;
        let mut tiny = Self::new("qwen3", 1, || 0.0);
        // A token's embedding is the number of the step that follows it.
        let mut leads_to = vec![0; ROWS];
        for (step, pieces) in steps.iter().enumerate() {
            for (rank, piece) in pieces.iter().enumerate() {
                let token = tiny.token(piece);
                leads_to[token] = step + 1;
                tiny.set("lm_head", token, step, 2.0 - rank as f32 / 8.0);
            }
        }
        let [done, end, result] = ["Done.", "<|im_end|>", "<tool_response>"].map(|piece| tiny.token(piece.as_bytes()));
        (leads_to[done], leads_to[result]) = (steps.len(), IS_RESULT);
        leads_to.iter().enumerate().for_each(|(token, step)| tiny.set("model.embed_tokens", token, *step, 1.0));
        tiny.set("lm_head", end, steps.len(), 100.0);
        // With no queries, attention is an average over the whole prompt.
        tiny.set("model.layers.0.self_attn.v_proj", 0, IS_RESULT, 1.0);
        tiny.set("model.layers.0.self_attn.o_proj", HAS_RESULT, 0, 300.0);
        tiny.set("lm_head", done, HAS_RESULT, 10.0);
        tiny
    }

    fn token(&mut self, piece: &[u8]) -> usize {
        self.tokens.iter().position(|token| *token == spell(piece)).unwrap_or_else(|| {
            self.tokens.push(spell(piece));
            self.tokens.len() - 1
        })
    }

    fn set(&mut self, matrix: &str, row: usize, column: usize, value: f32) {
        let (shape, values) = self.tensors.get_mut(&format!("{matrix}.weight")).unwrap();
        values[row * shape[1] + column] = value;
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let (mut header, mut data) = (Map::new(), Vec::new());
        for (name, (shape, values)) in &self.tensors {
            let place = [data.len(), data.len() + 4 * values.len()];
            header.insert(name.clone(), json!({"dtype": "F32", "shape": shape, "data_offsets": place}));
            data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        }
        let header = Value::from(header).to_string();
        let vocabulary: Map<_, _> = self.tokens.iter().zip(0..).map(|(token, id)| (token.clone(), json!(id))).collect();
        let added =
            CONTROLS.map(|name| json!({"id": vocabulary[name], "content": name, "special": name.contains('|')}));
        let tokenizer = json!({"added_tokens": added, "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}]},
            "model": {"vocab": vocabulary, "merges": []}});
        let files = [
            ("config.json", self.config.to_string().into()),
            ("model.safetensors", [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()),
            ("tokenizer.json", tokenizer.to_string().into()),
            ("tokenizer_config.json", b"{}".into()),
        ];
        files.map(|(name, bytes)| (name.into(), bytes)).into()
    }

    pub fn save(&self, folder: &Path) -> String {
        std::fs::create_dir_all(folder).unwrap();
        self.files().iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
        folder.to_str().unwrap().into()
    }
}

/// As byte-level tokenizers name their tokens.
fn spell(bytes: &[u8]) -> String {
    let letter = |byte: &u8| match u32::from(*byte) {
        byte @ 0..=32 => 256 + byte,
        byte @ 127..=160 => 162 + byte,
        173 => 323,
        byte => byte,
    };
    bytes.iter().filter_map(|byte| char::from_u32(letter(byte))).collect()
}
