"""What a reference's names stand for. Each use asks again, as a name may be rebound and a tensor may move."""

import itertools
import threading
from collections.abc import Callable
from typing import Any

from gpudiff import _core, arrays
from gpudiff_common.errors import Error


def is_function(value: object) -> bool:
    return callable(value) and not arrays.is_array(value)


class Names:
    def __init__(self, publisher: _core.Publisher) -> None:
        self._publisher = publisher
        self._lock = threading.RLock()
        self._given: dict[str, object] = {}
        self._variables: Callable[[], dict[str, object]] = dict
        self._listed: set[str] = set()
        self._tickets = itertools.count()
        self._held: dict[int, object] = {}  # By ticket, until the publisher releases it.
        self._released = threading.Condition()

    def listed(self) -> list[str]:
        with self._lock:
            return sorted(self._listed)

    def publish(self, name: str, value: object) -> None:
        with self._lock:
            self._offer(name, value, is_variable=False)
            self._given[name] = value

    def follow(self, variables: Callable[[], dict[str, object]]) -> dict[str, str]:
        """Serves whatever `variables` gives at each use. Returns why some cannot be served now."""
        self._variables = variables
        return self._update_all()

    def function(self, name: str) -> Any:
        return self._given[name] if name in self._given else self._variables()[name]

    def publish_result(self, function: str, value: object) -> str:
        """Gives a name that is good for one look-up."""
        array = arrays.describe(value)
        ticket = self._hold(array)
        name = f"{function}() {ticket}"
        self._publisher.publish(name, array.description, array.on_device, ticket, _core.Lifetime.once)
        return name

    def await_look_up(self, result: str, seconds: float) -> None:
        """Drops a result that nobody comes for, as when the caller was interrupted."""
        ticket = int(result.rpartition(" ")[2])
        with self._released:
            self._released.wait_for(lambda: ticket not in self._held, min(seconds, threading.TIMEOUT_MAX))
        self._publisher.forget(result)

    def release(self, ticket: int) -> None:
        del self._held[ticket]
        with self._released:
            self._released.notify_all()

    def resolve(self, query: _core.Query) -> None:
        try:
            if not query.name:
                self._update_all()
            elif array := self._update(query.name, self._variables()):
                return query.answer(array.description, array.on_device, self._hold(array))
        except Exception as error:  # Any object may be among a script's variables.
            return query.refuse(f"ref:{query.name} cannot be read: {error}")
        return query.leave()

    def _update_all(self) -> dict[str, str]:
        faults, variables = {}, self._variables()
        for name in dict.fromkeys([*variables, *self.listed()]):
            try:
                self._update(name, variables)
            except Error as error:
                faults[name] = str(error)
        return faults

    def _update(self, name: str, variables: dict[str, object]) -> arrays.Described | None:
        """The array as it is now, or None where the publisher's own entry says all."""
        with self._lock:
            if name in self._given:
                value = self._given[name]
                return None if arrays.is_fixed(value) else self._offer(name, value, is_variable=False)
            if name not in variables:
                self._forget(name)
                return None
            try:
                return self._offer(name, variables[name], is_variable=True)
            except Error:
                self._forget(name)
                raise

    def _forget(self, name: str) -> None:
        self._listed.discard(name)
        self._publisher.forget(name)

    def _offer(self, name: str, value: object, is_variable: bool) -> arrays.Described | None:
        array = None if is_function(value) else arrays.describe(value)
        if array is None:
            self._publisher.publish_function(name)
        elif not is_variable and (arrays.is_fixed(value) or array.owner is value):
            ticket = self._hold(array)
            self._publisher.publish(name, array.description, array.on_device, ticket, _core.Lifetime.lasting)
        else:
            # Held between uses, its old storage could not be freed, nor a JAX array donated.
            self._publisher.publish(name, array.description, array.on_device, None, _core.Lifetime.per_use)
        self._listed.add(name)
        return array

    def _hold(self, array: arrays.Described) -> int:
        ticket = next(self._tickets)
        self._held[ticket] = array.owner
        return ticket
