"""The <tidings-inbox> web component."""

import json
from functools import cache
from importlib.resources import files

from tidings.translations import LANGUAGES, words


@cache
def bell_script() -> str:
    """With every language in it, since the page that loads it chooses one."""
    source = (files(__name__) / "tidings-inbox.js").read_text(encoding="utf-8")
    by_language = json.dumps({code: words(code)["bell"] for code in LANGUAGES})
    return source.replace("const WORDS = {};", f"const WORDS = {by_language};")
