"""Turns the output of some runs into the tables in docs/performance.md and the chart beside them.

Each workload shows the run with its median ratio. The targets that it misses go to standard output.
"""

import csv
import math
import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

HERE: Path = Path(__file__).resolve().parent
DOCS: Path = HERE.parent.parent / "docs"
PEERS: list[str] = ["bevy", "hecs", "legion", "shipyard", "flecs", "sky"]
SPARSE_ENGINES: list[str] = ["ours", "dense", "base", "bevy", "shipyard"]


@dataclass
class Workload:
    name: str
    unit: str
    values: dict[str, float]
    spread: str
    target: float
    rivals: list[str]

    @property
    def ratio(self) -> float:
        return self.values["ours"] / min(self.values[peer] for peer in self.rivals if peer in self.values)

    @property
    def is_met(self) -> bool:
        return round(self.ratio, 2) <= self.target


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def rivals(text: str) -> list[str]:
    """`text` is `all`, `all but PEER`, an engine, or a number that stands for a rival's result."""
    return [peer for peer in PEERS if text != f"all but {peer}"] if text.startswith("all") else [text]


def read_workloads(results: Path) -> list[Workload]:
    rows = read_tsv(results)
    workloads: list[Workload] = []
    for target in read_tsv(HERE / "targets.tsv"):
        # Each engine's fastest idiom comes first, and so is written last here.
        best = {row["engine"]: row for row in reversed(rows) if row["workload"] == target["workload"]}
        if "ours" not in best:
            sys.exit(f"{results} has no result of ours for {target['workload']}; pass the output of a whole run")
        values = {engine: float(row["median_ns"]) for engine, row in best.items()}
        ours, limit = best["ours"], float(target["ours_over_best_at_most"])
        peers = rivals(target["rivals"])
        values.update((peer, float(peer)) for peer in peers if peer.isdigit())
        workloads.append(Workload(target["workload"], ours["unit"], values, ours["iqr_pct"], limit, peers))
    return workloads


def quantity(value: float, unit: str) -> str:
    names = ["B", "kB", "MB"] if unit == "bytes" else ["ns", "µs", "ms"]
    scale = min(int(math.log10(max(value, 1)) // 3), 2)
    scaled = value / 1000**scale
    return f"{scaled:.{0 if scaled >= 100 else 1 if scaled >= 10 else 2}f} {names[scale]}"


def table(workloads: list[Workload], engines: list[str]) -> str:
    lines = [["Workload", "Ratio", "Spread", *engines], ["---"] + ["--:"] * (2 + len(engines))]
    for workload in workloads:
        lowest = min(value for engine, value in workload.values.items() if engine not in ("floor", "base"))
        cells = [f"`{workload.name}`", f"{workload.ratio:.2f}"]
        cells.append("" if workload.spread == "-" else f"{workload.spread}%")
        for engine in engines:
            value = workload.values.get(engine)
            text = "" if value is None else quantity(value, workload.unit)
            text = f"**{text}**" if value == lowest else text
            cells.append(f"({text})" if text and engine in PEERS and engine not in workload.rivals else text)
        lines.append(cells)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def chart(workloads: list[Workload]) -> str:
    height = 70 + 22 * len(workloads)

    def x(ratio: float) -> float:
        return round(560 + 75 * max(-4.0, min(2.0, math.log2(ratio))), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 770 {height}" font-family="sans-serif" font-size="12">',
        f'<rect width="770" height="{height}" fill="#fff"/>',
        '<text x="10" y="20" font-size="14">Our time or memory over the best peer\'s, or bevy_ecs\'s in a game row. Left of 1 we win.</text>',
    ]
    for tick in (0.125, 0.25, 0.5, 1, 2, 4):
        parts.append(f'<path d="M{x(tick)} 48V{height - 10}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(tick)}" y="43" text-anchor="middle">{tick}</text>')
    for index, workload in enumerate(workloads):
        y, (left, right) = 54 + 22 * index, sorted((x(1), x(workload.ratio)))
        colour = "#2b7bba" if workload.ratio <= 1 else "#d9622b"
        parts.append(f'<text x="10" y="{y + 12}">{escape(workload.name)}</text>')
        parts.append(f'<text x="235" y="{y + 12}" text-anchor="end">{workload.ratio:.2f}</text>')
        parts.append(f'<rect x="{left}" y="{y + 2}" width="{max(right - left, 1):.1f}" height="13" fill="{colour}"/>')
    return "\n".join([*parts, "</svg>\n"])


def fill(marker: str, text: str) -> None:
    page = DOCS / "performance.md"
    marked = re.compile(rf"(?<=<!-- {marker} -->\n).*?(?=<!-- /{marker} -->)", re.DOTALL)
    page.write_text(marked.sub(lambda _: text, page.read_text(encoding="utf-8")), encoding="utf-8")


def main() -> None:
    if len(sys.argv) % 2 != 0:
        sys.exit("usage: report.py RUN.tsv [RUN.tsv RUN.tsv ...], an odd number of runs")
    runs = [read_workloads(Path(name)) for name in sys.argv[1:]]
    workloads = [sorted(results, key=lambda result: result.ratio)[len(runs) // 2] for results in zip(*runs)]
    for workload in workloads:
        if not workload.is_met:
            print(f"{workload.name} is at {workload.ratio:.2f}, and its target is {workload.target:.2f}")
    sparse = [workload for workload in workloads if workload.name.startswith("sparse_")]
    others = [workload for workload in workloads if workload not in sparse]
    fill("peers", table(others, ["ours", *PEERS, "floor"]))
    fill("sparse", table(sparse, SPARSE_ENGINES))
    (DOCS / "images" / "peers.svg").write_text(chart(others), encoding="utf-8")


if __name__ == "__main__":
    main()
