"""The README and the manual link only to what exists, and the manual's index lists every page."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.examples import pages
from tests.support.paths import ROOT

README = ROOT / "README.md"
INDEX = ROOT / "docs/README.md"
PAGES = [ROOT / page for page in pages()]


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


@cache
def anchors(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    slugs = Counter(
        re.sub(r"[^\w -]", "", "".join(part.content for part in title.children).lower())
        for opening, title in pairwise(parse(page))
        if opening.type == "heading_open"
    )
    return {
        slug.replace(" ", "-") + (f"-{repeat}" if repeat else "")
        for slug, count in slugs.items()
        for repeat in range(count)
    }


def relative_links(page):
    """Each as written, with the file and the anchor that it names."""
    for token in parse(page):
        for part in token.children or ():
            written = part.attrs.get("href") or part.attrs.get("src")
            if written and not (url := urlsplit(written)).scheme:
                target = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield written, target, unquote(url.fragment)


def broken_links(page):
    return [
        written
        for written, target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_every_relative_link_and_anchor_resolves():
    broken = [f"{page.name}: {link}" for page in PAGES for link in broken_links(page)]
    assert broken == []


def test_the_readme_leads_to_an_index_of_every_page():
    assert INDEX in {target for _, target, _ in relative_links(README)}
    listed = {README, INDEX, *(target for _, target, _ in relative_links(INDEX))}
    assert [page.name for page in PAGES if page not in listed] == []


def test_a_missing_file_image_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# 8. The `tidings` key?\n## Twice\n## Twice\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Here\n```sh\n# comment [not a link](nowhere.md)\n```\n"
        "[a](#here) [b](other.md#8-the-tidings-key) [c](other.md#twice-1) [d](https://example.com)\n"
        "[e](gone.md) ![f](gone.png) [g](#comment) [h](other.md#twice-2)\n"
    )
    assert broken_links(page) == ["gone.md", "gone.png", "#comment", "other.md#twice-2"]
