from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_models import conv, head, random_model, with_ranks

from yolo_ped.errors import InputError
from yolo_ped.network.factoring import joined, low_ranks
from yolo_ped.network.graph import Rank
from yolo_ped.network.model import load_model, save_model
from yolo_ped.network.module import Network

MODEL = random_model("[net]\n" + conv(48, 3, 2) + conv(96) + conv(128, 1) + head("10,20"))
RGB = torch.rand(1, 3, 16, 24, generator=torch.Generator().manual_seed(0))


def logits(model):
    return Network.for_inference(model.graph, model.weights)(RGB)[0].numpy()


@settings(max_examples=25)
@given(
    st.sampled_from([Rank(48), Rank(0, 64), Rank(0, 16), Rank(32, 32), Rank(16, 16)]),
    st.integers(0, 3),
    st.integers(1, 32),
)
def test_ranks_are_found_in_stored_weights_and_factoring_keeps_the_function(tmp_path_factory, rank, fewer, mixed):
    made = {1: Rank(*(count and count - fewer for count in rank)), 2: Rank(mixed)}
    folder, model = tmp_path_factory.mktemp("model"), with_ranks(MODEL, made)
    save_model(folder / "m.cfg", MODEL.cfg, model.weights, MODEL.facts)
    stored = load_model(str(folder))
    ranks = low_ranks(stored.graph, stored.weights)
    assert ranks == {1: rank, 2: Rank(mixed + -mixed % 16)}
    stored = replace(stored, facts=replace(stored.facts, ranks=ranks))
    np.testing.assert_allclose(logits(stored.factored), logits(stored), atol=5e-3)
    assert stored.bflops([0], 64, 64) == stored.factored.graph.bflops(64, 64) < 0.8 * stored.graph.bflops(64, 64)
    for name, array in joined(stored.factored.weights, ranks).items():
        np.testing.assert_allclose(array, stored.weights[name], atol=1e-3)


@pytest.mark.parametrize("rank", [Rank(48), Rank(0, 48)])
def test_a_full_kernel_is_left_whole_and_a_false_rank_is_refused(rank):
    assert low_ranks(MODEL.graph, MODEL.weights) == {}
    with pytest.raises(InputError, match="layer 1 has a higher rank"):
        _ = replace(MODEL, facts=replace(MODEL.facts, ranks={1: rank})).factored


def test_the_factors_do_not_depend_on_which_directions_the_solver_picks(monkeypatch):
    """The INT8 ranges are measured on one machine and used on another."""
    model, solve = with_ranks(MODEL, {1: Rank(32, 32)}), np.linalg.eigh
    usual = model.factored.weights["1.weight"]
    monkeypatch.setattr(np.linalg, "eigh", lambda gram: (solve(gram)[0], solve(gram)[1] * (-1) ** np.arange(len(gram))))
    np.testing.assert_allclose(replace(model).factored.weights["1.weight"], usual, atol=1e-6)
