"""Messages to and from the bytes in a bag.

Only the standard definitions are used, never those inside a bag, so a type that cannot be parsed harms nothing.
"""

from functools import cache
from typing import Any

import numpy as np
from backports import zstd
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from yolo_ped.messages.definitions import DEFINITIONS
from yolo_ped.messages.images import MAX_PIXELS
from yolo_ped.messages.message import RANGE, BadMessage, Fields, Message

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_MESSAGE_BYTES = 8 * MAX_PIXELS + 2**20  # the largest image, as rgba16
_EMPTY = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


@cache
def typestore(encoding: str = "cdr") -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)
    definitions = (get_types_from_msg(text, name) for name, text in DEFINITIONS.items())
    store.register({name: fields for parsed in definitions for name, fields in parsed.items()})
    return store


def deserialize(type_name: str, data: bytes, encoding: str = "cdr") -> Any:
    """Raises BadMessage."""
    if encoding not in ("cdr", "ros1"):
        raise BadMessage(f"messages are serialized as {encoding!r}, not as CDR")
    store = typestore(encoding)
    try:
        if encoding == "ros1":
            return store.deserialize_ros1(data, type_name)
        if data[:4] == ZSTD_MAGIC:
            data = zstd.ZstdDecompressor().decompress(data, MAX_MESSAGE_BYTES)
        try:
            return store.deserialize_cdr(data, type_name)
        except SerdeError:
            if type_name != RANGE:
                raise
            return store.deserialize_cdr(data + bytes(4), type_name)  # before Iron, Range ended without `variance`
    except (SerdeError, zstd.ZstdError):
        raise BadMessage(f"bytes that are not a {type_name}") from None


def serialize(message: Message) -> memoryview:
    return typestore().serialize_cdr(to_rosbags(message), message.type)


def to_rosbags(message: Message, encoding: str = "cdr") -> Any:
    return _build(typestore(encoding), message.type, message.fields)


def _build(store: Typestore, type_name: str, fields: Fields) -> Any:
    values = {name: _value(store, node, fields.get(name)) for name, node in store.fielddefs[type_name][1]}
    if unknown := fields.keys() - values.keys():
        raise KeyError(f"{type_name} has no {unknown}")
    return store.types[type_name](**values)


def _value(store: Typestore, node: Any, value: Any) -> Any:
    kind, detail = node
    if kind == Nodetype.BASE:
        return _EMPTY.get(detail[0], 0) if value is None else value
    if kind == Nodetype.NAME:
        return _build(store, detail, value or {})
    item, length = detail
    if value is None:
        value = [_value(store, item, None)] * (length if kind == Nodetype.ARRAY else 0)
    elif item[0] == Nodetype.NAME:
        value = [_value(store, item, one) for one in value]
    is_numeric = item[0] == Nodetype.BASE and item[1][0] != "string"
    return np.ascontiguousarray(value, item[1][0]).reshape(-1) if is_numeric else value
