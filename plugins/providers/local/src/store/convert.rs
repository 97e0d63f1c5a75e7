//! A folder as `transformers` saves it, quantised once into a GGUF file.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use brant_sdk::adapt::{list, text};
use brant_sdk::{Call, Context, Error, Result};
use candle_core::Device;
use candle_core::quantized::gguf_file::{self, Value as Gguf};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::SliceSafetensors;
use rayon::prelude::*;
use serde_json::Value;

use super::{entries, file_name};
use crate::{engine, report, unsupported};

/// GGUF's names for the parts of a model.
const PARTS: [(&str, &str); 14] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// Whether a conversion reads a file of this name.
pub fn needs(name: &str) -> bool {
    ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"].contains(&name)
        || (name.starts_with("model") && name.ends_with(".safetensors"))
}

/// Fails if `config.json` describes a model that cannot run here.
pub fn check(config: &Value) -> Result<()> {
    let scaling = [&config["rope_scaling"], &config["rope_parameters"]].into_iter().find(|it| !it.is_null());
    match text(&config["model_type"]) {
        _ if scaling.is_some_and(|it| it["rope_type"] != "default") => Err(unsupported("`rope_scaling`")),
        _ if !config["quantization_config"].is_null() => Err(unsupported("`quantization_config`")),
        "smollm3" if !rotates_as_usual(config) => Err(unsupported("this choice of `no_rope_layers`")),
        "llama" | "qwen2" | "qwen3" | "smollm3" => Ok(()),
        other => Err(unsupported(format_args!("the architecture `{other}`"))),
    }
}

/// Whether a SmolLM3 leaves out rotation in the layers in which the engine does. Despite its name, `no_rope_layers` has
/// 1 for a layer that rotates.
fn rotates_as_usual(config: &Value) -> bool {
    let usual = engine::SMOLLM3_UNROTATED_EVERY;
    match config["no_rope_layers"].as_array() {
        Some(layers) => layers.iter().zip(1_usize..).all(|(flag, number)| (flag == 0) == number.is_multiple_of(usual)),
        None => config.get("no_rope_layer_interval").is_none_or(|interval| interval == usual),
    }
}

/// Gives the new file, which is in `scratch`.
pub fn to_gguf(call: &Call, folder: &Path, scratch: &Path) -> Result<PathBuf> {
    let config = json(folder, "config.json")?;
    check(&config)?;
    let metadata = [dimensions(&config).context("config.json")?, vocabulary(folder, &config)?].concat();
    let tensors = tensors(call, folder, &config)?;
    let path = scratch.join("converted.gguf");
    let mut file = BufWriter::new(File::create(&path)?);
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    gguf_file::write(&mut file, &metadata, &tensors).context(path.display())?;
    file.into_inner().context(path.display())?.sync_all()?;
    Ok(path)
}

fn json(folder: &Path, name: &str) -> Result<Value> {
    serde_json::from_str(&brant_sdk::text::read(folder.join(name)).context(name)?).context(name)
}

fn dimensions(config: &Value) -> Result<Vec<(String, Gguf)>> {
    let family = text(&config["model_type"]);
    let number = |key: &str| {
        let value = config[key].as_f64().or(config["rope_parameters"][key].as_f64());
        value.ok_or_else(|| Error::invalid(format_args!("`{key}` must be a number")))
    };
    let (width, heads) = (number("hidden_size")?, number("num_attention_heads")?);
    let head_width = number("head_dim").unwrap_or(width / heads);
    let counts = [
        ("block_count", number("num_hidden_layers")?),
        ("context_length", number("max_position_embeddings")?),
        ("embedding_length", width),
        ("feed_forward_length", number("intermediate_size")?),
        ("attention.head_count", heads),
        ("attention.head_count_kv", number("num_key_value_heads").unwrap_or(heads)),
        ("attention.key_length", head_width),
        ("attention.value_length", head_width),
    ];
    let reals =
        [("attention.layer_norm_rms_epsilon", number("rms_norm_eps")?), ("rope.freq_base", number("rope_theta")?)];
    let values = counts.map(|(key, it)| (key, Gguf::U32(it as u32))).into_iter();
    let values = values.chain(reals.map(|(key, it)| (key, Gguf::F32(it as f32))));
    let values = values.map(|(key, value)| (format!("{family}.{key}"), value));
    Ok([("general.architecture".into(), Gguf::String(family.into()))].into_iter().chain(values).collect())
}

fn vocabulary(folder: &Path, config: &Value) -> Result<Vec<(String, Gguf)>> {
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    const USER_DEFINED: i32 = 4;
    let tokenizer = json(folder, "tokenizer.json")?;
    let splitter = match text(&config["model_type"]) {
        "llama" if tokenizer["pre_tokenizer"]["pretokenizers"][0]["type"] == "Digits" => "smollm",
        "llama" => return Err(unsupported("its tokenizer")),
        "smollm3" => "smaug-bpe",
        _ => "qwen2",
    };
    let words = tokenizer["model"]["vocab"].as_object().into_iter().flatten();
    let added = list(&tokenizer["added_tokens"]).iter().map(|token| {
        (token["id"].as_u64(), (text(&token["content"]), if token["special"] == true { CONTROL } else { USER_DEFINED }))
    });
    let known: HashMap<_, _> = words.map(|(word, id)| (id.as_u64(), (word.as_str(), NORMAL))).chain(added).collect();
    // The embedding is padded to a round number of rows.
    let rows = config["vocab_size"].as_u64().filter(|rows| *rows < 2 * known.len() as u64);
    let rows = rows.ok_or_else(|| Error::invalid("`vocab_size` in config.json does not fit tokenizer.json"))?;
    let token =
        |id| known.get(&Some(id)).map_or((format!("[PAD{id}]"), NORMAL), |(word, kind)| (word.to_string(), *kind));
    let (tokens, kinds) = (0..rows).map(token).map(|(word, kind)| (Gguf::String(word), Gguf::I32(kind))).unzip();
    let merge =
        |merge: &Value| merge.as_str().map_or_else(|| format!("{} {}", text(&merge[0]), text(&merge[1])), Into::into);
    let template = brant_sdk::text::read(folder.join("chat_template.jinja"))
        .or_else(|_| json(folder, "tokenizer_config.json").map(|settings| text(&settings["chat_template"]).into()));
    let values = [
        ("ggml.model", Gguf::String("gpt2".into())),
        ("ggml.pre", Gguf::String(splitter.into())),
        ("ggml.tokens", Gguf::Array(tokens)),
        ("ggml.token_type", Gguf::Array(kinds)),
        ("ggml.merges", Gguf::Array(list(&tokenizer["model"]["merges"]).iter().map(merge).map(Gguf::String).collect())),
        ("chat_template", Gguf::String(template?)),
    ];
    Ok(values.map(|(key, value)| (format!("tokenizer.{key}"), value)).into())
}

fn tensors(call: &Call, folder: &Path, config: &Value) -> Result<Vec<(String, QTensor)>> {
    let files = entries(folder).filter(|file| needs(&file_name(file)) && file_name(file).ends_with(".safetensors"));
    let files: Vec<_> = files.map(|file| Ok((engine::map(&file)?, file_name(&file)))).collect::<Result<_>>()?;
    let files: Vec<_> =
        files.iter().map(|(map, name)| SliceSafetensors::new(map).context(name)).collect::<Result<_>>()?;
    let named = files.iter().flat_map(|file| file.tensors().into_iter().map(move |(name, _)| (name, file)));
    let is_tied = config["tie_word_embeddings"] == true;
    let mut sources: Vec<_> = named.filter(|(name, _)| !(is_tied && name == "lm_head.weight")).collect();
    if sources.is_empty() {
        return Err(Error::not_found("it holds no model.safetensors"));
    }
    sources.sort_by(|a, b| a.0.cmp(&b.0));
    let done = AtomicU64::new(0);
    let convert = |(name, file): &(String, &SliceSafetensors<'_>)| {
        report(call, "Quantising, once", done.fetch_add(1, Ordering::Relaxed), sources.len() as u64)?;
        quantise(file, name, config)
    };
    sources.par_iter().map(convert).collect()
}

/// With the choices of llama.cpp's Q4_K_M: four bits, and six where errors hurt most.
fn quantise(file: &SliceSafetensors<'_>, source: &str, config: &Value) -> Result<(String, QTensor)> {
    let (path, kind) = source.rsplit_once('.').unwrap_or_default();
    let numbered = path.strip_prefix("model.layers.").and_then(|rest| rest.split_once('.'));
    let (layer, part) = numbered.map_or((None, path), |(layer, part)| (layer.parse::<u64>().ok(), part));
    let part = PARTS.iter().find(|(name, _)| *name == part).map(|(_, part)| *part);
    let part = part.ok_or_else(|| unsupported(format_args!("a model with the tensor `{source}`")))?;
    let name = layer.map_or(format!("{part}.{kind}"), |layer| format!("blk.{layer}.{part}.{kind}"));

    let count = |key: &str| config[key].as_u64().unwrap_or_default();
    let (depth, heads) = (count("num_hidden_layers"), count("num_attention_heads"));
    let is_sensitive = layer.is_none_or(|layer| {
        ["attn_v", "ffn_down"].contains(&part)
            && (layer < depth / 8 || layer >= 7 * depth / 8 || (layer - depth / 8) % 3 == 2)
    });
    let tensor = file.load(source, &Device::Cpu).and_then(|mut tensor| {
        if ["llama", "smollm3"].contains(&text(&config["model_type"])) && ["attn_q", "attn_k"].contains(&part) {
            // In GGUF, these two rotate neighbouring dimensions, where here they rotate one half against the other.
            let heads = config["num_key_value_heads"].as_u64().filter(|_| part == "attn_k").unwrap_or(heads).max(1);
            let halves = tensor.reshape((heads as usize, 2, tensor.dim(0)? / heads as usize / 2, ()))?;
            tensor = halves.transpose(1, 2)?.reshape(tensor.shape())?;
        }
        let dtype = match *tensor.dims() {
            [_, width] if width % 256 != 0 => GgmlDType::Q8_0,
            [_, _] if is_sensitive => GgmlDType::Q6K,
            [_, _] => GgmlDType::Q4K,
            _ => GgmlDType::F32,
        };
        QTensor::quantize(&tensor, dtype)
    });
    Ok((name, tensor.context(source)?))
}
