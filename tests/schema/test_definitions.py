import re
from collections import Counter

from tidings.install.steps import Step, file_steps

DEFINITION = re.compile(r"CREATE (?:OR REPLACE )?FUNCTION (?:tidings_private\.)?([\w.]+)", re.I)


def test_no_function_is_defined_twice():
    """The file that changed last would win, and an overload makes a name mean two things."""
    steps = [*file_steps(), Step("planted", "create function tidings_private.clock(zone text)")]
    names = Counter(name for step in steps for name in DEFINITION.findall(step.sql))
    assert [name for name, count in names.items() if count > 1] == ["clock"]
