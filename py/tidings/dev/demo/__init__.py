"""The demo plays each module of `scenes`, in order of name. A scene has TITLE and `play(stage)`."""

import importlib
import pkgutil

from rich.console import Console

from tidings.dev.cluster import Cluster
from tidings.dev.demo import scenes
from tidings.dev.demo.stage import Stage
from tidings.dev.shop import open_shop
from tidings.dev.sinks import Arrival
from tidings.dev.stack import running_stack
from tidings.errors import UserError


def play() -> None:
    console = Console(markup=False, highlight=False)
    console.print("Starting a private PostgreSQL, a worker, the API, and mail and webhook servers.")
    arrivals: list[Arrival] = []
    with Cluster.temporary() as cluster, (cluster.directory / "hub.log").open("wb") as log:
        try:
            with running_stack(cluster, arrivals.append, log=log) as stack:
                open_shop(stack)
                with stack.connect() as connection:
                    _play_scenes(Stage(stack, connection, console, arrivals))
        except UserError as error:
            output = (cluster.directory / "hub.log").read_text(errors="replace")
            raise UserError(f"{error}\nThe worker and the API wrote:\n{output[-4000:]}") from error
    console.print("\nThat hub is now deleted. `make dev` or `tidings dev` runs one that is kept.")


def _play_scenes(stage: Stage) -> None:
    for number, module in enumerate(pkgutil.iter_modules(scenes.__path__), start=1):
        scene = importlib.import_module(f"{scenes.__name__}.{module.name}")
        stage.console.print(f"\n{number}. {scene.TITLE}\n", style="bold")
        scene.play(stage)
