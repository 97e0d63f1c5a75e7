//! What a program or library for Linux needs of the system.

use std::collections::{BTreeMap, BTreeSet};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, elf};

/// The first glibc that reads packed relocations, which a binary asks for by this name and not by a number.
const PACKED_RELOCATIONS: (&str, [u32; 2]) = ("GLIBC_ABI_DT_RELR", [2, 36]);

/// Shared libraries by their names, each with the versions of its symbols that must be there.
#[derive(Default)]
pub struct Needs(pub BTreeMap<String, BTreeSet<String>>);

impl Needs {
    /// Adds those of `code`. What is no ELF file, such as a script, has none.
    pub fn add(&mut self, code: &[u8]) {
        let _not_elf = self.add_elf(code);
    }

    fn add_elf(&mut self, code: &[u8]) -> object::Result<()> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let file = ElfFile64::<Endianness>::parse(code)?;
        for library in file.import_libraries()? {
            self.0.entry(text(library?.name())).or_default();
        }
        let endian = file.endian();
        let sections = file.elf_section_table();
        let Some((mut libraries, names)) = sections.gnu_verneed(endian, code)? else { return Ok(()) };
        let names = sections.strings(endian, code, names)?;
        while let Some((library, mut versions)) = libraries.next()? {
            let needed = self.0.entry(text(library.file(endian, names)?)).or_default();
            while let Some(version) = versions.next()? {
                if !version.vna_flags.get(endian).contains(elf::VER_FLG_WEAK) {
                    needed.insert(text(version.name(endian, names)?));
                }
            }
        }
        Ok(())
    }

    /// The oldest glibc that will do, such as `2.34`.
    pub fn glibc(&self) -> Option<String> {
        let number = |version: &String| -> Option<Vec<u32>> {
            if version == PACKED_RELOCATIONS.0 {
                return Some(PACKED_RELOCATIONS.1.into());
            }
            version.strip_prefix("GLIBC_")?.split('.').map(|part| part.parse().ok()).collect()
        };
        let newest = self.0.values().flatten().filter_map(number).max()?;
        Some(newest.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}

/// Whether `code` is a binary that still has its table of symbols.
pub fn is_unstripped(code: &[u8]) -> bool {
    ElfFile64::<Endianness>::parse(code).is_ok_and(|file| !file.elf_symbol_table().is_empty())
}

#[cfg(test)]
mod tests {
    use super::Needs;

    #[test]
    fn the_newest_version_counts_by_number() {
        let glibc = |versions: &[&str]| {
            Needs([("libc.so.6".into(), versions.iter().map(|it| it.to_string()).collect())].into()).glibc()
        };
        assert_eq!(glibc(&["GLIBC_2.9", "GLIBC_2.34", "GLIBC_2.2.5", "GCC_4.2.0"]).unwrap(), "2.34");
        assert_eq!(glibc(&["GLIBC_2.34", "GLIBC_ABI_DT_RELR"]).unwrap(), "2.36");
        assert_eq!(glibc(&["GLIBC_2.39", "GLIBC_ABI_DT_RELR"]).unwrap(), "2.39");
        assert_eq!(glibc(&[]), None);
    }
}
