import json

import cv2
import pytest

from yolo_ped.cli.main import main

SMALL = ["simulate", "--scenarios", "CPLA-50", "stands-1m", "--runs", "3"]


def simulate(folder, *flags):
    assert main([*SMALL, "--json", str(folder / "out.json"), *map(str, flags)]) == 0
    return json.loads((folder / "out.json").read_text())


def test_it_answers_in_a_table_a_plot_and_data(tmp_path, capsys):
    record = simulate(tmp_path, "--speeds", 20, 30, 150, "--jobs", 1, "--plot", tmp_path / "plot.png")
    assert record["scenarios"][0]["passed_kmh"] == [20, 30]
    line = next(line for line in capsys.readouterr().out.splitlines() if "CPLA-50" in line)
    assert "20 to 30" in line
    assert "3/3 fail at 150" in line
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10


def test_several_processes_give_the_same_result(tmp_path):
    assert simulate(tmp_path, "--speeds", 110, "--jobs", 2) == simulate(tmp_path, "--speeds", 110, "--jobs", 1)


def test_the_users_own_camera_sets_the_limit(tmp_path):
    params = tmp_path / "mine.yaml"
    params.write_text("/**:\n  ros__parameters:\n    camera: {image_width: 320, image_height: 240, fov_deg: 120}\n")
    own, standard = (simulate(tmp_path, "--speeds", 50, "--jobs", 1, *flags) for flags in (["--params", params], []))
    assert [record["scenarios"][0]["passed_kmh"] for record in (own, standard)] == [None, [50, 50]]


def test_noise_is_measured_on_a_labelled_bag(tmp_path, data):
    bag = data / "bags" / "campus-crossing"
    source = "--model", "fast", "--noise-from", bag, bag.with_suffix(".labels.json")
    record = simulate(tmp_path, "--speeds", 20, "--jobs", 1, *source)
    noise = record["conditions"]["noise"]
    assert 0.1 < noise["fixed"] < 5
    assert noise["miss_rate"] < 0.25


@pytest.mark.parametrize(
    ("flags", "words"), [(["--plot", "out.txt"], "must end in"), (["--params", "none.yaml"], "none.yaml")]
)
def test_bad_input_is_one_line_before_any_work(flags, words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*SMALL, *flags]) == 1
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert words in output.err
