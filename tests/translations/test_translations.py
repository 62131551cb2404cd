"""A language is one file, and that file is complete."""

import re

import pytest

from tests.support.paths import ROOT
from tidings.admin.built_in_templates import built_in_templates
from tidings.rendering import Template
from tidings.translations import DEFAULT_LANGUAGE, LANGUAGES, words

# Of str.format and of Jinja alike.
PLACEHOLDER = re.compile(r"\{+ ?([\w.]*) ?\}+")


def placeholders(phrases, path=()):
    """The placeholders of each phrase, by the phrase's path."""
    if isinstance(phrases, str):
        assert phrases.strip(), path
        return {path: set(PLACEHOLDER.findall(phrases))}
    entries = phrases.items() if isinstance(phrases, dict) else enumerate(phrases)
    return {
        found: names
        for key, inner in entries
        for found, names in placeholders(inner, (*path, key)).items()
    }


@pytest.mark.parametrize("language", sorted({*LANGUAGES} - {DEFAULT_LANGUAGE}))
def test_a_language_has_every_phrase_with_the_same_placeholders(language):
    assert words(language) != words(DEFAULT_LANGUAGE)
    assert placeholders(words(language)) == placeholders(words(DEFAULT_LANGUAGE))


@pytest.mark.parametrize("name", built_in_templates())
def test_the_hubs_own_messages_compile(name):
    document = built_in_templates()[name]
    for variant in [document, *document.get("locales", {}).values()]:
        assert Template(variant["subject"], variant["body"]).render("email", {}).subject


def test_no_source_file_holds_a_translation_of_its_own():
    """Every phrase is translated into Chinese, so a stray table of them shows by its script."""
    sources = [*ROOT.glob("py/**/*.py"), *ROOT.glob("py/**/*.js"), *ROOT.glob("py/**/*.html")]
    sources += ROOT.glob("sql/functions/**/*.sql")
    chinese = re.compile("[\u4e00-\u9fff]")
    assert [path for path in sources if chinese.search(path.read_text(encoding="utf-8"))] == []
