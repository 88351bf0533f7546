"""Print docs/parameters.md. `make docs` runs this."""

import json
from itertools import groupby

from yolo_ped.parameters import Parameter
from yolo_ped.settings import PARAMETERS, PROFILES, load_settings, values_of

INTRODUCTION = """\
# Parameters

`make docs` writes this page from the settings classes.

The nodes and `yolo-ped` take the same names. Each of these overrides the one before it:

1. the profile's values, from `config/car.yaml`, `shuttle.yaml` or `robot.yaml`;
2. your settings file: `params:=FILE` for a launch file, `-p params_file:=FILE` for a node, or `--params FILE`;
3. single values: launch arguments, `--ros-args -p NAME:=VALUE`, or the flags of `yolo-ped`.

```yaml
/**:
  ros__parameters:
    profile: robot
    vehicle:
      width_m: 0.75
    camera.height_m: 0.9
```

The first two lines may be left out. Sections for `/**` and for this package's nodes are read, and every node gets all
of them, so the watchdog follows the detector's profile. Sections for other nodes are ignored. A misspelt, repeated or
out-of-range value is refused with its line. ROS's own `--params-file` works too, but ROS silently skips a section
whose name or namespace does not match the node.

Parameters marked **live** can change while the detector runs: `ros2 param set /yolo_ped policy all`. The others can
change while it is unconfigured. A change of `policy` may have to warm new graphs, which is a FAULT while it lasts.
Where the profiles differ, the default is given for car / shuttle / robot.
"""


def row(parameter: Parameter, profiles: list[dict]) -> str:
    option = parameter.option
    defaults = [f"`{json.dumps(values[parameter.name])}`" for values in profiles]
    default = defaults[0] if len(set(defaults)) == 1 or parameter.name == "profile" else " / ".join(defaults)
    allowed = ", ".join(option.choices or ()) or " to ".join(f"{limit:,.10g}" for limit in option.limits or ())
    return f"| `{parameter.name}`{' **live**' * option.live} | {default} | {allowed} | {option.doc} |"


def page() -> str:
    profiles = [values_of(load_settings(None, {"profile": profile})) for profile in PROFILES]
    lines = [INTRODUCTION]
    for section, parameters in groupby(PARAMETERS.values(), lambda parameter: parameter.name.rpartition(".")[0]):
        lines += [f"## {section or 'General'}", "", "| Name | Default | Allowed | Meaning |", "|---|---|---|---|"]
        lines += [*(row(parameter, profiles) for parameter in parameters), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
