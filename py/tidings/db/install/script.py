"""Assemble the one script that `tidings migrate` runs and `--print` prints."""

from collections.abc import Sequence
from importlib.resources import files

from tidings.db.install.steps import Step, dollar_quote
from tidings.version import VERSION

LOCK_PATIENCE_SECONDS = 60


def build_script(steps: Sequence[Step], patience: float = LOCK_PATIENCE_SECONDS) -> str:
    from pgmq.install import get_embedded_install_sql  # slow, and of no use to a health check

    rows = ",\n\n".join(
        f"({position}, {dollar_quote(step.name, 'name')}, '{step.checksum}',\n"
        f"{dollar_quote(step.sql, 'step')})"
        for position, step in enumerate(steps)
    )
    queue = _read("pgmq.sql").format(pgmq_sql=dollar_quote(get_embedded_install_sql(), "pgmq"))
    apply = _read("apply.sql").format(version=VERSION, patience=patience, steps=rows)
    return _read("transaction.sql").format(
        version=VERSION,
        ledger=dollar_quote(_read("ledger.sql"), "ledger"),
        pgmq=dollar_quote(queue, "queue"),
        apply=dollar_quote(apply, "apply"),
    )


def _read(name: str) -> str:
    return "\n" + files("tidings.db.install").joinpath(name).read_text(encoding="utf-8")
