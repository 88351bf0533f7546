import itertools
import runpy
from pathlib import Path

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from yolo_ped.errors import InputError
from yolo_ped.settings import PARAMETERS, PROFILES, Settings, dump_settings, load_settings, values_of

ROOT = Path(__file__).parents[1]
CLEAN = """\
/**:
  ros__parameters:
    profile: robot
    vehicle:
      width_m: 2.0
    classes:
      brake: [person, Fußgänger]
    recorder:
      enabled: true
"""
FLAT = "profile: robot\nvehicle.width_m: 2\nclasses.brake:\n- person\n- Fußgänger\nrecorder.enabled: Yes\n"
MEANT = {"profile": "robot", "vehicle.width_m": 2.0, "classes.brake": ["person", "Fußgänger"], "recorder.enabled": True}
OTHER_NODE = "planner:\n  ros__parameters:\n    speed: 3\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *arguments):
        (tmp_path / "my.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / "my.yaml", *arguments)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        FLAT,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        f"---\n# ours\n{CLEAN}\n\n---\n",
        CLEAN.replace("\n", "  # why \n"),
        CLEAN.replace("2.0", '"2"').replace("robot", "Robot").replace("true", "'on'"),
        CLEAN.replace("2.0", "20e-1"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("/**", "yolo_ped") + OTHER_NODE,
        CLEAN.replace("/**", "/front/yolo_ped") + "    use_sim_time: true\n    camera:\n",
        "front:\n" + "".join(f"  {line}\n" for line in CLEAN.replace("/**", "yolo_ped").splitlines()),
        CLEAN.replace("/**", "yolo_ped") + "/**:\n  ros__parameters:\n    profile: shuttle\n",
    ],
)
def test_a_file_means_the_same_however_it_is_saved(load, text):
    assert load(text) == load_settings(None, MEANT)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            CLEAN.replace("width_m", "widht_m"),
            "line 5: no parameter is called 'vehicle.widht_m'; the nearest is 'vehicle.width_m'",
        ),
        ("width_m: 2", "the nearest is 'vehicle.width_m'"),
        (CLEAN.replace("2.0", "1,8"), "line 5: vehicle.width_m: '1,8' is not a number"),
        (CLEAN.replace("2.0", "2 m"), "with no unit"),
        (CLEAN.replace("2.0", ".nan"), "is not a number"),
        (CLEAN.replace("2.0", "1820"), "1820 is outside"),
        (CLEAN.replace("2.0", ""), "needs one value"),
        (CLEAN.replace("true", "maybe"), "neither true nor false"),
        (CLEAN.replace("robot", "truck"), "not one of car, shuttle, robot"),
        ("threads: 1.5", "not a whole number"),
        ("classes.brake: person, dog", "in brackets"),
        (CLEAN + "    vehicle.width_m: 1\n", "line 10: vehicle.width_m is already set on line 5"),
        (CLEAN + "  policy: all\n", "line 10: policy is not under ros__parameters"),
        (CLEAN.replace("      width", "\twidth"), "line 5: not valid YAML"),
        (CLEAN.replace("/**", "yolo_pad"), "no section for yolo_ped"),
        (CLEAN.replace("/**", "/a/yolo_ped") + CLEAN.replace("/**", "/b/yolo_ped"), "several namespaces"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("\n", "the file is empty"),
        ("policy=all", "not a settings file"),
        ("a: &a {a: *a}", "not valid YAML"),
        ("a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} {{x: *a{i}, y: *a{i}}}\n" for i in range(40)), "over the limit"),
    ],
    ids=itertools.count(),
)
def test_a_file_that_cannot_be_trusted_is_refused_in_one_line(load, text, words):
    with pytest.raises(InputError, match=r"^\S*my\.yaml.*$") as refusal:
        load(text)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("node", "threads"), [("/a/yolo_ped", 2), ("/a/yolo_ped_watchdog", 2), ("/b/yolo_ped", 1), ("/rear_eye", 3)]
)
def test_a_node_takes_no_other_cameras_section(load, node, threads):
    sections = {"/a/yolo_ped": 2, "rear_eye": 3, "/**": 1}
    text = "".join(f"{name}:\n  ros__parameters:\n    threads: {count}\n" for name, count in sections.items())
    assert load(text, None, node).detector.threads == threads


def test_overrides_lie_over_the_file_and_the_file_over_the_profile(load):
    vehicle = load(CLEAN, {"profile": "shuttle", "vehicle.delay_s": "0.3", "model": None}).pipeline.vehicle
    assert (vehicle.delay_s, vehicle.width_m, vehicle.decel_mps2) == (0.3, 2.0, 3.0)


def test_the_car_profile_and_a_file_of_comments_are_the_defaults(load):
    assert load("# nothing yet\n") == load_settings() == Settings()


def values_for(parameter):
    option, kind = parameter.option, parameter.item_type
    if option.choices:
        item = st.sampled_from(option.choices)
    elif option.limits:
        item = (st.integers if kind is int else st.floats)(*map(kind, option.limits))
    else:
        item = st.booleans() if kind is bool else st.text().map(str.strip) | st.sampled_from(["no", "null", "1.10"])
    return st.lists(item, max_size=3) if parameter.is_list else item


@given(st.fixed_dictionaries({}, optional={name: values_for(one) for name, one in PARAMETERS.items()}))
def test_dumped_settings_load_as_they_were(tmp_path_factory, values):
    try:
        settings = load_settings(None, values)
    except InputError:
        reject()  # values that contradict each other
    assert values.items() <= values_of(settings).items()
    path = tmp_path_factory.getbasetemp() / "dumped.yaml"
    path.write_text(dump_settings(settings), encoding="utf-8")
    assert load_settings(path) == settings


@pytest.mark.parametrize("profile", PROFILES)
def test_every_default_is_within_its_limits(profile):
    assert values_of(load_settings(None, {"profile": profile})).keys() == PARAMETERS.keys()


def test_the_parameters_page_is_current():
    page = runpy.run_path(str(ROOT / "tools/parameters_page.py"))["page"]()
    assert (ROOT / "docs/parameters.md").read_text(encoding="utf-8") == page, "run `make docs`"
