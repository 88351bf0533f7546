import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from toy_models import TWO_HEADS, random_model, write_posts

from yolo_ped.cli.main import main
from yolo_ped.errors import InputError
from yolo_ped.network.model import load_model, save_model
from yolo_ped.training.loop import Recipe, Run, train
from yolo_ped.training.optimiser import Optimiser


@pytest.fixture
def recipe(tmp_path):
    start = random_model(TWO_HEADS)
    save_model(tmp_path / "start" / "toy.cfg", start.cfg, start.weights, start.facts)
    labels = write_posts(tmp_path / "train", 12, seed=0)
    return Recipe([labels], tmp_path / "out", str(tmp_path / "start"), steps=6, batch=8, crop=96, device="cpu")


def test_fine_tuning_learns_to_find_unseen_posts(recipe, tmp_path):
    recipe = replace(
        recipe, init=recipe.model, val=write_posts(tmp_path / "val", 12, seed=1), cut_outs=recipe.labels[0]
    )
    before = train(replace(recipe, steps=1)).ap50[-1][1]
    progress = train(replace(recipe, steps=200, rate=8))
    assert before < 10
    assert progress.ap50[-1][1] > 80
    assert progress.losses[-1][1] < progress.losses[0][1] / 2
    assert (recipe.out / "progress.png").stat().st_size > 1000


def test_a_killed_run_resumes_to_the_same_weights(recipe, tmp_path, monkeypatch):
    train(replace(recipe, out=tmp_path / "unbroken"))
    real_step, steps = Optimiser.step, []

    def step(self, number, progress):
        steps.append(number)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        real_step(self, number, progress)

    monkeypatch.setattr(Optimiser, "step", step)
    with pytest.raises(KeyboardInterrupt):
        train(replace(recipe, save_minutes=0))
    train(recipe)
    assert steps == [0, 1, 2, 3, 3, 4, 5]
    assert load_model(str(recipe.out)).digest == load_model(str(tmp_path / "unbroken")).digest


def test_a_student_moves_toward_its_teacher(recipe, tmp_path):
    teacher = load_model(recipe.model)  # random, so it sees objects everywhere, unlike the labels
    train(replace(recipe, steps=20, teacher=recipe.model))
    train(replace(recipe, steps=20, out=tmp_path / "alone"))
    taught, alone = (load_model(str(out)).weights["5.bias"][4] for out in (recipe.out, tmp_path / "alone"))
    assert alone < taught < teacher.weights["5.bias"][4]


def test_decoys_change_what_is_learnt_in_the_same_way_each_time(recipe, tmp_path):
    coco = json.loads(recipe.labels[0].read_text())
    recipe.labels[0].write_text(
        json.dumps(coco | {"annotations": coco["annotations"][: len(coco["annotations"]) // 2]})
    )
    runs = {"plain": None, "one": recipe.model, "other": recipe.model}
    for name, fooled in runs.items():
        train(replace(recipe, out=tmp_path / name, decoys=fooled, steps=2))
    plain, one, other = (load_model(str(tmp_path / name)).digest for name in runs)
    assert plain != one == other


def test_another_class_list_changes_the_heads_and_keeps_the_trunk(recipe, tmp_path):
    labels = [*recipe.labels, write_posts(tmp_path / "more", 2, seed=2, name="Straßenpfosten")]
    Run(replace(recipe, labels=labels, init=recipe.model)).save()
    model, start = load_model(str(recipe.out)), load_model(recipe.model)
    assert model.facts.names == ("person", "Straßenpfosten")
    assert model.weights["5.weight"].shape[0] == 7
    np.testing.assert_array_equal(model.weights["4.weight"], start.weights["4.weight"])


def test_darknet_tiny_weights_fill_the_layers_shared_with_the_3l(recipe, tmp_path, data):
    tiny = random_model((data / "darknet" / "yolov3-tiny.cfg").read_text())
    save_model(tmp_path / "tiny" / "tiny.cfg", tiny.cfg, tiny.weights, tiny.facts)
    Run(replace(recipe, model="default", init=str(tmp_path / "tiny"))).save()
    ours = load_model(str(recipe.out))
    taken = [
        n for n in ours.graph.convs if np.array_equal(ours.weights.get(f"{n}.mean", 0), tiny.weights.get(f"{n}.mean"))
    ]
    assert taken == [0, 2, 4, 6, 8, 10, 12, 13, 14, 18, 21]


def test_two_processes_train_one_model(recipe):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command += ["--nproc-per-node=2", "-m", "yolo_ped", "train", recipe.labels[0], "--out", recipe.out]
    subprocess.run([*command, "--model", recipe.model, "--steps=6", "--batch=8", "--crop=96"], check=True, timeout=300)
    train(replace(recipe, out=recipe.out / "single"))
    assert Run(recipe).progress.step == 6
    assert load_model(str(recipe.out)).digest != load_model(str(recipe.out / "single")).digest


def test_a_folder_with_another_model_or_run_is_left_alone(recipe):
    train(recipe)
    digest = load_model(str(recipe.out)).digest
    with pytest.raises(InputError, match="another seed"):
        train(replace(recipe, seed=1))
    (recipe.out / "training.checkpoint").unlink()
    with pytest.raises(InputError, match="already holds a model"):
        train(recipe)
    assert load_model(str(recipe.out)).digest == digest


@pytest.mark.parametrize(
    ("fault", "named"), [("missing", "3.png"), ("corrupt", "3.png: not a readable"), ("box", "annotation 4: bbox")]
)
def test_bad_data_is_named_before_training(recipe, fault, named, capsys):
    labels = recipe.labels[0]
    if fault == "missing":
        (labels.parent / "3.png").unlink()
    elif fault == "corrupt":
        (labels.parent / "3.png").write_text("no image")
    else:
        coco = json.loads(labels.read_text())
        coco["annotations"][3]["bbox"][2] = -5
        labels.write_text(json.dumps(coco))
    assert main(["train", str(labels), "--out", str(recipe.out), "--model", recipe.model, "--steps", "1"]) == 1
    assert named in capsys.readouterr().err
    assert not recipe.out.exists()


def test_frozen_layers_stay_as_they_were_given(recipe):
    train(replace(recipe, init=recipe.model, freeze=2))
    start, end = load_model(recipe.model).weights, load_model(str(recipe.out)).weights
    same = {name for name in start if np.allclose(start[name], end[name], rtol=1e-3, atol=1e-6)}  # stored in FP16
    assert {name for name in start if name.startswith(("0.", "1."))} <= same
    assert not {"2.weight", "2.mean"} & same


@pytest.mark.parametrize(("init", "count"), [(False, 1), (True, 8)], ids=["random layers", "every layer"])
def test_a_freeze_that_could_not_learn_is_refused(recipe, init, count):
    with pytest.raises(InputError, match=f"--freeze {count}"):
        train(replace(recipe, init=recipe.model if init else None, freeze=count))
