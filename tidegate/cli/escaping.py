"""Text from the cluster stays text: it can neither steer a terminal nor become markup."""

import html

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
_CONTROLS |= {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}


def plain(value: object) -> str:
    text = str(value)
    return text if text.isprintable() else text.translate(_CONTROLS)


def markup(value: object) -> str:
    return html.escape(plain(value))
