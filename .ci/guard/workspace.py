"""Makes a workspace of today's crates and a release's programs, under `target/compat`.

Today's crates are linked in at the paths that they have in the repository, so that cargo takes them for the
same packages and reuses their build.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import cargo, targets


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def manifest(package, found, places):
    """The manifest that builds the targets `found` of a release's package. `places` says where our packages are."""
    dependencies = {}
    for dependency in package["dependencies"]:
        if dependency["kind"] != "build":
            name = dependency["name"]
            origin = places[name] if "path" in dependency else {"package": name, "version": dependency["req"]}
            entry = dependencies.setdefault(dependency["rename"] or name, origin | {"default-features": False, "features": []})
            entry["default-features"] |= dependency["uses_default_features"]
            entry["features"] += dependency["features"]

    # Each is a `bench`, so that `--bench NAME` picks it and not today's test or example of the same name.
    benches = [{"name": it.crate, "path": str(it.source), "harness": it.kind is targets.Kind.TESTS} for it in found]
    automatic = ["autolib", "autobins", "autoexamples", "autotests", "autobenches", "build"]
    tables = {
        "package": {"name": f"release-{package['name']}", "edition": package["edition"]} | dict.fromkeys(automatic, False),
        "features": dict.fromkeys(package["features"], []),
        "dependencies": dependencies,
        "lints": {"rust": {"warnings": "allow"}},
        "bench": benches,
    }
    library = next((target for target in package["targets"] if target["kind"] in (["lib"], ["proc-macro"])), None)
    if library and targets.is_published(package):
        dependencies[package["name"]] = places[package["name"]] | {"features": list(package["features"])}
    elif library:
        is_macro = library["kind"] == ["proc-macro"]
        tables["lib"] = {"name": library["name"], "path": library["src_path"], "proc-macro": is_macro, "bench": False}
    return "".join(f"{key} = {toml(table)}\n" for key, table in tables.items()) if found or "lib" in tables else None


def create(root, commit):
    """Returns the workspace's folder, the release's targets, and the main target folder."""
    today = cargo.metadata(root)
    target_dir = Path(today["target_directory"]).resolve()
    folder = target_dir / "compat" / commit
    release = folder / f"release-{commit}"
    shutil.rmtree(folder, ignore_errors=True)
    release.mkdir(parents=True)

    # The files get the commit's time, so cargo finds them unchanged in the next run.
    archive = subprocess.check_output(["git", "archive", commit], cwd=root)
    subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
    packages = cargo.metadata(release)["packages"]
    (release / "Cargo.toml").unlink()

    homes = {package["name"]: Path(package["manifest_path"]).parent.relative_to(root) for package in today["packages"]}
    for top in {home.parts[0] for home in homes.values()}:
        (folder / top).symlink_to(root / top)
    for name in "Cargo.lock", "rust-toolchain.toml":
        shutil.copy(root / name, folder)

    places = {}
    for package in packages:
        name = package["name"]
        if not targets.is_published(package):
            places[name] = {"package": f"release-{name}", "path": str(Path(package["manifest_path"]).parent)}
        elif name in homes:
            places[name] = {"package": name, "path": str(folder / homes[name])}
        else:
            sys.exit(f"error: the package {name} of the release {commit} is gone")

    every_target, members = [], ""
    for package in packages:
        found, path = list(targets.of_package(package, release)), Path(package["manifest_path"])
        every_target += found
        if text := manifest(package, found, places):
            path.write_text(text)
            members += toml(str(path.parent.relative_to(folder))) + ", "
    text = re.sub(r"(?m)^members\s*=\s*\[", lambda start: start[0] + members, (root / "Cargo.toml").read_text())
    (folder / "Cargo.toml").write_text(text)
    return folder, every_target, target_dir
