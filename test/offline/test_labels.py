import json

import cv2
import numpy as np
import pytest
from toy_models import write_posts

from yolo_ped.errors import InputError
from yolo_ped.offline.labels import read_labels


def yolo_folder(folder, text, images="", labels=""):
    for part in (images, labels):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "classes.txt").write_bytes(b"\xef\xbb\xbfperson\r\ndog\r\n")
    for name in ("a.JPG", "empty.png"):
        cv2.imwrite(str(folder / images / name), np.zeros((100, 200, 3), np.uint8))
    (folder / labels / "a.txt").write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("layout", [("", ""), ("images/train", "labels/train")])
def test_yolo_text_as_windows_saves_it(tmp_path, layout):
    labels = read_labels(yolo_folder(tmp_path, "\ufeff1\t0.5 0.5  0.2 0.4 \r\n\r\n", *layout))
    assert labels.names == ("person", "dog")
    assert [(p.xyxy.tolist(), p.class_id.tolist()) for p in labels.photos] == [([[80, 30, 120, 70]], [1]), ([], [])]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0,5 0,5 0,2 0,4", "expected"),
        ("2 .5 .5 .2 .4", "class 2"),
        ("0 100 50 40 40", "the box must be in fractions"),
    ],
)
def test_a_bad_yolo_line_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=f"a.txt:2: {message}"):
        read_labels(yolo_folder(tmp_path, f"0 .5 .5 .2 .4\n{line}\n"))


@pytest.mark.parametrize("layout", [("", ""), ("images", "labels")])
def test_labels_whose_image_is_gone_are_named(tmp_path, layout):
    (yolo_folder(tmp_path, "0 .5 .5 .2 .4", *layout) / layout[0] / "a.JPG").unlink()
    with pytest.raises(InputError, match=r"a\.txt: its image is missing"):
        read_labels(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox": [1, 2, 3]}, "not four numbers"),
        ({"bbox": [1, 2, float("nan"), 4]}, "no valid size"),
        ({"bbox": [900, 2, 3, 4]}, "outside its image"),
        ({"image_id": 99}, "unknown image_id 99"),
        ({"category_id": 1}, "unknown category_id 1"),
        ({"distance_m": "12 m"}, "distance_m '12 m' is no number"),
    ],
)
def test_a_bad_coco_box_is_named(tmp_path, change, message):
    path = write_posts(tmp_path, 2, 0)
    coco = json.loads(path.read_text())
    coco["annotations"][1] |= change
    path.write_text(json.dumps(coco))
    with pytest.raises(InputError, match=f"labels.json: annotation 2.*{message}"):
        read_labels(path)
