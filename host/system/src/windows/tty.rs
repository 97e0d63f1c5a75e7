//! The modes of the user's terminal. A console echoes only while it is being read, and ends lines by itself.

pub fn hush() {}

pub fn keep_line_ends() {}

pub fn restore() {}
