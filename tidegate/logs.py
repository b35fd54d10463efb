"""Structured logs on standard error: readable on a terminal, JSON lines elsewhere."""

import logging
import sys
from typing import Any

import structlog

log = structlog.get_logger()


class _Relay(logging.Handler):
    """Gives what libraries log the same form as our own lines."""

    def emit(self, record: logging.LogRecord) -> None:
        # asyncio says this whenever nats-py closes a TLS connection.
        if "eof_received" not in str(record.msg):
            level = logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING
            log.log(level, record.getMessage(), logger=record.name, exc_info=record.exc_info)


def configure(level: str, style: str) -> None:
    as_json = style == "json" or (style == "auto" and not sys.stderr.isatty())
    processors: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # Formatted here because the console renderer would print local variables, which may hold secrets.
        structlog.processors.format_exc_info,
    ]
    if as_json:
        processors.append(structlog.processors.JSONRenderer())
    else:
        plain = structlog.dev.plain_traceback
        processors.append(
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True, exception_formatter=plain)
        )
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_Relay(logging.WARNING)], force=True)
    logging.captureWarnings(True)
