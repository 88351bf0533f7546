import cv2
import numpy as np
import pytest

from yolo_ped.errors import InputError
from yolo_ped.messages.calibration import read_calibration
from yolo_ped.readings import Calibration

CLEAN = """\
image_width: 800
image_height: 600
camera_name: 0912
camera_matrix:
  rows: 3
  cols: 3
  data: [700.5, 0, 401, 0, 702, 299, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 0.00001, 0, 0]
"""
LENS = Calibration(800, 600, (700.5, 0, 401, 0, 702, 299, 0, 0, 1), (), "plumb_bob", (-0.2, 0.05, 1e-5, 0, 0))


def read(tmp_path, text):
    (tmp_path / "lens.yaml").write_bytes(text.encode())
    return read_calibration(tmp_path / "lens.yaml")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("  ", "\t").replace(": ", ":\xa0"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# Größe\n---\n" + CLEAN.replace("\n", "  # note\n").rstrip(),
        CLEAN.replace("0.00001", "1e-05").replace(" 0,", " 0.,"),
        CLEAN.replace("800", "'800'").replace("600", "600.0"),
        CLEAN.replace("distortion_model: plumb_bob\n", ""),
    ],
)
def test_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == LENS


def test_as_opencv_saves_it(tmp_path):
    file = cv2.FileStorage(str(tmp_path / "lens.yaml"), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", 800)
    file.write("image_height", 600)
    file.write("camera_matrix", np.reshape(LENS.k, (3, 3)))
    file.write("distortion_coefficients", np.array([LENS.d]))
    file.release()
    assert read_calibration(tmp_path / "lens.yaml") == LENS


def test_as_the_ros_tools_save_it(data):
    ost, other = (read_calibration(data / "calibration" / name) for name in ("ost.yaml", "test_calibration.yaml"))
    assert (ost.width, ost.k[0], ost.p[5], ost.d[1]) == (1920, 1588.052924, 1561.493286, 0.069268)
    assert (other.height, other.k[5], other.distortion_model) == (480, 252.247, "plumb_bob")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + CLEAN, "given twice"),
        ("", "not a camera calibration"),
        (CLEAN.replace("camera_matrix", "camera_matix"), "camera_matrix is missing"),
        (CLEAN.replace("700.5", "700,5"), "camera_matrix has 10 values, not 9"),
        (CLEAN.replace("702", "nan"), "camera_matrix must hold plain numbers"),
        (CLEAN.replace("800", "0"), "must be positive"),
        (CLEAN.replace("1]", "1"), "line 8: not valid YAML"),
    ],
)
def test_a_bad_file_is_one_line_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"^\S*lens.yaml\b.*{cause}.*\Z"):
        read(tmp_path, text)
