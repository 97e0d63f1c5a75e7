//! Zip archives of plain files, as releases for Windows are. A library for the whole format would weigh on every user.

use std::io::{self, Read, Write};

use brant_sdk::{Error, Result};
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

/// How each kind of record starts.
pub const FILE: &[u8] = b"PK\x03\x04";
const LISTED_FILE: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";

const STORED: u16 = 0;
const DEFLATED: u16 = 8;
/// Version 2.0 of the format.
const VERSION: u16 = 20;
/// With this beside the version, a file's attributes hold its Unix mode.
const MADE_ON_UNIX: u16 = 3 << 8;
const NAMES_ARE_UTF8: u16 = 1 << 11;
/// The first of January 2000, counted from 1980.
const DATE: u16 = (20 << 9) | (1 << 5) | 1;

pub struct Writer {
    level: Compression,
    files: Vec<u8>,
    list: Vec<u8>,
    count: usize,
}

impl Writer {
    pub fn new(level: Compression) -> Self {
        Self { level, files: Vec::new(), list: Vec::new(), count: 0 }
    }

    pub fn add(&mut self, path: &str, bytes: &[u8], mode: u32) -> Result<()> {
        let mut encoder = DeflateEncoder::new(Vec::new(), self.level);
        encoder.write_all(bytes)?;
        let packed = encoder.finish()?;
        // The part that the file's own header and its entry in the list have in common.
        let mut shared = [VERSION, NAMES_ARE_UTF8, DEFLATED, 0, DATE].map(u16::to_le_bytes).concat();
        shared.extend([checksum(bytes), fit(packed.len())?, fit(bytes.len())?].map(u32::to_le_bytes).concat());
        shared.extend([fit(path.len())?, 0].map(u16::to_le_bytes).concat());

        let made_by = (MADE_ON_UNIX | VERSION).to_le_bytes();
        let attributes = ((0o100_000 | mode) << 16).to_le_bytes();
        let offset = fit::<u32>(self.files.len())?.to_le_bytes();
        self.list.extend([LISTED_FILE, &made_by, &shared, &[0; 6], &attributes, &offset, path.as_bytes()].concat());
        self.files.extend([FILE, &shared, path.as_bytes(), &packed].concat());
        self.count += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let counts = [0, 0, fit(self.count)?, fit(self.count)?].map(u16::to_le_bytes).concat();
        let place = [fit(self.list.len())?, fit(self.files.len())?].map(u32::to_le_bytes).concat();
        Ok([&self.files, &self.list, END, &counts, &place, &[0; 2]].concat())
    }
}

/// A file of an archive, not yet unpacked.
pub struct Listed<'a> {
    pub path: String,
    pub size: u64,
    pub mode: u32,
    method: u16,
    checksum: u32,
    packed: &'a [u8],
}

impl Listed<'_> {
    pub fn unpack(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.method {
            STORED => self.packed.take(self.size).read_to_end(&mut bytes)?,
            DEFLATED => DeflateDecoder::new(self.packed).take(self.size).read_to_end(&mut bytes)?,
            _ => return Err(Error::invalid(format_args!("{} is packed in an unknown way", self.path))),
        };
        if checksum(&bytes) == self.checksum {
            Ok(bytes)
        } else {
            Err(Error::invalid(format_args!("{} is damaged", self.path)))
        }
    }
}

/// Its files, without its folders.
pub fn list(archive: &[u8]) -> Result<Vec<Listed<'_>>> {
    let read = || {
        let end = &archive[memchr::memmem::rfind(archive, END)?..];
        let mut rest = archive.get(long(end, 16)? as usize..)?;
        let mut files = Vec::new();
        for _ in 0..short(end, 10)? {
            let header = archive.get(long(rest, 42)? as usize..)?;
            (rest.starts_with(LISTED_FILE) && header.starts_with(FILE)).then_some(())?;
            let length = |record, at| short(record, at).map(usize::from);
            let data = header.get(30 + length(header, 26)? + length(header, 28)?..)?;
            let path_end = 46 + length(rest, 28)?;
            files.push(Listed {
                path: String::from_utf8_lossy(rest.get(46..path_end)?).into(),
                size: long(rest, 24)?.into(),
                mode: long(rest, 38)? >> 16,
                method: short(rest, 10)?,
                checksum: long(rest, 16)?,
                packed: data.get(..long(rest, 20)? as usize)?,
            });
            rest = rest.get(path_end + length(rest, 30)? + length(rest, 32)?..)?;
        }
        files.retain(|file| !file.path.ends_with('/'));
        Some(files)
    };
    read().ok_or_else(|| Error::invalid("it is cut short or damaged"))
}

fn short(record: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*record.get(at..)?.first_chunk()?))
}

fn long(record: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*record.get(at..)?.first_chunk()?))
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum()
}

fn fit<T: TryFrom<usize>>(number: usize) -> io::Result<T> {
    T::try_from(number).map_err(|_| io::Error::other("a zip holds at most 65,535 files and 4 GB"))
}
