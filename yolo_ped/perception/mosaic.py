"""Packs passes side by side, since a run of the network costs time whatever its size."""

from collections.abc import Sequence

from yolo_ped.perception.plan import Mosaic, Pass


def _columns(passes: Sequence[Pass], height: int) -> list[tuple[int, list[tuple[Pass, int, int]]]]:
    """Widest first, each into the first free rectangle that holds it, or else at the top of a new column."""
    columns: list[tuple[int, list[tuple[Pass, int, int]]]] = []
    free: list[tuple[int, int, int, int, int]] = []  # column, x, y, width, height
    for (wide, high), one in sorted(((one.size_px, one) for one in passes), key=lambda x: x[0], reverse=True):
        for room in free:
            if wide <= room[3] and high <= room[4]:
                free.remove(room)
                break
        else:
            room = len(columns), 0, 0, wide, height
            columns.append((wide, []))
        column, x, y, room_wide, room_high = room
        columns[column][1].append((one, x, y))
        free += [(column, x + wide, y, room_wide - wide, high), (column, x, y + high, room_wide, room_high - high)]
    return columns


def pack(passes: Sequence[Pass], widths: Sequence[int], height: int) -> list[Mosaic]:
    """Mosaics of this height and of these rising widths, for passes that share their heads and each fit the widest."""
    rows: list[tuple[int, list[tuple[Pass, int, int]]]] = []
    for wide, places in _columns(passes, height):
        index = next((n for n, (used, _) in enumerate(rows) if used + wide <= widths[-1]), len(rows))
        if index == len(rows):
            rows.append((0, []))
        used, placed = rows[index]
        rows[index] = used + wide, placed + [(one, used + x, y) for one, x, y in places]
    return [Mosaic(next(w for w in widths if w >= used), height, tuple(placed)) for used, placed in rows]
