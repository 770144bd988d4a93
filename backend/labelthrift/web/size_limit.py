"""Refuse a request that is too large, before it is held in memory."""

from dataclasses import dataclass

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labelthrift.core.limits import LARGEST_REQUEST


@dataclass(frozen=True)
class SizeLimit:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, and check both its announced size and the bytes that arrive."""
        received = 0

        async def counted() -> Message:
            nonlocal received
            _check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            _check(received := received + len(message.get("body", b"")))
            return message

        await self.app(scope, counted if scope["type"] == "http" else receive, send)


def _check(size: int) -> None:
    if size > LARGEST_REQUEST:
        raise HTTPException(
            413,
            f"The request is over {LARGEST_REQUEST // 10**6} MB. Send fewer tasks at a time.",
        )
