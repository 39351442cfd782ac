"""Checks that each mistake in a program that a release refused is still an error, in whatever words."""

import re


def blamed_lines(source, messages):
    """For each error, the first line of `source` that it points at."""
    place = re.compile(rf"--> \S*/{re.escape(source.name)}:(\d+)")
    places = (place.search(error) for error in re.split(r"^error", messages, flags=re.MULTILINE))
    return {int(found[1]) for found in places if found}


def extent(lines, number):
    """Where the error for line `number` may move: nowhere for a statement, or else within its item."""
    first = last = number
    if not re.fullmatch(r"\s+.*;", lines[number - 1]):
        while first > 1 and lines[first - 2]:
            first -= 1
        while last < len(lines) and lines[last]:
            last += 1
    return range(first, last + 1)


def no_longer_refused(source, messages):
    """The lines that the release's recorded messages blame, and today's `messages` don't."""
    if not messages:
        return [1]
    lines, today = source.read_text().splitlines(), blamed_lines(source, messages)
    recorded = blamed_lines(source, source.with_suffix(".stderr").read_text())
    return sorted(line for line in recorded if today.isdisjoint(extent(lines, line)))
