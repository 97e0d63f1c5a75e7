//! The mode for new chats, and the rules.

use super::Method;

pub const METHODS: &[Method] = &[];
