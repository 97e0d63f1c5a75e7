//! What each grammar calls its definitions, calls and imports.

use std::ops::ControlFlow;
use std::path::Path;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};
use tree_sitter_language::LanguageFn;

/// The label of a definition that can be called.
pub const FUNCTION: &str = "function";

pub struct Language {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub grammar: LanguageFn,
    /// Kinds of node, each with the label that it is shown with.
    pub definitions: &'static [(&'static str, &'static str)],
    /// Kinds of node, each with the field that says what is called.
    pub calls: &'static [(&'static str, &'static str)],
    pub imports: &'static [&'static str],
}

impl Language {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        ALL.iter().find(|language| language.extensions.contains(&extension.as_str()))
    }

    /// None once `may_go_on` says no.
    pub fn parse(&self, text: &[u8], may_go_on: impl Fn() -> bool) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&self.grammar.into()).ok()?;
        let mut go_on = |_: &ParseState| if may_go_on() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut go_on);
        parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), None, Some(options))
    }

    /// The names of all of them, as a list in prose.
    pub fn names() -> String {
        let mut names: Vec<_> = ALL.iter().map(|language| language.name).collect();
        names.dedup();
        names.join(", ")
    }
}

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    extensions: &["ts", "mts", "cts"],
    grammar: tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
    definitions: &[
        ("function_declaration", FUNCTION),
        ("generator_function_declaration", FUNCTION),
        ("function_signature", FUNCTION),
        ("method_definition", FUNCTION),
        ("method_signature", FUNCTION),
        ("abstract_method_signature", FUNCTION),
        ("variable_declarator", FUNCTION),
        ("public_field_definition", FUNCTION),
        ("assignment_expression", FUNCTION),
        ("pair", FUNCTION),
        ("class_declaration", "class"),
        ("abstract_class_declaration", "class"),
        ("class", "class"),
        ("interface_declaration", "interface"),
        ("enum_declaration", "enum"),
        ("type_alias_declaration", "type"),
        ("internal_module", "namespace"),
    ],
    calls: &[
        ("call_expression", "function"),
        ("new_expression", "constructor"),
        ("jsx_opening_element", "name"),
        ("jsx_self_closing_element", "name"),
    ],
    imports: &["import_statement"],
};

const TSX: Language = Language { extensions: &["tsx"], grammar: tree_sitter_typescript::LANGUAGE_TSX, ..TYPESCRIPT };

const CPP: Language = Language {
    name: "C++",
    extensions: &["cpp", "cc", "cxx", "h", "hpp", "hh", "hxx"],
    grammar: tree_sitter_cpp::LANGUAGE,
    definitions: &[
        ("function_definition", FUNCTION),
        ("declaration", "prototype"),
        ("field_declaration", "prototype"),
        ("preproc_function_def", "macro"),
        ("class_specifier", "class"),
        ("struct_specifier", "struct"),
        ("union_specifier", "union"),
        ("enum_specifier", "enum"),
        ("type_definition", "type"),
        ("alias_declaration", "type"),
        ("namespace_definition", "namespace"),
    ],
    calls: &[("call_expression", "function"), ("new_expression", "type")],
    imports: &["preproc_include"],
};

static ALL: [Language; 10] = [
    Language {
        name: "Rust",
        extensions: &["rs"],
        grammar: tree_sitter_rust::LANGUAGE,
        definitions: &[
            ("function_item", FUNCTION),
            ("function_signature_item", FUNCTION),
            ("macro_definition", "macro"),
            ("struct_item", "struct"),
            ("enum_item", "enum"),
            ("union_item", "union"),
            ("trait_item", "trait"),
            ("type_item", "type"),
            ("impl_item", "impl"),
            ("mod_item", "module"),
        ],
        calls: &[("call_expression", "function"), ("macro_invocation", "macro"), ("struct_expression", "name")],
        imports: &["use_declaration"],
    },
    Language {
        name: "Python",
        extensions: &["py", "pyi"],
        grammar: tree_sitter_python::LANGUAGE,
        definitions: &[("function_definition", FUNCTION), ("class_definition", "class")],
        calls: &[("call", "function")],
        imports: &["import_statement", "import_from_statement"],
    },
    // The grammar of TSX is that of JavaScript with types added.
    Language { name: "JavaScript", extensions: &["js", "jsx", "mjs", "cjs"], ..TSX },
    TYPESCRIPT,
    TSX,
    Language {
        name: "Go",
        extensions: &["go"],
        grammar: tree_sitter_go::LANGUAGE,
        definitions: &[
            ("function_declaration", FUNCTION),
            ("method_declaration", FUNCTION),
            ("method_elem", FUNCTION),
            ("type_spec", "type"),
            ("type_alias", "type"),
        ],
        calls: &[("call_expression", "function")],
        imports: &["import_spec"],
    },
    Language {
        name: "Java",
        extensions: &["java"],
        grammar: tree_sitter_java::LANGUAGE,
        definitions: &[
            ("method_declaration", FUNCTION),
            ("constructor_declaration", FUNCTION),
            ("class_declaration", "class"),
            ("record_declaration", "record"),
            ("interface_declaration", "interface"),
            ("enum_declaration", "enum"),
        ],
        calls: &[("method_invocation", "name"), ("object_creation_expression", "type")],
        imports: &["import_declaration"],
    },
    Language { name: "C", extensions: &["c"], grammar: tree_sitter_c::LANGUAGE, ..CPP },
    CPP,
    Language {
        name: "Ruby",
        extensions: &["rb", "rake"],
        grammar: tree_sitter_ruby::LANGUAGE,
        definitions: &[("method", FUNCTION), ("singleton_method", FUNCTION), ("class", "class"), ("module", "module")],
        calls: &[("call", "method")],
        imports: &[],
    },
];
