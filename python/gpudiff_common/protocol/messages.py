"""Requests, and the envelope in which they and their results travel."""

from typing import Any, Dict, Generic, Optional, Type, TypeVar, get_args

from ..errors import Error, PeerLost
from .records import Record, decode

R = TypeVar("R", bound=Record)


class Request(Record, Generic[R]):
    """One that is declared as `Request[R]` is answered with an R, or with a Failure.

    The keys of the envelope cannot be fields: id, reply_to, version, expires and error.
    """

    tag_key = "op"

    @classmethod
    def result_type(cls) -> Type[R]:
        result: Type[R] = get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]
        return result


class Done(Record):
    """The result of a request that has nothing to give."""


class Failure(Record):
    error: str
    lost: bool = False  # Another process ended, or did not answer.

    @staticmethod
    def of(error: Error) -> "Failure":
        return Failure(error=str(error), lost=isinstance(error, PeerLost))


class Message:
    """One that was received. It is a request with its `id`, or a reply to the request `reply_to`."""

    def __init__(self, head: Dict[str, Any]) -> None:
        self._head = head
        self.id: Optional[int] = head.get("id")
        self.reply_to: Optional[int] = head.get("reply_to")

    def request(self) -> Request[Any]:
        return decode(Request, self._head)

    def result_of(self, request: Request[R]) -> R:
        """Raises a Failure as an Error."""
        if "error" in self._head:
            failure = decode(Failure, self._head)
            raise (PeerLost if failure.lost else Error)(failure.error)
        return decode(request.result_type(), self._head)
