"""LaserScan and PointCloud2 to their valid returns, as (n, 3) float32 in the sensor's frame."""

from typing import Any

import numpy as np

from yolo_ped.messages.message import BadMessage

FLOAT32 = 7
_DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", FLOAT32: "f4", 8: "f8"}


def read_scan(message: Any) -> np.ndarray:
    if not np.isfinite([message.angle_min, message.angle_increment]).all():
        raise BadMessage("the scan's angle_min or angle_increment is not finite")
    if not message.range_min < message.range_max:
        raise BadMessage(f"the scan's range_min {message.range_min:g} is not below range_max {message.range_max:g}")
    ranges = np.asarray(message.ranges, np.float32)
    # Drivers from before REP 117 write 0 or range_max for no return.
    rays = np.flatnonzero((ranges > 0) & (ranges >= message.range_min) & (ranges < message.range_max))
    angles = message.angle_min + message.angle_increment * rays
    directions = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=1)
    return (directions * ranges[rays, None]).astype(np.float32)


def read_cloud(message: Any) -> np.ndarray:
    width, height, point_step = message.width, message.height, message.point_step
    if width * height == 0:
        return np.empty((0, 3), np.float32)
    row_step = max(message.row_step, width * point_step)  # some drivers leave row_step at 0
    data = np.frombuffer(message.data, np.uint8)
    if len(data) < (height - 1) * row_step + width * point_step:
        raise BadMessage("cloud data is shorter than its height x row_step")
    fields = {field.name: field for field in message.fields}
    columns = []
    for axis in "xyz":
        if axis not in fields or fields[axis].datatype not in _DATATYPES:
            raise BadMessage(f"the cloud has no numeric field {axis!r}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + _DATATYPES[fields[axis].datatype])
        if fields[axis].offset + dtype.itemsize > point_step:
            raise BadMessage(f"the cloud's field {axis!r} lies outside its point_step of {point_step}")
        columns.append(np.ndarray((height, width), dtype, data, fields[axis].offset, (row_step, point_step)))
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z = (column.astype(np.float32).ravel() for column in columns)
    # Organised clouds keep a ray with no return as NaN, or as the origin.
    valid = np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0))
    return np.stack([x[valid], y[valid], z[valid]], axis=1)
