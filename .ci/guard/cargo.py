"""Calls cargo, and reads its JSON."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path


def metadata(folder):
    command = ["cargo", "metadata", "--no-deps", "--format-version=1", f"--manifest-path={folder}/Cargo.toml"]
    # From here, so that rustup picks today's toolchain for a release too.
    result = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"error: cargo can't read {folder}/Cargo.toml")
    return json.loads(result.stdout)


def build(folder, target_dir, targets):
    """Builds what it can of `targets`. Returns the executables and the compiler's errors, each by source file."""
    binaries = sorted({binary for target in targets for binary in target.binaries})
    # `--workspace` gives dependencies the features that they have in the main workspace, whose build is then reused.
    command = ["cargo", "build", "--workspace", "--all-features", "--keep-going", "--message-format=json"]
    command += [f"--target-dir={target_dir}", *(f"--bin={binary}" for binary in binaries)]
    command += sorted({f"--bench={target.crate}" for target in targets})
    # Cargo sets these only for a package's own binaries.
    paths = {f"CARGO_BIN_EXE_{binary}": str(target_dir / "debug" / binary) for binary in binaries}
    print(f"Building {len(targets)} targets in {folder}", flush=True)
    result = subprocess.run(command, cwd=folder, env=os.environ | paths, capture_output=True, text=True)

    executables, errors, built_binaries = {}, defaultdict(str), set()
    for message in (json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")):
        if message["reason"] == "compiler-artifact" and message["executable"]:
            executables[Path(message["target"]["src_path"])] = message["executable"]
            if message["target"]["kind"] == ["bin"]:
                built_binaries.add(message["target"]["name"])
        elif message["reason"] == "compiler-message" and message["message"]["level"] in ("error", "note"):
            errors[Path(message["target"]["src_path"])] += message["message"]["rendered"]

    # Without this, a binary from an earlier build would be tested.
    lacks_binary = not built_binaries.issuperset(binaries)
    if lacks_binary or any(target.source not in executables and target.source not in errors for target in targets):
        sources = {target.source for target in targets}
        print(*(text for source, text in errors.items() if source not in sources), result.stderr, sep="\n")
        sys.exit("error: today's crates don't build, or lack a package, a feature or a binary of the release")
    return executables, errors
