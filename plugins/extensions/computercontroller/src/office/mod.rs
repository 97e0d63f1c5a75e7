//! What DOCX and XLSX files share: a zip of XML parts that point at one another (ECMA-376, part 2).
//!
//! A change is spliced into the text of its part, and other parts are copied as they are, so that whatever these
//! tools do not understand, such as charts and comments, is kept.

mod package;
mod xml;

pub use package::{Package, RELATIONSHIPS};
pub use xml::{Element, escape, splice};
