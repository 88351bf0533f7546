import numpy as np
import pytest
import torch
from dot_model import dotted, save_dot_model
from toy_models import conv, head, random_model, write_posts

from yolo_ped.errors import InputError
from yolo_ped.network.decode import decode
from yolo_ped.network.factoring import low_ranks
from yolo_ped.network.graph import Rank
from yolo_ped.network.model import load_model
from yolo_ped.network.module import Network, to_rgb
from yolo_ped.offline.labels import read_labels, read_photo
from yolo_ped.training import compression, imitation
from yolo_ped.training.compression import Effort, compress

MODEL = random_model("[net]\n" + conv(16, 3, 2) + conv(64, 3, 2) + conv(64) + head("12,30"))


@pytest.fixture
def labels(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "CROP_PX", 64)
    return read_labels(write_posts(tmp_path, 8, seed=0))


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "checkpoint"


def logits(weights, labels):
    network = Network(MODEL.graph).eval()
    network.load(weights)
    with torch.no_grad():
        return network(to_rgb(torch.from_numpy(np.stack([read_photo(photo) for photo in labels.photos]))))[0]


def test_the_kernels_have_the_stated_ranks_and_tuning_brings_the_outputs_closer(labels, checkpoint):
    original, errors = logits(MODEL.weights, labels), []
    for rate in (0, 2e-3):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(imitation, "RATE", rate)
            weights, ranks = compress(MODEL, labels, 0.23, Effort(40), checkpoint.with_name(str(rate)))
        assert low_ranks(MODEL.graph, weights) == ranks == {1: Rank(16), 2: Rank(16, 16)}
        errors.append((logits(weights, labels) - original)[:, :5].square().mean())
    assert errors[1] < errors[0] < 0.1 * original.var(dim=(0, 2, 3)).mean()


def test_training_can_go_on_from_a_compressed_model(labels, checkpoint):
    """Batch norm then uses each batch's own statistics, so the stored ones must be true."""
    weights, _ = compress(MODEL, labels, 0.4, Effort(20), checkpoint)
    stored, own = Network(MODEL.graph).eval(), Network(MODEL.graph).train()
    rgb = next(compression._batches(labels, Effort(batch=80), torch.device("cpu")))
    for network in (stored, own):
        network.load(weights)
    assert (stored(rgb)[0] - own(rgb)[0]).std() < 0.2 * stored(rgb)[0].std(dim=(0, 2, 3)).mean()


def test_seen_both_ways_a_mirror_image_has_the_mirrored_boxes():
    network, (only,) = Network.for_inference(MODEL.graph, MODEL.weights), MODEL.graph.heads
    rgb = torch.rand(1, 3, 32, 48, generator=torch.Generator().manual_seed(0))
    plain, mirrored = (
        np.array(decode(only, imitation.both_ways(network, one)[0].numpy(), 0.0)).reshape(8, 12, 6)
        for one in (rgb, rgb.flip(3))
    )
    mirrored[..., [0, 2]] = 48 - mirrored[..., [2, 0]]
    assert mirrored[:, ::-1] == pytest.approx(plain, abs=1e-3)


def test_seen_both_ways_a_box_that_both_show_keeps_its_place_and_score(tmp_path):
    model, (frame, box) = load_model(str(save_dot_model(tmp_path))), dotted(0)
    network = Network.for_inference(model.graph, model.weights)
    (logits,) = imitation.both_ways(network, to_rgb(torch.from_numpy(frame.bgr[None])))
    assert decode(model.graph.heads[0], logits.numpy(), 0.3) == [pytest.approx((*box, 1, 0), abs=0.01)]


def test_a_share_that_cannot_be_reached_is_refused_with_the_least(labels, checkpoint):
    with pytest.raises(InputError, match=r"--keep 0.1: this network needs at least 0.22"):
        compress(MODEL, labels, 0.1, Effort(1), checkpoint)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(labels, checkpoint, monkeypatch):
    unbroken, ranks = compress(MODEL, labels, 0.23, Effort(6), checkpoint.with_name("other"))
    taken, step = [], imitation.Tuner.step

    def killed_once(tuner, rgb, number):
        taken.append(number)
        if len(taken) == 4:
            raise KeyboardInterrupt
        step(tuner, rgb, number)

    monkeypatch.setattr(imitation.Tuner, "step", killed_once)
    monkeypatch.setattr(compression, "SAVE_S", 0)
    with pytest.raises(KeyboardInterrupt):
        compress(MODEL, labels, 0.23, Effort(6), checkpoint)
    with pytest.raises(InputError, match="belongs to a run with another --keep"):
        compress(MODEL, labels, 0.4, Effort(6), checkpoint)
    with pytest.raises(InputError, match="belongs to a run with another --mirror"):
        compress(MODEL, labels, 0.23, Effort(6, mirror=True), checkpoint)
    resumed, same_ranks = compress(MODEL, labels, 0.23, Effort(6), checkpoint)
    assert (taken, same_ranks) == ([0, 1, 2, 3, 3, 4, 5], ranks)
    for name, array in unbroken.items():
        assert resumed[name] == pytest.approx(array, abs=1e-5), name
