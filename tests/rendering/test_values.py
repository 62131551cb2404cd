from decimal import Decimal

import pytest

from tidings.rendering import Template, TemplateError

ORDER = {"items": [{"name": "Tea", "price": 2.5}, {"name": "Jam", "price": 4}], "keys": 2}


def text(source, locale=None, zone="UTC", **variables):
    return Template(None, source).render("sms", variables, locale=locale, time_zone=zone).body


@pytest.mark.parametrize("variables", [{}, {"x": None}])
@pytest.mark.parametrize(
    "expression",
    [
        *("x", "x.a.b[0]['c']", "x.items", "x[:3]", "x * 2", "x ~ x", "x.upper()", "x if x"),
        *("x|money('EUR')", "x|date", "x|time", "x|datetime", "x|number", "x|upper", "x|round"),
        *("x|first", "x|join(', ')", "x|int", "x|truncate(9)", "x|map(attribute='a')|sum"),
        *("'%.2f'|format(x)", "'{:>9}'.format(x)", "x|urlencode", "1 if x > 3", "1 if 1 in x"),
    ],
)
def test_missing_and_null_values_render_empty(expression, variables):
    assert text(f"a{{{{ {expression} }}}}b", **variables) == "ab"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, "true"),
        (0, "0"),
        (3.0, "3"),
        (0.1 + 0.2, "0.3"),
        (1e21, "1" + "0" * 21),
        (1234567890123456.0, "1234567890123456"),
        (2**70, str(2**70)),
        (["a", 1, None, False], "a, 1, false"),
        ({"size": "M", "tags": ["x", "y"]}, "size: M, tags: x, y"),
        ("a\0b\ud800", "ab\ufffd"),
    ],
)
def test_values_read_as_people_write_them(value, expected):
    assert text("{{ x }}", x=value) == expected
    assert text("{{ x ~ '' }}", x=value) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ order.items|length }} {{ order.keys }}{{ order.values }}", "2 2"),
        ("{{ order.items|join(' + ', attribute='name') }}", "Tea + Jam"),
        ("{{ order.items|sum(attribute='price') }}", "6.5"),
        ("{{ order.items|selectattr('price', 'gt', 3)|map(attribute='name')|first }}", "Jam"),
        ("{{ (order.items|sort(attribute='name')|first).name }}", "Jam"),
        (
            "{% for k, v in order.items[0].items() %}{{ k }}={{ v }};{% endfor %}",
            "name=Tea;price=2.5;",
        ),
        ("{% for g in order.items|groupby('name') %}{{ g.grouper }}{% endfor %}", "JamTea"),
        ("{% for i in range(3) %}{{ loop.index }}{{ loop.cycle('a', 'b') }}{% endfor %}", "1a2b3a"),
        ("{{ ['a', 'A', 1, 1]|unique }} {{ order.items|unique(attribute='x')|length }}", "a, 1 1"),
        ("{{ [{'a': 3}, {'b': 0}, {'a': 1}]|sort(attribute='a') }}", "a: 1, a: 3, b: 0"),
        ("{{ [none, 3, 1]|sort }} {{ [nothing, 3, 1]|min }} {{ [none]|max }}", "1, 3 1"),
        ("{% for i in nothing %}x{% else %}none{% endfor %}", "none"),
        (
            "{% set n = namespace(sum=0) %}{% for i in order.items %}"
            "{% set n.sum = n.sum + i.price %}{% endfor %}{{ n.sum }}",
            "6.5",
        ),
        ("{{ '%05.1f%%'|format(2.5) }} {{ '{:,}'.format(1000) }} {{ '%s' % 1 }}", "002.5% 1,000 1"),
        ("{{ none|default('friend') }} {{ 'abcdef'[-2:] }} {{ 12345[-2:] }}", "friend ef 45"),
        ("{{ {'a': [1, 'é', nothing]}|tojson }}", '{"a": [1, "é", null]}'),
        ("{% filter upper %}a {{ 'b' }}{% endfilter %}", "A B"),
        ("{% macro m() %}({{ caller() }}){% endmacro %}{% call m() %}{{ 1 }}{% endcall %}", "(1)"),
        ("{% set x %}a{% endset %}{{ x == 'a' }} {{ x|length }}", "true 1"),
        ("{{ order.get('nope', 3) }}{{ range }}{{ order.__class__ }}{{ ''.__class__ }}", "3"),
        ("{{ '{0.__class__}'.format(order) }}", ""),
        ("{{ 2.5|round }} {{ 2.675|round(2) }} {{ 2.1|round(0, 'ceil') }}", "3 2.68 3"),
    ],
)
def test_everyday_jinja_works(source, expected):
    assert text(source, order=ORDER) == expected


@pytest.mark.parametrize(
    ("source", "locale", "expected"),
    [
        ("{{ 1234.5|money('USD') }}", None, "$1,234.50"),
        ("{{ '1234.5'|money('brl') }}", "pt-BR", "R$\xa01.234,50"),
        ("{{ 1234.5|money('JPY') }}", "en", "¥1,235"),
        ("{{ 0.125|money('EUR') }}", "de_XX", "0,13\xa0€"),
        ("{{ 1234.5|money }}", "no such locale", "1,234.50"),
        ("{{ 1234567.891|number }}", "en-IN", "12,34,567.891"),
        ("{{ 1234.5|number(2) }} {{ 1000|number }}", "de", "1.234,50 1.000"),
        ("{{ ''|money('EUR') }}", "de", ""),
        ("{{ '2030-01-02T01:30:00Z'|date }}", "en", "Jan 1, 2030"),
        ("{{ '2030-01-02T01:30:00+00:00'|time }}", "en", "10:30 PM"),
        ("{{ '2030-01-02T01:30:00Z'|datetime }}", "de", "01.01.2030, 22:30"),
        ("{{ '2030-01-02'|date('long') }}", "zh-CN", "2030年1月2日"),
        ("{{ '2030-01-02 09:00'|date('d MMMM, HH:mm') }}", "es", "2 enero, 09:00"),
        ("{{ '14:05'|time }} {{ 0|date('y') }}", "fr", "14:05 1969"),
    ],
)
def test_money_and_dates_follow_the_recipient(source, locale, expected):
    assert text(source, locale, "America/Sao_Paulo") == expected


def test_an_unknown_time_zone_falls_back_to_utc():
    assert text("{{ '2030-01-02T01:30:00Z'|time }}", "de", "Mars/Olympus") == "01:30"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("'soon'|date", "ISO 8601"),
        ("'2030-01-01'|date('%Y')", "date format"),
        ("'ten'|money('EUR')", "need a number"),
        ("1|money('euros')", "currency code"),
        ("1 / 0", "division by zero"),
        ("'a' + 1", "join them with ~"),
        ("[1][0]()", "only a macro"),
    ],
)
def test_a_failure_names_the_part_line_and_cause(expression, cause):
    with pytest.raises(TemplateError, match=f"^body, line 3: .*{cause}"):
        text(f"one\n{{% if true %}}\n{{{{ {expression} }}}}\n{{% endif %}}")


def test_decimals_and_floats_mix():
    source = (
        "{{ x }} {{ x * 0.5 }} {{ [x, 0.1]|sum }} {{ x == 19.9 }} {{ x <= 19.9 }} {{ x|tojson }}"
    )
    assert text(source, x=Decimal("19.80") + Decimal("0.10")) == "19.90 9.950 20.00 true true 19.9"


@pytest.mark.parametrize(
    "expression", ["x|money('EUR')", "x|date", "x|round", "x + 1", "'%06d'|format(x)", "x|upper"]
)
def test_a_masked_secret_stays_a_mask(expression):
    assert text(f"{{{{ {expression} }}}}", x="******") == "******"
