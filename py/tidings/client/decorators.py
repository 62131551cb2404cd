"""Decorators that report on a function's calls, and leave its result or exception untouched."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeAlias, TypeVar, Unpack, cast

from tidings.client.events import Data, Options, Recipients, check_option_names
from tidings.client.reporter import Reporter
from tidings.client.storable import alarm_data, fitted, host, text_of

Function = TypeVar("Function", bound=Callable[..., Any])
CallData: TypeAlias = Data | Callable[..., Data] | None


def alarm_on_error(
    reporter: Reporter,
    type: str,
    recipients: Recipients = None,
    data: CallData = None,
    *,
    ignore: type[Exception] | tuple[type[Exception], ...] = (),
    **options: Unpack[Options],
) -> Callable[[Function], Function]:
    """Alarms when the function raises. `data` may be a function of the same arguments."""
    return _Watch(reporter, type, type, None, recipients, data, ignore, options).wrap


def notify_when(
    reporter: Reporter,
    type: str,
    condition: Callable[[Any], object],
    recipients: Recipients = None,
    data: CallData = None,
    *,
    error_type: str | None = None,
    ignore: type[Exception] | tuple[type[Exception], ...] = (),
    **options: Unpack[Options],
) -> Callable[[Function], Function]:
    """Sends `type` if `condition(result)`, and alarms as `error_type` or `type` if it raises."""
    on_error = error_type or type
    return _Watch(reporter, type, on_error, condition, recipients, data, ignore, options).wrap


@dataclass
class _Watch:
    reporter: Reporter
    result_type: str
    error_type: str
    condition: Callable[[Any], object] | None
    recipients: Recipients
    data: CallData
    ignore: type[Exception] | tuple[type[Exception], ...]
    options: Data

    def wrap(self, function: Function) -> Function:
        check_option_names(self.options)
        name = text_of(getattr(function, "__qualname__", type(function).__name__), 200)
        if inspect.isasyncgenfunction(function):
            raise TypeError(f"{name} is an async generator; decorate the function that reads it")

        def plain(*args: Any, **kwargs: Any) -> Any:
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                self._raised(name, error, args, kwargs)
                raise
            return self._returned(name, result, args, kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            try:
                result = await function(*args, **kwargs)
            except Exception as error:
                self._raised(name, error, args, kwargs)
                raise
            return self._returned(name, result, args, kwargs)

        def generator(*args: Any, **kwargs: Any) -> Any:
            try:
                result = yield from function(*args, **kwargs)
            except Exception as error:
                self._raised(name, error, args, kwargs)
                raise
            return self._returned(name, result, args, kwargs)

        if inspect.iscoroutinefunction(function):
            return cast(Function, wraps(function)(coroutine))
        wrapper = generator if inspect.isgeneratorfunction(function) else plain
        return cast(Function, wraps(function)(wrapper))

    def _raised(self, name: str, error: Exception, args: Any, kwargs: Any) -> None:
        with self.reporter.shielded():
            if not isinstance(error, self.ignore):
                data = {"function": name} | alarm_data(error, self._own_data(args, kwargs))
                self.reporter.enqueue(self.error_type, self.recipients, data, self.options)

    def _returned(self, name: str, result: Any, args: Any, kwargs: Any) -> Any:
        with self.reporter.shielded():
            if self.condition and self.condition(result):
                given = fitted({"result": result, **self._own_data(args, kwargs)})
                data = {"function": name, "host": host()} | given
                self.reporter.enqueue(self.result_type, self.recipients, data, self.options)
        return result

    def _own_data(self, args: Any, kwargs: Any) -> Data:
        """The arguments that broke the function may break `data` too. The alarm goes without it."""
        try:
            return dict((self.data(*args, **kwargs) if callable(self.data) else self.data) or {})
        except Exception as error:
            self.reporter.complain("An event goes without its data", error)
            return {}
