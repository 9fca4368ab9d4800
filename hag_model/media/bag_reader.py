"""The messages of a bag: by its index where that is whole, and else by a scan. What is lost is counted."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from hag_model.core.errors import HagError
from hag_model.media.bag_salvage import ROS1, ZSTD, Record, Salvage, unzstd
from hag_model.media.folders import list_files


class BagReader:
    def __init__(self, path: Path) -> None:
        files = list_files(path, (".mcap", ".db3", ".zstd")) if path.is_dir() else [path]
        # A recorder that dies while it compresses a file leaves the whole one beside a partial copy.
        files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
        with files[0].open("rb") as file:
            is_ros1 = file.read(len(ROS1)) == ROS1
        self._path, self._salvage = path, Salvage(files)
        self._store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
        self._deserialize = self._store.deserialize_ros1 if is_ros1 else self._store.deserialize_cdr
        self._recorded, self._read = Counter[str](), Counter[str]()
        self._undecoded = 0
        self.types = self._read_index(files) or {topic: kind for topic, kind, _, _ in self._salvage.records()}
        if not self.types:
            raise HagError(f"{path} is not a ROS bag, or is cut off before its first message.")

    def messages(self, topics: set[str]) -> Iterator[tuple[str, float, Any]]:
        """(topic, seconds, message), for each that can be read."""
        self._read, self._undecoded = Counter(), 0
        for topic, kind, time, raw in self._records(topics):
            try:
                message = self._deserialize(unzstd(raw) if raw[:4] == ZSTD else raw, kind)
            except Exception:  # a decoder meets damage with any error
                self._undecoded += 1
            else:
                self._read[topic] += 1
                yield topic, time / 1e9, message

    def losses(self, whole: bool) -> list[str]:
        """What the last run of `messages` could not read. `whole` says that it ran to the end."""
        lost = [
            f"{self._recorded[topic] - count} of {self._recorded[topic]} messages on {topic} are lost"
            for topic, count in self._read.items()
            if whole and count < self._recorded[topic]
        ]
        if lost:
            return lost
        if self._undecoded:
            lost.append(f"{self._undecoded} messages cannot be decoded")
        if names := sorted({name for name, _ in self._salvage.damaged}):
            lost.append(f"what was recorded is lost where {', '.join(names)} is damaged or cut off")
        return lost

    def _indexed(self) -> AbstractContextManager[Any]:
        return AnyReader([self._path], default_typestore=self._store)

    def _read_index(self, files: list[Path]) -> dict[str, str]:
        """Each topic's type. Empty if the index is missing, damaged, or older than some of the files."""
        try:
            listed = (self._path / "metadata.yaml").read_text() if self._path.is_dir() else self._path.name
            if any(file.suffix == ".zstd" or file.name not in listed for file in files):
                return {}
            with self._indexed() as reader:
                self._recorded = Counter({topic: info.msgcount for topic, info in reader.topics.items()})
                return {connection.topic: connection.msgtype for connection in reader.connections}
        except Exception:  # rosbags passes on the errors of each storage and compression library
            return {}

    def _records(self, topics: set[str]) -> Iterator[Record]:
        last: dict[str, int] = {}
        if self._recorded:
            try:
                with self._indexed() as reader:
                    for connection, time, raw in reader.messages(
                        [c for c in reader.connections if c.topic in topics]
                    ):
                        last[connection.topic] = time
                        yield connection.topic, connection.msgtype, time, raw
                return
            except Exception:  # the scan takes over from here
                pass
        yield from (
            one for one in self._salvage.records() if one[0] in topics and one[2] > last.get(one[0], -1)
        )
