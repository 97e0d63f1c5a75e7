#!/usr/bin/env python3
"""Checks the host's layers: the size of each crate, that no modules of a crate depend on each other in a circle, and
that code for one operating system stays in its place.

Modules are compared with their siblings, at every depth. A module and its own children count as one.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

MAX_LINES = 12_000
HOST = Path(__file__).resolve().parent.parent / "host"

# A module's path within its crate. The root's is empty.
Module = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r"""//[^\n]*|r(#+)".*?"\1|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'""", re.DOTALL)
INLINE_TESTS = re.compile(r"^mod tests \{.*?^\}", re.DOTALL | re.MULTILINE)
USE = re.compile(r"\buse ([^;]+);")
PATH = re.compile(r"\b(?:crate|super|self)(?:::\w+)+")
ONE_SYSTEM = re.compile(
    r"\bos::(?:unix|windows|fd)\b|\b(?:libc|rustix|windows_sys)::|#!?\[cfg\(.*(?:unix|windows|target_os)"
)

# The two crates for such code, and the features that only Unix has, with the files that leave them out elsewhere.
MAY_KNOW_THE_SYSTEM = (
    "system/",
    "os/",
    "base/src/http/mod.rs",
    "loader/src/child.rs",
    "loader/src/isolated/",
    "loader/src/lib.rs",
    "loader/src/library.rs",
    "terminal/src/detach/",
)


def leaves(tree: str) -> Iterator[str]:
    """The paths in `a::{b, c::{d, e}}`."""
    prefix, brace, rest = tree.strip().partition("{")
    if not brace:
        yield prefix.removesuffix("::self")
        return
    depth = 0
    item = ""
    for character in rest[: rest.rindex("}")] + ",":
        depth += {"{": 1, "}": -1}.get(character, 0)
        if character != "," or depth > 0:
            item += character
        elif item.strip():
            yield from leaves(prefix + item.strip())
            item = ""


class Crate:
    def __init__(self, source: Path) -> None:
        self.lines = 0
        self.code: dict[Module, str] = {}
        for file in sorted(source.rglob("*.rs")):
            text = file.read_text()
            self.lines += text.count("\n")
            module = file.relative_to(source).with_suffix("").parts
            if module[-1] in ("mod", "lib", "main"):
                module = module[:-1]
            self.code[module] = INLINE_TESTS.sub("", COMMENT_OR_STRING.sub("", text))

    def imports(self, module: Module) -> dict[str, str]:
        """The path behind each name that `module` brings in."""
        names = {}
        for tree in USE.findall(self.code[module]):
            for leaf in leaves(tree):
                path, _, alias = leaf.partition(" as ")
                names[alias or path.split("::")[-1]] = path
        return names

    def owner(self, start: Module, path: str) -> Module | None:
        """The module that defines what `path` names, through any re-exports. None if it is another crate's."""
        module = start
        for position, name in enumerate(path.split("::")):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.code:
                module = (*module, name)
            elif name != "self":
                if position == 0:
                    return None
                imported = self.imports(module).get(name) if module in self.code else None
                return self.owner(module, imported) if imported and imported != path else module
        return module

    def dependencies(self) -> dict[Module, set[Module]]:
        """For each module, the siblings that it or its children use."""
        graph: dict[Module, set[Module]] = defaultdict(set)
        for module, code in self.code.items():
            for path in [*self.imports(module).values(), *PATH.findall(USE.sub("", code))]:
                other = self.owner(module, path) or ()
                for depth, (own_name, other_name) in enumerate(zip(module, other, strict=False), start=1):
                    if own_name != other_name:
                        graph[module[:depth]].add(other[:depth])
                        break
        return graph

    def problems(self) -> Iterator[str]:
        if self.lines > MAX_LINES:
            yield f"{self.lines} lines, over the limit of {MAX_LINES}; split the crate"
        graph = self.dependencies()
        while True:
            try:
                graphlib.TopologicalSorter(graph).prepare()
                return
            except graphlib.CycleError as error:
                cycle: list[Module] = error.args[1][::-1]
                yield (
                    " uses ".join("::".join(module) for module in cycle) + "; move what they share into its own module"
                )
                graph[cycle[0]].remove(cycle[1])


def strays(source: Path) -> Iterator[str]:
    for file in sorted(source.resolve().rglob("*.rs")):
        is_allowed = file.as_posix().startswith(tuple(f"{HOST.as_posix()}/{place}" for place in MAY_KNOW_THE_SYSTEM))
        found = ONE_SYSTEM.search(COMMENT_OR_STRING.sub("", file.read_text()))
        if found and not is_allowed:
            yield f"{file}: `{found[0]}` is for one system; put it behind a function of the `system` or `os` crate"


def main() -> int:
    """Checks the folders that are named, or else every crate of the host."""
    sources = [Path(argument) for argument in sys.argv[1:]] or sorted(HOST.glob("*/src"))
    problems = [f"{source}: {problem}" for source in sources for problem in Crate(source).problems()]
    problems += [stray for source in sources for stray in strays(source)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
