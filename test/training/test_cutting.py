import numpy as np
import pytest
import torch
from toy_models import conv, head, random_model, with_ranks

from yolo_ped.network.factoring import low_ranks
from yolo_ped.network.graph import Rank
from yolo_ped.training.cutting import choose_ranks, measure

MODEL = random_model("[net]\n" + conv(32, 3, 2) + conv(64) + conv(64) + head("12,30"))


def stakes_of(model):
    torch.manual_seed(0)
    return measure(model, (torch.rand(2, 3, 32, 32) for _ in range(3)), 3, torch.device("cpu"))[2]


def test_the_cut_goes_where_it_does_least_harm():
    slight, grave = ({Rank(): 0, Rank(32): harm, Rank(0, 48): 3 * harm} for harm in (1, 9))
    assert choose_ranks(MODEL.graph, {1: slight, 2: grave}, 0.95) == {1: Rank(32)}
    assert choose_ranks(MODEL.graph, {1: grave, 2: slight}, 0.95) == {2: Rank(32)}


@pytest.mark.parametrize("rank", [Rank(32), Rank(0, 48), Rank(32, 32)])
def test_a_cut_gives_its_rank_and_one_that_a_kernel_has_already_does_no_harm(rank):
    stakes, conv = stakes_of(MODEL), MODEL.graph.convs[2]
    assert low_ranks(MODEL.graph, MODEL.weights | {"2.weight": stakes.cut(rank)}) == {2: rank}
    low = with_ranks(MODEL, {2: rank})
    own = stakes_of(low)
    np.testing.assert_allclose(own.cut(rank), low.weights["2.weight"], atol=1e-4)
    assert abs(own.harms(conv)[rank]) < 1e-3 * stakes.harms(conv)[rank]


@pytest.mark.parametrize("gain", [0, 1e-6])
def test_a_layer_that_reads_nearly_the_same_everywhere_can_be_cut(gain):
    """Rounding then leaves its covariance with negative directions."""
    model = random_model("[net]\n" + conv(32, 3, 2) + conv(64) + conv(64, 1) + head("12,30"))
    model.weights["1.weight"] *= gain
    assert np.isfinite(stakes_of(model).cut(Rank(16))).all()
