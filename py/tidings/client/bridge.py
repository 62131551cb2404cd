"""An application's own events and signals, as event types."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias, TypeVar

from tidings.client.events import Data, Recipients, check_option_names
from tidings.client.reporter import Reporter

Event = TypeVar("Event")
Receiver: TypeAlias = Callable[..., Any]


class Signal(Protocol):
    """Blinker's and Django's both fit."""

    def connect(self, receiver: Any, *, weak: bool) -> object: ...


class Bridge:
    """Recipients, data and each option are a value, or a function of the event that gives one."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._classes: dict[type, list[Receiver]] = {}

    def map(
        self,
        event_class: type[Event],
        type: str,
        recipients: Recipients | Callable[[Event], Recipients] = None,
        data: Data | Callable[[Event], Data] | None = None,
        *,
        when: Callable[[Event], object] | None = None,
        **options: object,
    ) -> None:
        """Makes `publish` send `type` for this class. Data defaults to its public attributes."""
        given = _attributes if data is None else data
        receiver = self._receiver(type, recipients, given, when, options)
        self._classes.setdefault(event_class, []).append(receiver)

    def publish(self, event: object) -> None:
        """Sends what is mapped to the event's class, or else to its nearest mapped base."""
        mapped = (self._classes[kind] for kind in type(event).__mro__ if kind in self._classes)
        for receiver in next(mapped, []):
            receiver(event)

    def connect(
        self,
        signal: Signal,
        type: str,
        recipients: Recipients | Callable[..., Recipients] = None,
        data: Data | Callable[..., Data] | None = None,
        *,
        when: Callable[..., object] | None = None,
        asynchronous: bool = False,
        **options: object,
    ) -> Receiver:
        """Sends `type` at each signal. Functions get `(sender, **keywords)`, as receivers do.

        Data defaults to the keywords. Blinker's `send_async` needs `asynchronous`. Returns the
        receiver, for `signal.disconnect`.
        """
        given = _keywords if data is None else data
        receive = self._receiver(type, recipients, given, when, options)

        async def receive_async(*args: object, **keywords: object) -> None:
            receive(*args, **keywords)

        receiver = receive_async if asynchronous else receive
        signal.connect(receiver, weak=False)
        return receiver

    def _receiver(
        self, type: str, recipients: object, data: object, when: Receiver | None, options: Data
    ) -> Receiver:
        check_option_names(options)

        def receive(*args: object, **keywords: object) -> None:
            def value_of(given: object) -> Any:
                return given(*args, **keywords) if callable(given) else given

            with self._reporter.shielded():
                if when is None or value_of(when):
                    names = value_of(recipients)
                    if names is None and recipients is not None:
                        names = []  # nobody was found, which must not mean the type's default
                    chosen = {name: value_of(option) for name, option in options.items()}
                    self._reporter.enqueue(type, names, value_of(data), chosen)

        return receive


def _keywords(*_: object, **keywords: object) -> Data:
    """Django passes the sender and the signal as keywords too."""
    return {name: value for name, value in keywords.items() if name not in ("sender", "signal")}


def _attributes(event: Any) -> Data:
    found: Mapping[str, object]
    if dataclasses.is_dataclass(event):
        found = {f.name: getattr(event, f.name) for f in dataclasses.fields(event) if f.repr}
    elif hasattr(event, "_asdict"):
        found = event._asdict()
    else:
        slots = [name for kind in type(event).__mro__ for name in getattr(kind, "__slots__", ())]
        names = [*slots, *getattr(event, "__dict__", ())]
        found = {name: getattr(event, name) for name in names if hasattr(event, name)}
    return {name: value for name, value in found.items() if not name.startswith("_")}
