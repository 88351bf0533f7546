"""Which of a model's classes are reported, and which are people to brake for."""

from dataclasses import dataclass

from yolo_ped.errors import InputError
from yolo_ped.network.facts import PERSON_NAMES
from yolo_ped.options import option


@dataclass(frozen=True)
class ClassSettings:
    report: tuple[str, ...] = option(("person",), "Classes to publish, beside those that cause braking. `*` is all.")
    brake: tuple[str, ...] = option(("person",), "Classes to track and brake for. All are ranged as upright people.")


def class_ids(settings: ClassSettings, names: tuple[str, ...]) -> tuple[frozenset[int], frozenset[int]]:
    """The reported classes, and the braking ones among them."""

    def find(wanted: tuple[str, ...], key: str) -> frozenset[int]:
        ids: set[int] = set()
        for name in wanted:
            spellings = PERSON_NAMES if name == "person" else (name.casefold(),)
            found = {i for i, known in enumerate(names) if name == "*" or known.casefold() in spellings}
            if not found:
                listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
                raise InputError(f"classes.{key}: the model has no class {name!r}; it has {listed}")
            ids |= found
        return frozenset(ids)

    braking = find(settings.brake, "brake")
    if not braking:
        raise InputError("classes.brake: name at least one class, or nothing would ever cause braking")
    # The default names a class that a user's own model may call something else.
    reported = braking if settings.report == ClassSettings().report else find(settings.report, "report")
    return reported | braking, braking
