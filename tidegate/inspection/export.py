"""Writes history to a file, and reads it back."""

import codecs
import os
import sys
import tempfile
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from tidegate.errors import TidegateError
from tidegate.inspection.history import Decided, History, Logged, Selection
from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import Epoch, Event, Horizon, KindState
from tidegate.schemas.export import EXPORT_FORMAT, Line, LineType
from tidegate.schemas.kinds import object_key
from tidegate.schemas.registry import Registration
from tidegate.schemas.wire import Decoder, FormatError, encode

Progress = Callable[[int, int], None]

_LOG_TYPES: dict[type, LineType] = {Event: "event", KindState: "state", Epoch: "epoch", Horizon: "horizon"}
_DECODERS: dict[str, Decoder[Any]] = {name: Decoder(record) for record, name in _LOG_TYPES.items()}
_DECODERS |= {"worker": Decoder(Registration), "decision": Decoder(Decision)}
_decode_line = msgspec.json.Decoder(Line).decode


def _lines(history: History, progress: Progress) -> Iterator[Line]:
    def line(type: LineType, record: object, sequence: int = 0, time: float = 0) -> Line:
        return Line(type, sequence=sequence, time=time, record=msgspec.Raw(encode(record)))

    total = history.last_sequence + history.decision_count
    yield Line("export", format=EXPORT_FORMAT, sequence=history.last_sequence, time=history.now)
    yield from (line("worker", worker) for worker in history.workers)
    for logged in history.log():
        progress(logged.sequence, total)
        yield line(_LOG_TYPES[type(logged.record)], logged.record, logged.sequence, logged.time)
    for done, decided in enumerate(history.decisions(), history.last_sequence):
        progress(done, total)
        yield line("decision", decided.decision, decided.sequence, decided.time)


def _write(lines: Iterable[Line], file: BinaryIO) -> int:
    count = 0
    for line in lines:
        file.write(encode(line) + b"\n")
        count += 1
    file.write(encode(Line("end", lines=count)) + b"\n")
    return count + 1


def export(history: History, path: Path, progress: Progress = lambda done, total: None) -> int:
    """Returns the number of lines. A file appears only when it is whole, and only its owner can read it."""
    lines = _lines(history, progress)
    if str(path) == "-":
        return _write(lines, sys.stdout.buffer)
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                return _write(lines, device)
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".tidegate-") as scratch:
            unfinished = Path(scratch) / "export"
            unfinished.touch(0o600)
            with unfinished.open("wb") as file:
                count = _write(lines, file)
            unfinished.replace(path.resolve())
            return count
    except OSError as error:
        raise TidegateError(f"cannot write {path}: {error.strerror}") from None


class FileHistory(History):
    """It checks the whole file first, and keeps only where each record is."""

    def __init__(self, path: Path, progress: Progress = lambda done, total: None) -> None:
        self._path = path
        self._progress = progress
        self.workers, self.kinds, self.horizon = [], {}, Horizon(epoch="", sequence=0)
        self._log, self._log_sequences, self._decisions = array("q"), array("q"), array("q")
        self._last_events: dict[str, dict[str, int]] = defaultdict(dict)
        self._decisions_of: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("q"))

    def __enter__(self) -> "FileHistory":
        try:
            self._file = self._path.open("rb")
        except OSError as error:
            raise TidegateError(f"cannot read {self._path}: {error.strerror}") from None
        try:
            if not self._file.seekable():
                raise TidegateError(f"{self._path} is a pipe; save the export to a file first")
            self._index()
        except BaseException:
            self._file.close()
            raise
        self.decision_count = len(self._decisions)
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def _index(self) -> None:
        size, offset, count, ended, number = os.fstat(self._file.fileno()).st_size, 0, 0, False, 0
        for number, text in enumerate(self._file, 1):
            start, offset = offset, offset + len(text)
            self._progress(offset, size)
            if not (text := text.removeprefix(codecs.BOM_UTF8).strip()):
                continue
            try:
                if count == 0:
                    self._read_header(text)
                elif ended:
                    raise FormatError("there is more after the export's end")
                elif (line := _decode_line(text)).type != "end":
                    self._note(line, start)
                elif line.lines != count:
                    raise FormatError(f"the export had {line.lines} lines before this one, but the file has {count}")
                else:
                    ended = True
            except (msgspec.DecodeError, FormatError, UnicodeDecodeError) as error:
                cause = "the export is cut off here" if offset == size and "truncated" in str(error) else error
                raise TidegateError(f"{self._path}, line {number}: {cause}") from None
            count += 1
        if not ended:
            raise TidegateError(
                f"{self._path} is cut off after line {number}; export it again" if count else f"{self._path} is empty"
            )

    def _read_header(self, text: bytes) -> None:
        try:
            header = msgspec.json.decode(text, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError):
            header = {}
        match header:
            case {"type": "export", "format": int(version)} if version > EXPORT_FORMAT:
                raise FormatError(
                    f"the export has format {version}, but this Tidegate reads {EXPORT_FORMAT}: upgrade it"
                )
            case {"type": "export", "format": int()}:
                line = _decode_line(text)
                self.last_sequence, self.now = line.sequence, line.time
            case _:
                raise FormatError(
                    "this is not the header of an export, which is UTF-8 JSON Lines from `tidegate export`"
                )

    def _note(self, line: Line, offset: int) -> None:
        if line.type not in _DECODERS:
            raise FormatError("a second export begins here")
        record = _DECODERS[line.type](line.record)
        if isinstance(record, Registration):
            self.workers.append(record)
        elif isinstance(record, Decision):
            self._decisions.append(offset)
            self._decisions_of[record.worker, object_key(record.namespace, record.name)].append(offset)
        else:
            if self._log_sequences and line.sequence <= self._log_sequences[-1]:
                raise FormatError("the log's records are out of order")
            self._log.append(offset)
            self._log_sequences.append(line.sequence)
            if isinstance(record, Event):
                self._last_events[record.kind][object_key(record.namespace, record.name)] = offset
            elif isinstance(record, KindState):
                self.kinds[record.kind] = record
            elif isinstance(record, Horizon):
                self.horizon = record

    def _at(self, offset: int) -> tuple[int, float, Any]:
        self._file.seek(offset)
        line = _decode_line(self._file.readline().removeprefix(codecs.BOM_UTF8))
        return line.sequence, line.time, _DECODERS[line.type](line.record)

    def log(self) -> Iterator[Logged]:
        return (Logged(*self._at(offset)) for offset in self._log)

    def events(self, selection: Selection, since: float | None = None, follow: bool = False) -> Iterator[Logged]:
        for logged in self.log():
            if isinstance(logged.record, Event) and selection.matches(logged.record) and logged.time >= (since or 0):
                yield logged

    def event(self, sequence: int) -> Logged | None:
        at = bisect_left(self._log_sequences, sequence)
        if at == len(self._log) or self._log_sequences[at] != sequence:
            return None
        logged = Logged(*self._at(self._log[at]))
        return logged if isinstance(logged.record, Event) else None

    def last_event(self, kind: str, key: str) -> Logged | None:
        offset = self._last_events[kind].get(key)
        return None if offset is None else Logged(*self._at(offset))

    def keys(self, kind: str) -> list[str]:
        return list(self._last_events[kind])

    def decisions(
        self, worker: str | None = None, key: str | None = None, since: float | None = None
    ) -> Iterator[Decided]:
        offsets = self._decisions_of[worker, key] if worker and key else self._decisions
        first = bisect_left(offsets, since, key=lambda offset: self._at(offset)[1]) if since else 0
        found = (Decided(*self._at(offsets[at])) for at in range(first, len(offsets)))
        return (decided for decided in found if worker in (None, decided.decision.worker))

    def last_decisions(self, worker: str, key: str, count: int) -> list[Decided]:
        return [Decided(*self._at(offset)) for offset in self._decisions_of[worker, key][-count:]]
