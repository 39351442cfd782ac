"""Finds the programs in a release's package that use the crates as a user would."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from . import doc_tests


class Kind(Enum):
    TESTS = auto()
    PROGRAM = auto()
    REFUSED = auto()


@dataclass
class Target:
    name: str
    crate: str
    kind: Kind
    source: Path
    folder: Path
    binaries: list[str]


def is_published(package):
    return package["publish"] != []


def of_package(package, root):
    """The targets of `package`, which is in cargo's metadata of the release at `root`."""
    folder = Path(package["manifest_path"]).parent
    binaries = [target["name"] for target in package["targets"] if target["kind"] == ["bin"] and is_published(package)]

    def target(source, crate, kind):
        name = source.relative_to(root).with_suffix("").as_posix().removesuffix("/main")
        return Target(name, crate, kind, source, folder, binaries)

    for found in package["targets"]:
        # The unit tests of a published crate use its private items.
        is_outside_test = found["kind"] == ["lib"] and found["test"] and not is_published(package)
        if found["kind"] in (["test"], ["example"]) or is_outside_test:
            yield target(Path(found["src_path"]), found["name"], Kind.TESTS if found["test"] else Kind.PROGRAM)

    for group, kind in ("accepted", Kind.PROGRAM), ("refused", Kind.REFUSED):
        for source in sorted(folder.glob(f"tests/compile/{group}/*.rs")):
            yield target(source, f"{group}_{source.stem}", kind)

    if package["name"] == "manual":
        code = doc_tests.source([root / "README.md", *sorted(root.glob("docs/**/*.md"))], root)
    else:
        code = doc_tests.source(sorted(folder.glob("src/**/*.rs")), folder / "src")
    if code:
        source = folder / "doc_tests.rs"
        source.write_text(code)
        # The code follows from the commit and from `doc_tests`, so cargo need build it again only if that changes.
        changed = os.stat(doc_tests.__file__).st_mtime
        os.utime(source, (changed, changed))
        yield target(source, "doc_tests", Kind.TESTS)
