/* What a plain run hardly reaches goes together. The kernel maps 64 KB around each page that is touched, so
   whatever lies among the rest would count as the process's memory. */
SECTIONS {
  .text.seldom : {
    *(.text.*rmcp* .text.*oauth2* .text.*brant_core*mcp* .text.*sse_stream*)
    *(.text.*zbus* .text.*zvariant* .text.*secret_service* .text.*keyring* .text.*num_bigint* .text.*async_io* .text.*async_executor*)
    *(.text.*agent_client_protocol* .text.*brant_cli*acp* .text.*brant_cli*serve* .text.*tungstenite* .text.*serde_with*)
    *(.text.*reedline* .text.*cliclack* .text.*indicatif* .text.*syntect* .text.*fancy_regex* .text.*bincode*)
    *(.text.*clap_complete* .text.*clap_mangen* .text.*brant_cli*conversation* .text.*brant_cli*configure*)
    *(.text.*yaml_edit* .text.*rowan* .text.*boon* .text.*croner* .text.*diffy* .text.*similar* .text.*minisign* .text._ZN3tar*)
    *(.text.*brant_core*distribution* .text.*brant_core*recipe* .text.*brant_core*review* .text.*brant_core*schedule*)
    *(.text.*brant_core*rewind* .text.*brant_core*conformance* .text.*brant_core*goose* .text.*landlock* .text.*seccompiler*)
    *(.text._ZN2h2* .text.*h2..* .text.*webpki* .text.*gimli* .text.*addr2line* .text.*rustc_demangle*)
    *(.text.*regex_automata* .text.*regex_syntax* .text.*aho_corasick*)
    *(.text.*brant_core*confine* .text.*brant_core*artifact* .text.*brant_core*jobs* .text.*brant_core*isolated*)
    *(.text.*commands*plugin* .text.*commands*brand* .text.*commands*sessions* .text.*terminal*markdown*)
    *(.text.*pulldown_cmark* .text.*globset* .text.*crossterm* .text.*unicode_segmentation* .text.*textwrap*)
    *(.text.*serde_path_to_error* .text.*async_task* .text.*miniz_oxide* .text.*blake2b* .text._ZN6object* .text._ZN3aes*)
    *(.text.*fts5* .text.*Fts5* .text.json* .text.lzma*)
    *(.text.*rustls*)
    *aws_lc*(.text .text.*)
  }
} INSERT AFTER .text;
SECTIONS { .rodata.seldom : { *(.rodata.*PACKED*) } } INSERT AFTER .rodata;
