"""Answers only requests that name this server and that come from its own page or from a plain client."""

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from egotwin_demo.errors import Refusal

LOOPBACK = ("127.0.0.1", "localhost", "::1", "[::1]")
_REFUSED = "EgoTwin answers only its own page. To reach it by another name, start it with --public-url."


def origin_of(url: str) -> str:
    """As a browser states it: in lower case, with no path and no default port."""
    try:
        parts = urlsplit(url.lower())
        default_port = {"http": ":80", "https": ":443"}[parts.scheme]
        if not parts.hostname or parts.port == 0:
            raise ValueError("no host")
    except (ValueError, KeyError) as error:
        raise Refusal("The public URL must be whole, such as https://egotwin.example.com.") from error
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class OwnOriginOnly:
    """ASGI middleware. Checking Host stops DNS rebinding, and checking Origin stops other sites' scripts."""

    app: ASGIApp
    host: str  # the address that the server listens on
    public_origin: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        accepted = scope["type"] == "lifespan" or self.accepts(Headers(scope=scope), scope.get("method"))
        await (self.app if accepted else PlainTextResponse(_REFUSED, 403))(scope, receive, send)

    def accepts(self, headers: Headers, method: str | None) -> bool:
        host = headers.get("host", "").lower()
        own_origins = (None, f"http://{host}", f"https://{host}", self.public_origin)
        # An <img>, a <video> or an <iframe> on another site sends no Origin, but does send these.
        from_elsewhere = headers.get("sec-fetch-site") in ("same-site", "cross-site")
        follows_a_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return (
            self._is_own_host(host)
            and headers.get("origin") in own_origins
            and (follows_a_link or not from_elsewhere)
        )

    def _is_own_host(self, host: str) -> bool:
        """On any port, since a tunnel or a container may change it."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if name in (*LOOPBACK, self.host.lower(), urlsplit(self.public_origin or "").hostname):
            return True
        machine = socket.gethostname().lower()
        on_network = _is_ip_address(name) or name in (machine, f"{machine.split('.')[0]}.local")
        return self.host not in LOOPBACK and on_network
