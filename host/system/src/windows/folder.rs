//! A listing gives each entry's times here, so nothing is gained by asking after them by name.

use std::ffi::CStr;
use std::io;
use std::path::Path;

pub type MarksAndLength = ([i64; 4], u64);

/// None is ever opened.
pub enum OpenFolder {}

impl OpenFolder {
    pub fn open(_path: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn marks_follow_names(&self) -> bool {
        match *self {}
    }

    pub fn own_marks(&self) -> io::Result<MarksAndLength> {
        match *self {}
    }

    pub fn marks_of(&self, _name: &CStr) -> io::Result<MarksAndLength> {
        match *self {}
    }
}
