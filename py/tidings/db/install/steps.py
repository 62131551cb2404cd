"""The pieces of SQL that make up an installation, in the order in which they apply."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries sql/ inside the package; a checkout keeps it beside py/.
SQL_ROOT = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parents[1] / "sql"


@dataclass(frozen=True)
class Step:
    name: str  # under migrations/, functions/ or providers/
    sql: str

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.sql.encode()).hexdigest()


def all_steps() -> list[Step]:
    return [*file_steps(), *provider_steps()]


@cache
def file_steps() -> tuple[Step, ...]:
    """Migrations by name, then functions by path, then views by file name."""
    migrations = sorted(SQL_ROOT.glob("migrations/*.sql"))
    definitions = sorted(SQL_ROOT.glob("functions/**/*.sql"))
    views = [path for path in definitions if path.name.endswith(".late.sql")]
    functions = [path for path in definitions if path not in views]
    return tuple(
        Step(path.relative_to(SQL_ROOT).as_posix(), path.read_text(encoding="utf-8"))
        for path in [*migrations, *functions, *sorted(views, key=lambda path: path.name)]
    )


def provider_steps() -> list[Step]:
    """Tell the database about each adapter, so that it can check a provider's settings."""
    from tidings.providers import adapter_classes  # slow, and of no use to a health check

    steps = []
    for name, adapter in sorted(adapter_classes().items()):
        declaration = {
            "type": adapter.type,
            "channel": adapter.channel,
            "settings": [asdict(setting) for setting in adapter.settings],
            "platforms": adapter.platforms,
            "idempotent": adapter.idempotent,
            "address_is_url": adapter.address_is_url,
            "template_bound": adapter.template_bound,
            "timeout": adapter.timeout,
        }
        literal = dollar_quote(json.dumps(declaration), "json")
        statement = f"SELECT tidings_private.declare_provider_type({literal}::jsonb);\n"
        steps.append(Step(f"providers/{name}", statement))
    return steps


def dollar_quote(text: str, tag: str) -> str:
    """A SQL literal that leaves `text` readable."""
    while f"${tag}" in text:
        tag += "_"
    return f"${tag}${text}${tag}$"
