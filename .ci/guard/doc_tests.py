"""Turns the Rust blocks of Markdown pages and doc comments into ordinary tests.

`cargo test --doc` can't pick a release's packages without also changing their dependencies' features, which
would build those again.
"""

import re
import sys

OTHER_LANGUAGES = {"console", "html", "js", "json", "mermaid", "sh", "text", "toml", "ts"}
# A `compile_fail` block is left out, since it passes on any error at all.
NOT_BUILT = {"ignore", "compile_fail"}
ATTRIBUTES = {"rust": "", "no_run": "#[ignore]", "should_panic": "#[should_panic]"}


def blocks(path):
    """The first line's number, the tags and the code of each fenced block."""
    block = None
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if path.suffix == ".rs":
            comment = re.match(r"\s*//[/!] ?(.*)", line)
            line = comment[1] if comment else ""
        if line.lstrip().startswith("```"):
            if block:
                yield block
            block = None if block else (number, set(re.findall(r"\w+", line)), [])
        elif block:
            # Rustdoc compiles the lines that `# ` hides.
            block[2].append(re.sub(r"^\s*#( |$)", "", line))


def as_test(code, attributes):
    """The code with the `main` that rustdoc would give it, and a test that calls that."""
    if not re.search(r"^fn main\(", code, re.MULTILINE):
        output = "-> Result<(), impl std::fmt::Debug>" if code.rstrip().endswith("(())") else ""
        code = f"fn main() {output} {{\n{code}\n}}"
    status = "std::process::Termination::report(main())"
    return f"{code}\n#[test] {attributes} fn block() {{ assert!({status} == std::process::ExitCode::SUCCESS); }}"


def source(paths, root):
    """A test crate with a module for each Rust block in `paths`, or nothing if they have none."""
    modules = []
    for path in paths:
        for number, tags, lines in blocks(path):
            if tags & (OTHER_LANGUAGES | NOT_BUILT):
                continue
            if unknown := tags - ATTRIBUTES.keys():
                sys.exit(f"error: {path}:{number}: add the tag `{min(unknown)}` to {__file__}")
            name = re.sub(r"\W", "_", str(path.relative_to(root).with_suffix("")).lower())
            test = as_test("\n".join(lines), " ".join(ATTRIBUTES[tag] for tag in tags))
            modules.append(f"mod {name}_line_{number} {{\n{test}\n}}\n")
    return "".join(modules)
