//! Text to tokens and back.

use brant_sdk::{Context, Error, Result};
use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence};

use crate::call::OPEN;
use crate::engine::Gguf;
use crate::unsupported;

pub const START: &str = "<|im_start|>";
pub const END: &str = "<|im_end|>";
const STOPS: [&str; 4] = [START, END, "<|endoftext|>", "<|end_of_text|>"];

/// How a model learnt to be told of tools, and to call them. Each is a kind of ChatML.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Qwen,
    /// It has no tokens for calls and results, and writes its calls as a list.
    SmolLm2,
    /// Its system message has fixed headings, one of which turns thinking off.
    SmolLm3,
}

pub struct Vocabulary {
    tokenizer: Tokenizer,
    pub dialect: Dialect,
    /// The tokens that end a reply.
    pub stops: Vec<u32>,
    /// Whether the model thinks unless its reply begins with an empty thought.
    pub may_think: bool,
}

impl Vocabulary {
    pub fn load(file: &mut Gguf) -> Result<Self> {
        let splitter = file.get("tokenizer.ggml.pre", Value::to_string)?.clone();
        if !["qwen2", "smollm", "smaug-bpe"].contains(&splitter.as_str()) {
            return Err(unsupported(format_args!("the tokenizer `{splitter}`")));
        }
        let is_smollm3 = file.get("general.architecture", Value::to_string)? == "smollm3";
        if is_smollm3 {
            // It was trained with each word of its vocabulary as one token, whatever the merges make of the word.
            file.content.metadata.insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
        }
        let mut tokenizer = Tokenizer::from_gguf(&file.content).context("its tokenizer")?;
        if splitter == "smollm" {
            // candle takes this one for GPT-2's, which keeps digits together and puts a space before the text.
            let steps = vec![Digits::new(true).into(), ByteLevel::new(false, false, true).into()];
            tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
        }
        // A file that holds a control token's name must not be able to end a message, or begin one.
        tokenizer.set_encode_special_tokens(true);
        if [START, END].iter().any(|name| tokenizer.token_to_id(name).is_none()) {
            return Err(unsupported("a chat format other than ChatML"));
        }
        let template = file.get("tokenizer.chat_template", Value::to_string);
        let dialect = match tokenizer.token_to_id(OPEN) {
            None => Dialect::SmolLm2,
            Some(_) if is_smollm3 => Dialect::SmolLm3,
            Some(_) => Dialect::Qwen,
        };
        Ok(Self {
            dialect,
            stops: STOPS.iter().filter_map(|name| tokenizer.token_to_id(name)).collect(),
            may_think: template.is_ok_and(|template| template.contains("enable_thinking")),
            tokenizer,
        })
    }

    pub fn token(&self, name: &str) -> Option<u32> {
        self.tokenizer.token_to_id(name)
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(Error::other)?.get_ids().into())
    }

    /// A token may hold only part of a character.
    pub fn bytes(&self, token: u32) -> Vec<u8> {
        // A token's name spells each byte that does not print as a character from U+0100 on.
        let hidden = |index| (0..=32).chain(127..=160).chain([173]).nth(index).unwrap_or(b'?');
        let byte = |letter: char| u8::try_from(letter).unwrap_or_else(|_| hidden(letter as usize - 256));
        self.tokenizer.id_to_token(token).unwrap_or_default().chars().map(byte).collect()
    }
}
