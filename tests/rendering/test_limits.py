import tracemalloc

import pytest

from tidings.rendering import Template, TemplateError, skeleton
from tidings.rendering.skeleton import Converter, Form

BIG = "{% set big = 'a' * 200000 %}"


def doubled(step, start="'ab'"):
    return f"{{% set x = {start} %}}" + f"{{% set x = {step} %}}" * 45


RUNAWAY = {
    "long loop": "{% for i in range(10**9) %}{% endfor %}",
    "nested loops": "{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}",
    "long output": "{% for i in range(3000) %}" + "a" * 100 + "{% endfor %}",
    "wide characters": "{{ '語' * 100000 }}",
    "printed often": BIG + "{{ big }}" * 500,
    "recursion": "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "branching": "{% macro m(n) %}{{ m(n-1) ~ m(n-1) if n }}{% endmacro %}{{ m(18) }}",
    "repeated text": "{{ 'a' * 10**10 }}",
    "repeated list": "{{ 10**10 * [1] }}",
    "power": "{{ 9 ** (9 ** 9) }}",
    "squaring": doubled("x * x", "9"),
    "tilde": doubled("x ~ x"),
    "plus": doubled("x + x"),
    "list plus": doubled("x + x", "[1]"),
    "shared lists printed": doubled("[x, x]") + "{{ x }}",
    "shared lists compared": doubled("[x, x]") + "{{ x == x }}",
    "shared tuples as a key": doubled("(x, x)") + "{{ {x: 1} }}",
    "set blocks": "{% set x = 'a' %}" + "{% set x %}{{ x }}{{ x }}{% endset %}" * 45,
    "replace": BIG + "{{ big|replace('', big) }}",
    "join": BIG + "{{ big|join(big) }}",
    "join method": BIG + "{{ big.join(big) }}",
    "center": "{{ 'a'|center(10**10) }}",
    "zfill": "{{ 'a'.zfill(10**10) }}",
    "indent": "{{ ('\\n' * 200000)|indent(1000) }}",
    "percent width": "{{ '%9999999999d' % 1 }}",
    "percent fields": BIG + "{{ ('%(a)s' * 9999)|format(a=big) }}",
    "brace width": "{{ '{:{}}'.format(1, 10**10) }}",
    "brace fields": BIG + "{{ ('{0}' * 9999).format(big) }}",
    "batch": "{{ [1]|batch(10**10, 0) }}",
    "round": "{{ 5|round(-1000000000) }}",
    "strip": BIG + "{{ big.strip(big) }}",
    "list of a range": "{{ range(10**10)|list }}",
    "search of a range": "{{ 'a' in range(10**10) }}",
    "mapped": "{{ range(9999)|map('center', 1000)|list }}",
    "attribute path": "{{ range(9999)|map(attribute='a.' * 9999)|list }}",
    "exponent": "{{ '1e999999999'|money('EUR') }}",
    "many dates": "{% for i in range(20000) %}{% set d = 0|date('y' * 60) %}{% endfor %}",
    "brackets": "{% for i in range(9000) %}![![![![{% endfor %}",
    "padded table": "|a" * 300 + "\n" + "|-" * 300 + "\n" + "x\n" * 5000,
    "reused reference": "[a]: https://" + "a" * 50000 + "\n\n" + "[a] " * 2000,
    "reused value": BIG + "[a]: {{ big }}\n\n" + "[a] " * 2000,
    "dropped address": BIG + "[a]: other:{{ big }}\n\n" + "[a] " * 2000,
    "sort keys": BIG + "{{ [{'a': big}]|sort(attribute='a,' * 9999) }}",
    "group default": BIG + "{{ range(9999)|groupby('a', big) }}",
    "colliding numbers": "{{ range(0, 99999 * (2**61 - 1), 2**61 - 1)|unique }}",
    "long source": "a" * 300_000,
    "many tokens": "{{ a }}" * 5000,
}


@pytest.mark.parametrize("source", RUNAWAY.values(), ids=RUNAWAY)
def test_a_runaway_template_meets_a_limit(source):
    with pytest.raises(TemplateError, match=r"^body.*limit"):
        Template("s", source).render("email", {})


@pytest.mark.parametrize("name", ["printed often", "tilde", "replace", "join", "reused value"])
def test_a_limit_is_met_before_the_memory_is_taken(name):
    template = Template("s", RUNAWAY[name])
    tracemalloc.start()
    try:
        with pytest.raises(TemplateError):
            template.render("email", {})
        assert tracemalloc.get_traced_memory()[1] < 16 * 1024 * 1024
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "source",
    [
        "{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}",
        "{{ a" + ".b" * 2000 + " }}",
        "{% for a in b %}" * 50 + "{% endfor %}" * 50,
        "> " * 100 + "a",
    ],
    ids=["brackets", "attributes", "loops", "quotations"],
)
def test_deep_nesting_is_refused(source):
    with pytest.raises(TemplateError, match="nested too deeply"):
        Template("s", source).render("sms", {})


def test_compiling_evaluates_nothing():
    template = Template("s", "{% if no %}{{ 'a'|center(10**12) }}{{ 9 ** (9 ** 99) }}{% endif %}ok")
    assert template.render("sms", {}).body == "ok"


def test_a_receipt_of_a_thousand_lines_is_within_the_limits():
    source = (
        "| Item | Price |\n|-|-|\n{% for line in lines %}\n"
        "| {{ loop.index }}/{{ lines|length }} {{ line.name|title }} "
        "| {{ line.price|money('EUR') }} |\n"
        "{% endfor %}"
    )
    mail = Template("s", source).render("email", {"lines": [{"name": "tea", "price": 2}] * 1000})
    assert mail.body.endswith("1000/1000 Tea | €2.00")


def test_a_template_renders_again_after_a_failure():
    template = Template("s", "{% for i in range(n) %}a{% endfor %}")
    with pytest.raises(TemplateError):
        template.render("sms", {"n": 10**9})
    assert template.render("sms", {"n": 2}).body == "aa"


def test_the_cache_forgets_the_least_recently_used_form(monkeypatch):
    monkeypatch.setattr(skeleton, "_CACHE_BYTES", 20_000)
    converted = []
    convert = Converter(lambda text: converted.append(text[0]) or Form([text]))
    for letter in "abacab":
        convert([letter * 1000])
    assert converted == list("abcb")
