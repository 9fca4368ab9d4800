"""The records of a bag that is damaged, or whose recorder died. rosbags needs an index, so these files are scanned.

The formats are those of mcap.dev/spec and wiki.ros.org/Bags/Format/2.0. After damage, the scan goes on at the
next bytes that look like a record.
"""

import bz2
import mmap
import re
import sqlite3
import struct
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import lz4.frame
import zstandard

Record = tuple[str, str, int, bytes]  # topic, type, nanoseconds, serialized message
Bytes = bytes | mmap.mmap
ZSTD, ROS1 = b"\x28\xb5\x2f\xfd", b"#ROSBAG V2.0\n"
_MCAP, _SQLITE = b"\x89MCAP0\r\n", b"SQLite format 3\0"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15  # MCAP's opcodes
# How a record starts, and how a compressed chunk does. An MCAP message is known by its CDR or zstd header.
_MCAP_CHUNK = rb"\x06.{4}\0{4}.{20}\0{4}.{4}(\x04\0{3}zstd|\x03\0{3}lz4)"
_NEXT_MCAP = (rb"\x05.{4}\0{4}.{22}(\0\x01\0\0|\x28\xb5\x2f\xfd)|" + _MCAP_CHUNK, _MCAP_CHUNK)
_NEXT_ROS1 = (
    rb".\0{3}.\0{3}(op|conn|time|compression|size|topic)=",
    rb"\x28\0{3}.\0{3}(op|compression|size)=",
)
_DAMAGE = (ValueError, KeyError, OSError, EOFError, RuntimeError, struct.error, zstandard.ZstdError)


def unzstd(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


_INFLATE: dict[bytes, Callable[[bytes], bytes]] = {
    b"zstd": unzstd,
    b"lz4": lz4.frame.decompress,
    b"bz2": bz2.decompress,
}


class Salvage:
    def __init__(self, files: list[Path]) -> None:
        self.damaged: set[tuple[str, int]] = (
            set()
        )  # each place where the scan lost its way: a file, and a byte or row
        self._files, self._scratch = files, TemporaryDirectory(prefix="hag-bag-")
        self._name = ""

    def records(self) -> Iterator[Record]:
        for path in self._files:
            self._name, plain = path.name, self._decompressed(path) if path.suffix == ".zstd" else path
            if not plain.stat().st_size:
                continue
            with plain.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if data[: len(_SQLITE)] == _SQLITE:
                    yield from self._sqlite(plain)
                elif data[: len(_MCAP)] == _MCAP:
                    yield from self._scan(data, len(_MCAP), self._mcap, _NEXT_MCAP, {})
                elif data[: len(ROS1)] == ROS1:
                    yield from self._scan(data, len(ROS1), self._ros1, _NEXT_ROS1, {})
                else:
                    self.damaged.add((self._name, 0))

    def _decompressed(self, path: Path) -> Path:
        """As much of it as there is."""
        if not (plain := Path(self._scratch.name, path.stem)).exists():
            with path.open("rb") as source, plain.open("wb") as target, suppress(zstandard.ZstdError):
                zstandard.ZstdDecompressor().copy_stream(source, target)
        return plain

    def _scan(
        self, data: Bytes, at: int, read: Callable, starts: tuple[bytes, bytes], known: dict
    ) -> Iterator[Record]:
        """`read` yields what is in the record at a place, and returns the next one's place."""
        while at < len(data):
            try:
                at = yield from read(data, at, known)
            except _DAMAGE:
                self.damaged.add((self._name, at))
                # Records show through compressed chunks here and there, so among those only a chunk will do.
                start = re.compile(starts["compressed" in known and isinstance(data, mmap.mmap)], re.S)
                at = found.start() if (found := start.search(data, at + 1)) else len(data)

    def _mcap(self, data: Bytes, at: int, known: dict) -> Generator[Record, None, int]:
        opcode, size = struct.unpack_from("<BQ", data, at)
        body, end = at + 9, at + 9 + size
        if opcode == _CHUNK:
            compression, after = _sized(data, body + 28)
            if not compression:  # read in place, so that a partial chunk gives some
                return after + 8
            known["compressed"] = True
            inner = _INFLATE[compression](data[after + 8 : end])
            yield from self._scan(inner, 0, self._mcap, _NEXT_MCAP, known)
        if not 0 < opcode <= _DATA_END or end > len(data):
            raise ValueError
        if opcode == _SCHEMA:
            known["schema", data[body : body + 2]] = _sized(data, body + 2)[0].decode()
        elif opcode == _CHANNEL:
            topic, kind = (
                _sized(data, body + 4)[0].decode(),
                known.get(("schema", data[body + 2 : body + 4]), ""),
            )
            known[data[body : body + 2]] = (topic, kind)
        elif opcode == _MESSAGE:
            topic, kind = known[data[body : body + 2]]
            yield topic, kind, struct.unpack_from("<Q", data, body + 6)[0], data[body + 22 : end]
        return len(data) if opcode == _DATA_END else end

    def _ros1(self, data: Bytes, at: int, known: dict) -> Generator[Record, None, int]:
        message, chunk, connection = b"\x02", b"\x05", b"\x07"
        if struct.unpack_from("<I", data, at)[0] > 2**16:
            raise ValueError
        raw, after = _sized(data, at)
        header = _fields(raw)
        if header[b"op"] == chunk and header[b"compression"] == b"none":
            return after + 4
        body, end = _sized(data, after)
        if header[b"op"] == chunk:
            known["compressed"] = True
            yield from self._scan(_INFLATE[header[b"compression"]](body), 0, self._ros1, _NEXT_ROS1, known)
        elif header[b"op"] == connection:
            kind = _fields(body)[b"type"].decode().replace("/", "/msg/")
            known[header[b"conn"]] = (header[b"topic"].decode(), kind)
        elif header[b"op"] == message:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            topic, kind = known[header[b"conn"]]
            yield topic, kind, seconds * 10**9 + nanoseconds, body
        return end

    def _sqlite(self, path: Path) -> Iterator[Record]:
        """Row by row, since any of a table's pages may be gone."""
        query, row_id, step = (
            "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1",
            0,
            1,
        )
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            try:
                database.execute(
                    "PRAGMA writable_schema = ON"
                )  # opens a file that is shorter than its header says
                topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
            except sqlite3.DatabaseError:
                self.damaged.add((self._name, 0))
                return
            while step < 2**24:
                try:
                    if not (row := database.execute(query, (row_id,)).fetchone()):
                        return
                    row_id, step = row[0], 1
                    yield *topics[row[1]], row[2], row[3]
                except (sqlite3.DatabaseError, KeyError):
                    self.damaged.update([(self._name, row_id)] * (step == 1))
                    row_id, step = row_id + step, 2 * step


def _sized(data: Bytes, at: int) -> tuple[bytes, int]:
    """The bytes that follow their own length, and where they end."""
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    if end > len(data):
        raise EOFError
    return data[at + 4 : end], end


def _fields(header: bytes) -> dict[bytes, bytes]:
    at, fields = 0, {}
    while at < len(header):
        field, at = _sized(header, at)
        name, _, fields[name] = field.partition(b"=")
    return fields
