"""Adding one file to a copy of the package gives recipients their language everywhere."""

import os
import shutil
import subprocess
import sys

import yaml

from tests.support.paths import ROOT
from tidings.translations import words

ELSEWHERE = """
from tidings.rendering import Template
from tidings.web.app import create_app

web = create_app().test_client()
print(web.get("/contact/verify/none", headers={"Accept-Language": "pt-BR"}).text)
print(web.get("/inbox.js").text)
print(Template("s", "b").render("email", {}, locale="pt-BR", unsubscribe_url="https://x.test").body)
"""


def marked(phrases):
    if isinstance(phrases, dict):
        return {key: marked(inner) for key, inner in phrases.items()}
    return [*map(marked, phrases)] if isinstance(phrases, list) else f"PT {phrases}"


def test_one_more_file_is_one_more_language(shop, tmp_path):
    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(tmp_path), "TIDINGS_DATABASE_URL": shop.url}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, env=env, cwd=tmp_path, text=True)

    def variant(template, locale="pt-BR"):
        template_id = shop.value(f"SELECT tidings_private.{template}")
        return shop.template_variant(template_id, "email", locale)[0]

    shutil.copytree(ROOT / "py/tidings", tmp_path / "tidings")
    shutil.copytree(ROOT / "sql", tmp_path / "tidings/sql")
    (tmp_path / "tidings/translations/pt.yaml").write_text(yaml.safe_dump(marked(words("en"))))
    shop.set_sender("shop", "old@example.com")
    before = shop.rows("SELECT * FROM tidings_private.template ORDER BY id")
    python("-m", "tidings", "migrate")

    after = shop.rows("SELECT * FROM tidings_private.template ORDER BY id")
    assert after[: len(before)] == before
    assert {row.type.rpartition(".")[2] for row in after[len(before) :]} == {"pt", "digest"}
    verification = "system_template('shop', 'tidings.verify_email', 'pt-BR')"
    digest = "built_in_template('shop', 'tidings.digest')"
    for sender in ("old@example.com", "new@example.com"):
        shop.set_sender("shop", sender)
        for template in (verification, digest):
            assert variant(template).subject.startswith("PT ")
            assert variant(template).sender == sender
    assert variant("built_in_template(NULL, 'tidings.digest')").subject.startswith("PT ")
    assert not variant(digest, "es").subject.startswith("PT ")

    shown = python("-c", ELSEWHERE)
    for phrase in ("This link no longer works", "Mark all read", "Unsubscribe: https://x.test"):
        assert f"PT {phrase}" in shown
