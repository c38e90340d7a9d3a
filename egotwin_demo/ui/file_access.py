"""Keeps each temporary file to the user who uploaded it or for whom it was made."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from egotwin_demo.ui.scratch import Scratch

_API, _UPLOAD_ROUTE, _FILE_ROUTES = "/gradio_api", "/upload", ("/file=", "/file/")


@dataclass(frozen=True)
class FileOwnership:
    """ASGI middleware that notes who made each upload, and stops caches from serving a file unchecked."""

    app: ASGIApp
    scratch: Scratch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope.get("path", "").partition(_API)[2]

        async def noting(message: Message) -> None:
            if route == _UPLOAD_ROUTE and message.get("body", b"").startswith(b"["):
                user = await scope["app"].get_current_user(Request(scope))
                for path in json.loads(message["body"]):
                    self.scratch.grant(Path(path), user)
            elif message["type"] == "http.response.start" and route.startswith(_FILE_ROUTES):
                MutableHeaders(scope=message)["Cache-Control"] = "private, no-cache"
            await send(message)

        await self.app(scope, receive, noting)


@dataclass(frozen=True)
class OwnFilesOnly:
    """A dependency of every route. It refuses to send another user's file, or to take one as an input."""

    scratch: Scratch

    async def __call__(self, request: Request) -> None:
        route, paths = request.scope["route"].path, []
        if route.removeprefix(_API).startswith(_FILE_ROUTES):
            paths = [Path(path) for path in request.path_params.values()]
        elif request.method == "POST" and route.removeprefix(_API) != _UPLOAD_ROUTE:
            # Gradio refuses what is outside the temporary folder, and a job names what has expired.
            paths = list(filter(self.scratch.contains, _paths_in(await _json_in(request))))
        user = await request.app.get_current_user(request)
        if not all(self.scratch.may_read(user, path) for path in paths):
            raise HTTPException(403, "That file is not yours, or is gone.")


async def _json_in(request: Request) -> Any:
    try:
        return await request.json()
    except (ValueError, RuntimeError):  # a form, such as the login's
        return None


def _paths_in(payload: Any) -> Iterator[Path]:
    """Gradio passes a file as an object with a `path`."""
    if isinstance(payload, dict):
        if isinstance(payload.get("path"), str):
            yield Path(payload["path"])
        payload = list(payload.values())
    for part in payload if isinstance(payload, list) else ():
        yield from _paths_in(part)
