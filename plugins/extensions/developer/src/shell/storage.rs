//! Where a command's output waits to be read: in memory, or in a file that has no name and goes with the process.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

#[derive(Default)]
pub struct Storage {
    /// Empty while there is a file.
    memory: Vec<u8>,
    file: Option<File>,
    length: usize,
    has_tried_file: bool,
}

impl Storage {
    /// Moves it into a file, where it then stays. If the disk has no room, it stays in memory.
    pub fn move_to_file(&mut self) {
        if std::mem::replace(&mut self.has_tried_file, true) {
            return;
        }
        self.file = tempfile::tempfile().and_then(|mut file| file.write_all(&self.memory).map(|()| file)).ok();
        if self.file.is_some() {
            self.memory = Vec::new();
        }
    }

    /// `offset` is at most the length so far.
    pub fn write_at(&mut self, offset: usize, bytes: &[u8]) {
        if let Some(file) = &mut self.file
            && file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.write_all(bytes)).is_err()
        {
            self.move_to_memory();
        }
        if self.file.is_none() {
            let (over, beyond) = bytes.split_at(bytes.len().min(self.length - offset));
            self.memory[offset..offset + over.len()].copy_from_slice(over);
            self.memory.extend_from_slice(beyond);
        }
        self.length = self.length.max(offset + bytes.len());
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.move_to_memory();
        self.memory
    }

    fn move_to_memory(&mut self) {
        let Some(mut file) = self.file.take() else { return };
        self.memory.reserve_exact(self.length);
        if let Err(error) = read_back(&mut file, self.length, &mut self.memory) {
            self.memory.extend(format!("\n[... the output could not be read back: {error} ...]\n").as_bytes());
        }
        // Offsets must keep their meaning, whatever was lost.
        self.memory.resize(self.length, b'\n');
    }
}

fn read_back(file: &mut File, length: usize, bytes: &mut Vec<u8>) -> io::Result<usize> {
    file.rewind()?;
    file.take(length as u64).read_to_end(bytes)
}

#[test]
fn nothing_is_lost_when_the_file_takes_no_more() {
    let on_disk = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&on_disk, "abcd").unwrap();
    // Opened for reading alone, so that every write fails.
    let file = File::open(&on_disk).ok();
    let mut storage = Storage { memory: Vec::new(), file, length: 4, has_tried_file: true };
    storage.write_at(3, b"DE");
    storage.write_at(0, b"A");
    assert_eq!(storage.into_bytes(), b"AbcDE");
}
