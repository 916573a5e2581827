"""Every relative link in the README and the manual leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

CODE_BLOCK = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#{1,6} +(.+?) *$", re.MULTILINE)
LINK_TARGET = re.compile(r"\]\(([^)\s]+)[^)]*\)")


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a number after a repeated heading."""
    headings = (LINK_TARGET.sub("", heading).lower() for heading in HEADING.findall(prose(page)))
    counts = Counter(re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme or url.netloc:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    if url.fragment and target.suffix == ".md":
        return target.is_file() and unquote(url.fragment) in anchors(target)
    return target.exists()


def broken_links(page):
    return [link for link in LINK_TARGET.findall(CODE_SPAN.sub("", prose(page))) if not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_the_readme_links_every_page():
    linked = {ROOT / urlsplit(link).path for link in LINK_TARGET.findall(prose(ROOT / "README.md"))}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_every_page_that_the_code_names_exists():
    sources = [path for folder in ("bench", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []


def test_missing_files_and_headings_are_found_and_code_is_ignored(tmp_path):
    (tmp_path / "b.md").write_text("# `bench diff RUN...`\n## Twice\n## Twice\n```sh\n# comment\n```\n")
    good = ["b.md", "b.md#bench-diff-run", "b.md#twice-1", "#top", "https://example.org/c.md#d"]
    bad = ["c.md", "c.md#top", "b.md#comment", "b.md#twice-2", "#twice"]
    links = "\n".join(f"[`text`]({link})" for link in good + bad)
    (tmp_path / "a.md").write_text(f"# Top\n{links}\n`f[0](x)`\n```python\nf[1](y)\n```\n")
    assert broken_links(tmp_path / "a.md") == bad
