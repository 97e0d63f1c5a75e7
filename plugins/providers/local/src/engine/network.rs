//! The decoder that Llama, Qwen2, Qwen3 and SmolLM3 share.

use brant_sdk::{Error, Result};
use candle_core::quantized::gguf_file::Value;

use super::attention::{Head, LANES};
use super::gguf::{Gguf, Matrix};
use super::math::{add, gate, normalise, share};
use crate::unsupported;

/// Every fourth layer of SmolLM3 has no rotary embedding. A GGUF file does not say so.
pub const SMOLLM3_UNROTATED_EVERY: usize = 4;

pub struct Network {
    /// The most tokens that it was trained on at once.
    pub context: usize,
    shape: Shape,
    embedding: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// None if the embedding serves.
    output: Option<Matrix>,
}

struct Shape {
    width: usize,
    hidden: usize,
    heads: usize,
    key_heads: usize,
    head_width: usize,
    epsilon: f32,
    rope_base: f32,
    /// Whether rotation pairs a dimension with its neighbour, or with its like in the head's other half.
    rotates_neighbours: bool,
    /// Each layer whose number, from 1, is a multiple of this does not rotate.
    unrotated_every: Option<usize>,
}

struct Layer {
    rotates: bool,
    attention_norm: Vec<f32>,
    query: Projection,
    key: Projection,
    value: Projection,
    attention_output: Matrix,
    norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

struct Projection {
    matrix: Matrix,
    bias: Option<Vec<f32>>,
    head_norm: Option<Vec<f32>>,
}

/// What a network has read. Shortening `tokens` makes it forget the rest.
pub struct Memory {
    pub tokens: Vec<u32>,
    layers: Vec<Vec<Head>>,
}

impl Network {
    pub fn load(file: &mut Gguf) -> Result<Self> {
        let family = file.get("general.architecture", Value::to_string)?.clone();
        if !["llama", "qwen2", "qwen3", "smollm3"].contains(&family.as_str()) {
            return Err(unsupported(format_args!("the architecture `{family}`")));
        }
        let number = |key: &str| file.get(&format!("{family}.{key}"), Value::to_f32);
        let count = |key: &str| match file.get(&format!("{family}.{key}"), Value::to_u32)? {
            0 => Err(Error::invalid(format_args!("its `{key}` is 0"))),
            count => Ok(count as usize),
        };
        let (width, heads) = (count("embedding_length")?, count("attention.head_count")?);
        let shape = Shape {
            width,
            heads,
            hidden: count("feed_forward_length")?,
            key_heads: count("attention.head_count_kv").unwrap_or(heads),
            head_width: count("attention.key_length").unwrap_or(width / heads),
            epsilon: number("attention.layer_norm_rms_epsilon")?,
            rope_base: number("rope.freq_base").unwrap_or(10_000.0),
            rotates_neighbours: family == "llama" || family == "smollm3",
            unrotated_every: (family == "smollm3").then_some(SMOLLM3_UNROTATED_EVERY),
        };
        if shape.head_width == 0 || !shape.head_width.is_multiple_of(LANES) || !heads.is_multiple_of(shape.key_heads) {
            return Err(unsupported("the shape of its attention heads"));
        }
        let (context, depth) = (count("context_length")?, count("block_count")?);
        let tokens = file.get("tokenizer.ggml.tokens", Value::to_vec)?.len();
        let network = Self {
            context,
            embedding: file.matrix("token_embd.weight", tokens, width)?,
            layers: (0..depth).map(|index| Layer::load(file, index, &shape)).collect::<Result<_>>()?,
            norm: file.vector("output_norm.weight", width)?,
            output: file.has("output.weight").then(|| file.matrix("output.weight", tokens, width)).transpose()?,
            shape,
        };
        match file.content.tensor_infos.keys().min() {
            Some(name) => Err(unsupported(format_args!("a model with the tensor `{name}`"))),
            None => Ok(network),
        }
    }

    pub fn memory(&self) -> Memory {
        Memory { tokens: Vec::new(), layers: vec![vec![Head::default(); self.shape.key_heads]; self.layers.len()] }
    }

    /// Reads one or more tokens after those in `memory`, and scores each token of the vocabulary as the next.
    pub fn read(&self, memory: &mut Memory, tokens: &[u32]) -> Result<Vec<f32>> {
        let (shape, start) = (&self.shape, memory.tokens.len());
        let turns = shape.turns(start..start + tokens.len());
        let mut state = self.embedding.rows(tokens)?;
        for (layer, heads) in self.layers.iter().zip(&mut memory.layers) {
            let gathered =
                layer.attend(&shape.normalised(&state, &layer.attention_norm), shape, heads, start, &turns)?;
            add(&mut state, &gathered);
            let recalled = layer.feed_forward(&shape.normalised(&state, &layer.norm))?;
            add(&mut state, &recalled);
        }
        memory.tokens.extend(tokens);
        let last = shape.normalised(&state[state.len() - shape.width..], &self.norm);
        self.output.as_ref().unwrap_or(&self.embedding).apply(&last)
    }
}

impl Shape {
    fn normalised(&self, rows: &[f32], weights: &[f32]) -> Vec<f32> {
        let mut rows = rows.to_vec();
        normalise(&mut rows, weights, self.epsilon);
        rows
    }

    /// For each position, the sine and cosine by which each pair of a head's dimensions is rotated.
    fn turns(&self, positions: std::ops::Range<usize>) -> Vec<Vec<(f32, f32)>> {
        let pairs = self.head_width / 2;
        let speed = |pair| self.rope_base.powf(-(pair as f32) / pairs as f32);
        positions.map(|position| (0..pairs).map(|pair| (position as f32 * speed(pair)).sin_cos()).collect()).collect()
    }

    fn rotate(&self, rows: &mut [f32], turns: &[Vec<(f32, f32)>]) {
        let (step, apart) = if self.rotates_neighbours { (2, 1) } else { (1, self.head_width / 2) };
        for (row, turns) in rows.chunks_mut(rows.len() / turns.len()).zip(turns) {
            for head in row.chunks_mut(self.head_width) {
                for (first, (sin, cos)) in (0..).step_by(step).zip(turns) {
                    let (x, y) = (head[first], head[first + apart]);
                    (head[first], head[first + apart]) = (x * cos - y * sin, x * sin + y * cos);
                }
            }
        }
    }
}

impl Layer {
    fn load(file: &mut Gguf, index: usize, shape: &Shape) -> Result<Self> {
        let Shape { width, hidden, heads, key_heads, head_width, .. } = *shape;
        let weight = |part: &str| format!("blk.{index}.{part}.weight");
        let mut projection = |part: &str, heads: usize| -> Result<_> {
            let mut optional = |name: String, length| file.has(&name).then(|| file.vector(&name, length)).transpose();
            Ok(Projection {
                bias: optional(format!("blk.{index}.{part}.bias"), heads * head_width)?,
                head_norm: optional(weight(&format!("{part}_norm")), head_width)?,
                matrix: file.matrix(&weight(part), heads * head_width, width)?,
            })
        };
        Ok(Self {
            rotates: shape.unrotated_every.is_none_or(|every| !(index + 1).is_multiple_of(every)),
            query: projection("attn_q", heads)?,
            key: projection("attn_k", key_heads)?,
            value: projection("attn_v", key_heads)?,
            attention_norm: file.vector(&weight("attn_norm"), width)?,
            attention_output: file.matrix(&weight("attn_output"), width, heads * head_width)?,
            norm: file.vector(&weight("ffn_norm"), width)?,
            gate: file.matrix(&weight("ffn_gate"), hidden, width)?,
            up: file.matrix(&weight("ffn_up"), hidden, width)?,
            down: file.matrix(&weight("ffn_down"), width, hidden)?,
        })
    }

    fn attend(
        &self,
        input: &[f32],
        shape: &Shape,
        heads: &mut [Head],
        start: usize,
        turns: &[Vec<(f32, f32)>],
    ) -> Result<Vec<f32>> {
        let project = |projection: &Projection| projection.apply(input, shape.epsilon);
        let (mut queries, mut keys, values) = (project(&self.query)?, project(&self.key)?, project(&self.value)?);
        if self.rotates {
            shape.rotate(&mut queries, turns);
            shape.rotate(&mut keys, turns);
        }
        for (at, (key, value)) in keys.chunks(shape.head_width).zip(values.chunks(shape.head_width)).enumerate() {
            heads[at % shape.key_heads].write(start + at / shape.key_heads, key, value);
        }
        // All queries of a head go to one thread, whose cache then holds that head's keys and values.
        let mut by_head: Vec<_> = heads.iter().map(|head| (head, Vec::new())).collect();
        for (at, query) in queries.chunks_mut(shape.head_width).enumerate() {
            let head = at % shape.heads / (shape.heads / shape.key_heads);
            by_head[head].1.push((query, start + at / shape.heads + 1));
        }
        share(by_head.into_iter(), |(head, queries)| {
            queries.into_iter().for_each(|(query, length)| head.attend(query, length));
        });
        self.attention_output.apply(&queries)
    }

    fn feed_forward(&self, input: &[f32]) -> Result<Vec<f32>> {
        let mut hidden = self.gate.apply(input)?;
        gate(&mut hidden, &self.up.apply(input)?);
        self.down.apply(&hidden)
    }
}

impl Projection {
    fn apply(&self, input: &[f32], epsilon: f32) -> Result<Vec<f32>> {
        let mut output = self.matrix.apply(input)?;
        self.bias.iter().for_each(|bias| add(&mut output, bias));
        self.head_norm.iter().for_each(|weights| normalise(&mut output, weights, epsilon));
        Ok(output)
    }
}
