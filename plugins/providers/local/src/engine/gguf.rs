//! A GGUF file's metadata and tensors, each checked against what the network expects.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use brant_sdk::{Context, Error, Result};
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::{QStorage, QTensor};
use candle_core::{Device, Tensor};
use memmap2::Mmap;

use super::mapped;

pub struct Gguf {
    /// A tensor leaves it when it is taken, so what remains is what the network has no place for.
    pub content: Content,
    file: Arc<Mmap>,
}

pub struct Matrix(QTensor);

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Arc::new(mapped::map(path)?);
        let content = Content::read(&mut Cursor::new(&file[..]));
        let what = "not a whole GGUF file, or quantised in a way that is not supported (Q4_K_M is)";
        Ok(Self { content: content.context(what)?, file })
    }

    pub fn get<'a, T>(&'a self, key: &str, read: fn(&'a Value) -> candle_core::Result<T>) -> Result<T> {
        let value = self.content.metadata.get(key).ok_or_else(|| Error::invalid(format_args!("it has no `{key}`")))?;
        read(value).context(key)
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.content.tensor_infos.contains_key(tensor)
    }

    pub fn matrix(&mut self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        QTensor::new(self.take(name, &[rows, columns])?, (rows, columns)).map(Matrix).context(name)
    }

    pub fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>> {
        let tensor = QTensor::new(self.take(name, &[length])?, length);
        tensor.and_then(|tensor| tensor.dequantize(&Device::Cpu)?.to_vec1()).context(name)
    }

    fn take(&mut self, name: &str, shape: &[usize]) -> Result<QStorage> {
        let info = self.content.tensor_infos.remove(name).filter(|info| info.shape.dims() == shape);
        let info = info.ok_or_else(|| Error::invalid(format_args!("it has no tensor `{name}` of shape {shape:?}")))?;
        let count = shape.iter().fold(1_usize, |count, length| count.saturating_mul(*length));
        let size = (count / info.ggml_dtype.block_size()).saturating_mul(info.ggml_dtype.type_size());
        let start = self.content.tensor_data_offset.saturating_add(info.offset) as usize;
        mapped::blocks(&self.file, start..start.saturating_add(size), info.ggml_dtype).map(QStorage::Cpu).context(name)
    }
}

impl Matrix {
    /// Multiplies each row of `input` by the matrix.
    pub fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let width = self.0.shape().dims()[1];
        #[cfg(target_arch = "x86_64")]
        if let Some(output) = super::avx2::multiply(self.0.dtype(), &self.0.data().map_err(Error::other)?, input, width)
        {
            return Ok(output);
        }
        let input = Tensor::from_slice(input, (input.len() / width, width), &Device::Cpu);
        values(input.and_then(|input| input.apply_op1_no_bwd(&self.0)))
    }

    pub fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        values(Tensor::new(indices, &Device::Cpu).and_then(|indices| self.0.embedding(&indices)))
    }
}

fn values(tensor: candle_core::Result<Tensor>) -> Result<Vec<f32>> {
    tensor.and_then(|tensor| tensor.flatten_all()?.to_vec1()).map_err(Error::other)
}
