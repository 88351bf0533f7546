"""Read an MCAP file from the front, with no index, as far as it goes. The layout is that of mcap.dev/spec."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame
from backports import zstd

from yolo_ped.bags.topic import Record, Topic

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, DATA_END = 0x02, 0x03, 0x04, 0x05, 0x06, 0x0F
_DECOMPRESSORS = {"zstd": zstd.ZstdDecompressor, "lz4": lz4.frame.LZ4FrameDecompressor}


class CutOff(Exception):
    """The file ends, or stops making sense, before its data does."""


def scan(path: Path) -> Iterator[Record]:
    """The messages in the order written. Raises CutOff after the last whole one, if the file is incomplete."""
    types: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        try:
            for opcode, body in _records(file, path.stat().st_size):
                if opcode in (DATA_END, FOOTER):
                    return
                if opcode == SCHEMA:
                    (key,) = _unpack(body, "<H")
                    package, _, name = _string(body).rpartition("/")
                    types[key] = f"{package}/msg/{name}" if package.isidentifier() else f"{package}/{name}".lstrip("/")
                elif opcode == CHANNEL:
                    key, schema = _unpack(body, "<HH")
                    topics[key] = Topic(_string(body), types.get(schema, ""), _string(body))
                elif opcode == MESSAGE:
                    key, _, time_ns, _ = _unpack(body, "<HIQQ")
                    yield Record(topics[key], time_ns, body.read())
        except (struct.error, KeyError, UnicodeDecodeError, zstd.ZstdError, RuntimeError) as error:
            raise CutOff from error
    raise CutOff


def _records(file: BinaryIO, size: int) -> Iterator[tuple[int, BinaryIO]]:
    """Records, with chunks opened. The front of a chunk that was cut still holds whole messages."""
    while file.tell() < size:
        opcode, length = _unpack(file, "<BQ")
        data = file.read(min(length, size - file.tell()))
        if opcode == CHUNK:
            content = _open_chunk(io.BytesIO(data), whole=len(data) == length)
            yield from _records(io.BytesIO(content), len(content))
        # A power loss can also leave zeros where data was due.
        if len(data) < length or opcode == 0:
            raise CutOff
        yield opcode, io.BytesIO(data)


def _open_chunk(body: BinaryIO, *, whole: bool) -> bytes:
    _, _, size, crc = _unpack(body, "<QQQI")
    compression = _string(body)
    (length,) = _unpack(body, "<Q")
    content = body.read()[:length]
    if compression:
        content = _DECOMPRESSORS[compression]().decompress(content, min(size, 2**31))
    if whole and crc and zlib.crc32(content) != crc:
        raise CutOff
    return content


def _unpack(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _string(file: BinaryIO) -> str:
    return file.read(*_unpack(file, "<I")).decode()
