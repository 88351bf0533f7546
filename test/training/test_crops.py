import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from dot_model import dotted, save_dot_model
from toy_models import write_posts

from yolo_ped.errors import InputError
from yolo_ped.offline.labels import Photo
from yolo_ped.perception.detections import areas, overlaps
from yolo_ped.perception.detector import DetectorSettings, open_detector
from yolo_ped.training import crops, decoys
from yolo_ped.training.pasting import MOST_HIDDEN, occlude, paste
from yolo_ped.training.photos import PhotoStore, cut_outs, read_sets


@pytest.fixture
def plain(monkeypatch):
    """Crops in which a pixel's colour still tells where it came from."""
    monkeypatch.setattr(crops, "retone", lambda bgr, rng: bgr)
    monkeypatch.setattr(crops, "degrade", lambda bgr, rng: bgr)
    monkeypatch.setattr(crops, "OCCLUDED", 0)


@pytest.fixture
def posts(tmp_path):
    return read_sets([write_posts(tmp_path / "posts", 12, seed=0)])


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize("side", [64, 96, 320])
def test_every_post_in_a_crop_has_a_box_and_every_box_a_post(posts, side):
    cropper, rng, count = crops.Cropper(PhotoStore(posts.photos, 1e9), [], [], side, 3), np.random.default_rng(side), 0
    for _ in range(60):
        bgr, boxes = cropper.crop(rng)
        bright = bgr.min(axis=2) > 180
        for left, top, right, bottom, _ in np.rint(boxes[boxes[:, 4] >= 0]).astype(int):
            assert bright[top + 1 : bottom - 1, left + 1 : max(right - 1, left + 2)].mean() > 0.8
            count += 1
        for left, top, right, bottom, _ in np.rint(boxes[boxes[:, 4] != crops.UNUSED]).astype(int):
            bright[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = False
        assert not cv2.erode(bright.astype(np.uint8), np.ones((2, 2)), borderValue=0).any()
    assert count > 40


def test_no_side_of_a_crop_holds_more_of_the_large_people(posts):
    centred = [replace(photo, xyxy=np.array([[68.0, 34, 92, 94]])) for photo in posts.photos]
    cropper, rng = crops.Cropper(PhotoStore(centred, 1e9), [], [], 192, 1), np.random.default_rng(0)
    boxes = np.concatenate([cropper.crop(rng)[1] for _ in range(300)])
    large = boxes[(boxes[:, 4] >= 0) & (boxes[:, 3] - boxes[:, 1] > 70)]
    assert (large[:, :2] + large[:, 2:4]).mean(axis=0) / 2 == pytest.approx([96, 96], abs=6)


@pytest.mark.usefixtures("plain")
def test_decoys_are_shown_as_background(posts, tmp_path, monkeypatch):
    monkeypatch.setattr(crops, "SCENERY", 0)
    cv2.imwrite(str(tmp_path / "red.png"), np.full((80, 60, 3), (0, 0, 255), np.uint8))
    empty = Photo(tmp_path / "red.png", 60, 80, np.empty((0, 4)), np.empty(0), np.empty(0, bool), {}, ())
    red = decoys.Decoy(len(posts.photos), np.array([24.0, 24, 36, 56]), 32, 0.5)
    cropper, rng = crops.Cropper(PhotoStore((*posts.photos, empty), 1e9), [], [red], 256, 1), np.random.default_rng(0)
    shares = []
    for _ in range(30):
        bgr, boxes = cropper.crop(rng)
        is_red = (bgr == (0, 0, 255)).all(axis=2)
        shares.append(is_red.mean())
        for left, top, right, bottom, _ in np.rint(boxes[boxes[:, 4] != crops.UNUSED]).astype(int):
            assert not is_red[top:bottom, left:right].any()
    assert 0.05 < np.mean(shares) < 0.5


def test_a_pasted_person_joins_a_group_and_hides_nobody_wholly(posts):
    (bgra, _), rng, touching = cut_outs(posts)[0], np.random.default_rng(0), 0
    people = np.array([[60.0, 30, 84, 90]])
    for _ in range(100):
        tile = np.full((128, 160, 3), 100, np.uint8)
        if box := paste(tile, people, bgra, rng):
            left, top, right, bottom = box
            hidden = (overlaps(np.array([box]), people) / areas(people)).item()
            assert hidden <= MOST_HIDDEN
            assert bottom >= 90, "whoever is drawn in front must stand nearer"
            touching += hidden > 0
            tile[top:bottom, left:right] = 100
        assert (tile == 100).all()
    assert touching > 60


def test_an_occluded_person_keeps_a_part_in_view():
    rng, hidden = np.random.default_rng(0), []
    for _ in range(200):
        tile = np.zeros((100, 100, 3), np.uint8)
        occlude(tile, np.array([40.0, 20, 64, 80]), np.full((5, 5, 3), 255, np.uint8), rng)
        hidden.append(tile[20:80, 40:64].mean() / 255)
    assert max(hidden) < 1 - crops.MIN_VISIBLE + 0.05
    assert np.mean(hidden) > 0.15


def test_decoys_are_the_false_boxes_of_unlabelled_photos(tmp_path, monkeypatch):
    monkeypatch.setattr(decoys, "MAX_SCORE", 1.1)  # this model is always sure
    labels = write_posts(tmp_path, 1, seed=0)
    coco = json.loads(labels.read_text())
    for number in (1, 2):
        cv2.imwrite(str(tmp_path / f"{number}.png"), dotted(number)[0].bgr)
        coco["images"].append({"id": number, "file_name": f"{number}.png", "width": 256, "height": 160})
    coco["annotations"].append({"id": 9, "image_id": 2, "category_id": 7, "bbox": [0, 0, 10, 30]})
    labels.write_text(json.dumps(coco))
    detector = open_detector(DetectorSettings(str(save_dot_model(tmp_path))))
    store = PhotoStore(read_sets([labels]).photos, 1e9)

    (decoy,) = decoys.find_decoys(detector, store)
    x, y = ((decoy.xyxy[:2] + decoy.xyxy[2:]) / 2).astype(int)
    assert store.pixels(decoy.photo)[y, x].tolist() == [0, 0, 255]
    assert decoy.height_px == pytest.approx(56)
    with pytest.raises(InputError, match="every photo has a box"):
        decoys.find_decoys(detector, PhotoStore(store.photos[:1], 0))
