"""The examples in each release's docs work against today's code.

manuals/COMMIT.yaml supplies what they take for granted, and says why a few cannot be run.
"""

import logging
import os
import pkgutil
import re
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.support.examples import Block, blocks, pages
from tests.support.releases import RELEASES, release_tree

_HUB_KEYS = {"hub", "providers", "channels"}


def manual_of(release):
    return yaml.safe_load((Path(__file__).parent / "manuals" / f"{release}.yaml").read_text())


def prepared(block, manual):
    """The block as its reader would run it, after what they would have done first."""
    if block.place in manual["left_out"]:
        return
    for language, code in manual["before"].get(block.place, {}).items():
        yield Block(f"before {block.place}", language, code)
    code = block.code
    for text, replacement in manual["replace"].get(block.place, {}).items():
        assert text in code, block.place
        code = code.replace(text, replacement)
    if block.language == "yaml" and "app" not in (keys := set(yaml.safe_load(code))):
        code = code if keys <= _HUB_KEYS else f"app: shop\n{code}"
    yield block._replace(code=code, file=manual["files"].get(block.place))


def pytest_generate_tests(metafunc):
    """A walk is a page, or one of the languages between which a page lets its reader choose."""
    if "walk" not in metafunc.fixturenames:
        return
    walks = {}
    for release in RELEASES:
        tree, manual = release_tree(release), manual_of(release)
        for page in pages(tree):
            if page in manual["pages_without_examples"] or not (found := blocks(page, tree)):
                continue
            if page in manual["one_language_at_a_time"]:
                for language in sorted({block.language for block in found}):
                    chosen = [block for block in found[1:] if block.language == language]
                    walks[f"{release}-{page}-{language}"] = release, [found[0], *chosen]
            else:
                walks[f"{release}-{page}"] = release, found
    metafunc.parametrize(("release", "walk"), walks.values(), ids=walks)


def test_a_page_still_works(release, walk, reader, apply_yaml, monkeypatch):
    monkeypatch.setattr(logging.getLogger("billing"), "handlers", [])  # the client's page adds one
    reader.hub.set_time(datetime.now(UTC))  # examples reckon from now()
    reader.hub.set_public_url(os.environ["TIDINGS_PUBLIC_URL"])
    manual = manual_of(release)
    apply_yaml((release_tree(release) / manual["sample_app"]).read_text())
    reader.follow([step for block in walk for step in prepared(block, manual)])
    assert reader.hub.log("reason", "detail", status="failed") == []


def test_import_paths_still_resolve(release):
    tree = release_tree(release)
    text = "\n".join((tree / page).read_text(encoding="utf-8") for page in pages(tree))
    modules = "|".join(path.name for path in (tree / "py/tidings").iterdir() if path.is_dir())
    paths = {
        f"{module}.{name}"
        for module, names in re.findall(r"^from (tidings\S*) import (.*)", text, re.M)
        for name in names.split(", ")
    }
    # A name of two parts, such as `tidings.providers`, is one of SQL's.
    paths |= set(re.findall(rf"`(tidings\.(?:{modules})(?:\.\w+)+)`", text))
    assert "tidings.providers.base.Adapter" in paths
    for path in paths:
        pkgutil.resolve_name(path)
