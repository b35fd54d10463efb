"""How to prove who we are to NATS. Files are read at every connection, so rotated ones are picked up."""

import base64
import json
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from tidegate.errors import ConfigurationError
from tidegate.schemas.nats_permissions import inbox_prefix
from tidegate.settings import Settings


def server_urls(text: str) -> list[str]:
    urls = [url.strip() for url in text.split(",")]
    urls = [url if "://" in url else f"nats://{url}" for url in urls]
    for url in urls:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0 and " " not in parts.netloc
        except ValueError:
            valid = False
        if not valid:
            shown = f"...@{text.rpartition('@')[2]}" if "@" in text else text
            raise ConfigurationError(
                f"{shown!r} is not a NATS URL; set NATS_URL to nats://HOST:PORT, with any password percent-encoded"
            )
    return urls


def without_credentials(text: str) -> str:
    parts = (url.partition("://") for url in server_urls(text))
    return ",".join(f"{scheme}://{rest.rpartition('@')[2]}" for scheme, _, rest in parts)


def _user_in(creds: Path) -> str:
    """The name in a credentials file's JWT."""
    found = re.search(rb"USER JWT-+\s+[\w-]+\.([\w-]+)\..*NKEY SEED", creds.read_bytes(), re.DOTALL)
    if not found:
        raise ValueError(f"{creds} is not a NATS credentials file")
    return str(json.loads(base64.urlsafe_b64decode(found[1] + b"==")).get("name", ""))


def connection_options(settings: Settings) -> dict[str, Any]:
    """For nats-py's `connect`."""
    directory = Path(settings.nats_secret_dir) if settings.nats_secret_dir else None
    if directory and not directory.is_dir():
        raise ConfigurationError(f"there is no directory {directory}; correct --nats-secret-dir")

    def file(given: str | None, name: str) -> Path | None:
        return Path(given) if given else directory / name if directory and (directory / name).exists() else None

    options: dict[str, Any] = {"servers": without_credentials(settings.nats_url).split(",")}
    url = urlsplit(next((url for url in server_urls(settings.nats_url) if "@" in url), ""))
    user, password = (part and unquote(part) for part in (url.username, url.password))
    ca, certificate = file(settings.nats_ca, "ca.crt"), file(settings.nats_cert, "tls.crt")
    try:
        if not user and (found := file(None, "user")):
            user, password = (path.read_text("utf-8-sig").strip() for path in (found, found.with_name("password")))
        if creds := file(settings.nats_creds, "creds"):
            options |= {"user_credentials": str(creds), "inbox_prefix": inbox_prefix(_user_in(creds))}
        if settings.nats_key and not certificate:
            raise ValueError("--nats-key needs --nats-cert")
        if ca or certificate:
            options["tls"] = ssl.create_default_context(cafile=ca)
            if certificate:
                # With no password given, an encrypted key would wait for one on the terminal.
                options["tls"].load_cert_chain(certificate, file(settings.nats_key, "tls.key"), password="")
    except (OSError, ValueError) as error:
        files = getattr(error, "filename", None) or ", ".join(str(path) for path in (ca, certificate) if path)
        raise ConfigurationError(f"cannot use the NATS credentials{f' in {files}' if files else ''}: {error}") from None
    if user and password is not None:
        options |= {"user": user, "password": password, "inbox_prefix": inbox_prefix(user)}
    elif user:
        options["token"] = user
    return options
