//! Weights that stay in their file. The engine would otherwise hold them twice: as read, and laid out for its kernels.
#![allow(unsafe_code)]

use std::fs::File;
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::{GgmlDType, GgmlType, QuantizedType, k_quants as k};
use candle_core::{CpuStorage, Result, bail};
use half::{bf16, f16};
use memmap2::Mmap;

pub fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: the map is only read. Our own files are replaced by renaming, and the manual tells users to leave
    // theirs alone while they are in use.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// The blocks of one tensor, at `bytes` of `file`.
pub fn blocks(file: &Arc<Mmap>, bytes: Range<usize>, dtype: GgmlDType) -> Result<Box<dyn QuantizedType>> {
    let of = match dtype {
        GgmlDType::F32 => Mapped::<f32>::boxed,
        GgmlDType::F16 => Mapped::<f16>::boxed,
        GgmlDType::BF16 => Mapped::<bf16>::boxed,
        GgmlDType::Q4_0 => Mapped::<k::BlockQ4_0>::boxed,
        GgmlDType::Q4_1 => Mapped::<k::BlockQ4_1>::boxed,
        GgmlDType::Q5_0 => Mapped::<k::BlockQ5_0>::boxed,
        GgmlDType::Q5_1 => Mapped::<k::BlockQ5_1>::boxed,
        GgmlDType::Q8_0 => Mapped::<k::BlockQ8_0>::boxed,
        GgmlDType::Q2K => Mapped::<k::BlockQ2K>::boxed,
        GgmlDType::Q3K => Mapped::<k::BlockQ3K>::boxed,
        GgmlDType::Q4K => Mapped::<k::BlockQ4K>::boxed,
        GgmlDType::Q5K => Mapped::<k::BlockQ5K>::boxed,
        GgmlDType::Q6K => Mapped::<k::BlockQ6K>::boxed,
        GgmlDType::Q8_1 | GgmlDType::Q8K => bail!("{dtype:?} is not a type for weights"),
    };
    of(file.clone(), bytes)
}

struct Mapped<T> {
    file: Arc<Mmap>,
    bytes: Range<usize>,
    block: PhantomData<T>,
}

impl<T: GgmlType + 'static> Mapped<T> {
    fn boxed(file: Arc<Mmap>, bytes: Range<usize>) -> Result<Box<dyn QuantizedType>> {
        match file.get(bytes.clone()) {
            None => bail!("the file is cut short; download it again"),
            Some(data) if !data.as_ptr().cast::<T>().is_aligned() => bail!("it is not aligned"),
            Some(_) => Ok(Box::new(Self { file, bytes, block: PhantomData })),
        }
    }

    fn blocks(&self) -> &[T] {
        let data = &self.file[self.bytes.clone()];
        // SAFETY: `boxed` checked the alignment, and each block type is `repr(C)` numbers, valid for any bits.
        unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), data.len() / size_of::<T>()) }
    }
}

impl<T: GgmlType + 'static> QuantizedType for Mapped<T> {
    fn dtype(&self) -> GgmlDType {
        T::DTYPE
    }

    fn matmul_t(&self, mkn: (usize, usize, usize), lhs: &[f32], dst: &mut [f32]) -> Result<()> {
        k::matmul(mkn, lhs, self.blocks(), dst)
    }

    fn matmul_t_f16(&self, mkn: (usize, usize, usize), lhs: &[f16], dst: &mut [f16]) -> Result<()> {
        k::matmul_f16(mkn, lhs, self.blocks(), dst)
    }

    fn embedding(&self, ids: &[u32], _rows: usize, width: usize) -> Result<CpuStorage> {
        let mut values = vec![0.0; ids.len() * width];
        for (id, out) in ids.iter().zip(values.chunks_mut(width)) {
            let Some(row) = self.blocks().chunks(width / T::BLCK_SIZE).nth(*id as usize) else {
                bail!("there are no weights for the token {id}")
            };
            T::to_float(row, out);
        }
        Ok(CpuStorage::F32(values))
    }

    fn dequantize(&self, count: usize) -> Result<CpuStorage> {
        self.embedding(&[0], 1, count)
    }

    fn storage_size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    fn as_ptr(&self) -> *const u8 {
        self.blocks().as_ptr().cast()
    }

    fn block_size(&self) -> usize {
        T::BLCK_SIZE
    }

    fn from_float(&mut self, _: &[f32]) {
        unreachable!("mapped weights are only read")
    }

    fn from_float_imatrix(&mut self, _: &[f32], _: &[f32], _: usize) {
        unreachable!("mapped weights are only read")
    }

    fn size(&self) -> usize {
        self.bytes.len()
    }
}
