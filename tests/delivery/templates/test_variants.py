import psycopg
import pytest


def test_each_part_comes_from_the_closest_locale_then_the_channel(templates):
    templates.save(
        "body",
        subject="subject",
        channels={"sms": {"body": "sms"}, "push": {"subject": "push"}},
        locales={
            "pt": {"subject": "pt", "body": "pt", "channels": {"sms": {"body": "pt sms"}}},
            "pt-BR": {"subject": "BR", "body": None},
            "zh_hant": {"body": "Hant"},
            "es": {"subject": "es"},
        },
    )
    expected = {
        ("email", None): ("subject", "body"),
        ("sms", "fr"): ("subject", "sms"),
        ("push", "ptx"): ("push", "body"),
        ("email", "pt-PT"): ("pt", "pt"),
        ("email", "pt-BR"): ("BR", "pt"),
        ("sms", "pt-br"): ("BR", "pt sms"),
        ("sms", "es"): ("es", "sms"),
        ("sms", "zh-Hant-TW"): ("subject", "Hant"),
        ("email", "zh"): ("subject", "body"),
    }
    rows = {key: templates.variant(*key) for key in expected}
    assert {key: (row["subject"], row["body"]) for key, row in rows.items()} == expected


def test_html_is_inherited_only_along_with_its_language(templates):
    locales = {"es": {"subject": "s"}, "pt": {"body": "b"}, "de": {"body": "b", "html": "de"}}
    templates.save("b", html="en", channels={"email": {"body": "text"}}, locales=locales)
    found = [templates.variant("email", locale)["html"] for locale in (None, "es", "pt", "de-AT")]
    assert found == ["en", "en", None, "de"]
    assert templates.variant("sms")["html"] is None


def test_sql_refuses_a_document_of_the_wrong_shape(templates):
    for template, message in [
        (None, "template must be an object"),
        ({"subject": "a"}, "needs a body"),
        ({"body": 1}, "template.body must be text"),
        ({"body": "a", "subjcet": "b"}, 'unknown key in template "subjcet"'),
        ({"body": "a", "channels": {"fax": {}}}, 'unknown channel "fax"'),
        ({"body": "a", "channels": {"sms": "b"}}, "template.channels.sms must be an object"),
        ({"body": "a", "channels": {"sms": {"locales": {}}}}, "unknown key in template.channels"),
        ({"body": "a", "locales": []}, "template.locales must be an object"),
        ({"body": "a", "locales": {"Portuguese": {}}}, "not a locale"),
        ({"body": "a", "locales": {"pt-BR": {}, "pt_br": {}}}, "the same locale"),
        ({"body": "a" * 262145}, "larger than 256 KB"),
    ]:
        with pytest.raises(psycopg.Error, match=message):
            templates("set_template", type="shipped", template=template)
    assert templates("template_versions", type="shipped") == []
