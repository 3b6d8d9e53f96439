"""Reads the pages of the manual: their code blocks, commands, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ *(?:\$ )?((?:sudo )?seedctl (?:.*\\\n)*.*)", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def line_of(match, group):
    return match.string.count("\n", 0, match.start(group)) + 1


def blocks(*languages):
    return [
        Example(page, line_of(match, 2), match[1], match[2])
        for page in PAGES
        for match in FENCED.finditer(page.read_text())
        if not languages or match[1] in languages
    ]


def seedctl_commands():
    return [
        Example(page, line_of(match, 1), "sh", match[1])
        for page in PAGES
        for match in COMMAND.finditer(page.read_text())
    ]


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
