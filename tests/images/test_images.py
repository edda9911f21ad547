import bz2
import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from headstart import InputError, KnowledgeGraph, build_network, profile, recommend
from headstart.knowledge.graph import Knowledge

CELL = "|nor_conv_3x3~0|+|none~0|avg_pool_3x3~1|+|skip_connect~0|nor_conv_1x1~1|none~2|"


@pytest.fixture
def images(tmp_path):
    pixels, labels = (
        np.random.default_rng(0).integers(256, size=(6, 12, 10, 3), dtype=np.uint8),
        [0, 0, 0, 1, 1, 1],
    )
    for number, label in enumerate(labels):
        (folder := tmp_path / "images" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[number]).save(folder / f"{number}.{'PNG' if label else 'bmp'}")
    (tmp_path / "images/.DS_Store").write_text("")
    return tmp_path / "images", pixels, labels


def test_a_profile_by_hand():
    stripes = np.zeros((2, 2, 2, 3), np.uint8)
    stripes[0, :, 0] = 255
    found = profile(stripes, labels=["a", "b"])
    expected = {"num_classes": 2, "red_mean": 0.25, "contrast": 0.25, "saturation": 0, "entropy": 0.5}
    expected |= {"brightness_spread": 0.25, "edge_strength": 0.25}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_folder_and_each_form_of_array_have_one_profile(images, tmp_path):
    folder, pixels, labels = images
    np.savez(tmp_path / "set.npz", images=pixels, labels=labels)
    expected = pytest.approx(profile(pixels, labels=labels))
    assert profile(folder) == expected
    assert profile(tmp_path / "set.npz") == expected
    assert profile(torch.tensor(pixels).permute(0, 3, 1, 2) / 255, labels=labels) == expected


def test_a_corrupt_image_is_named(images):
    (file := images[0] / "1/4.PNG").write_bytes(file.read_bytes()[:60])
    with pytest.raises(InputError, match=r"4\.PNG cannot be read"):
        profile(images[0])


def test_without_the_benchmark_the_error_says_how_to_get_it(images):
    with pytest.raises(InputError, match="headstart import NATS-tss"):
        recommend(images[0])


def test_a_network_learns_from_images_of_any_size():
    network = build_network(CELL, 4, channels=1, cells=1)
    logits = network(torch.rand(2, 1, 13, 9))
    logits.sum().backward()
    assert logits.shape == (2, 4)
    assert network[0].weight.grad.abs().sum() > 0


def test_a_pickle_runs_no_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "000001.pickle.pbz2").write_bytes(bz2.compress(pickle.dumps(Planted())))
    with pytest.raises(InputError, match="not allowed"):
        KnowledgeGraph().import_results(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "instructions",
    [
        pickle.EMPTY_DICT + pickle.LONG_BINPUT + (50_000_000).to_bytes(4, "little"),
        pickle.EMPTY_DICT + pickle.PUT + b"50000000\n",
        pickle.BYTEARRAY8 + (1 << 30).to_bytes(8, "little"),
        pickle.BINBYTES + (1 << 30).to_bytes(4, "little"),
        pickle.FRAME + (1 << 30).to_bytes(8, "little"),
        pickle.EMPTY_DICT * 1_000_000,
    ],
    ids=["memo", "memo as text", "bytearray", "bytes", "frame", "many objects"],
)
def test_a_small_pickle_cannot_ask_for_much_memory(tmp_path, instructions):
    (tmp_path / "000001.pickle.pbz2").write_bytes(bz2.compress(b"\x80\x05" + instructions + pickle.STOP))
    with pytest.raises(InputError, match="holds too much"):
        KnowledgeGraph().import_results(tmp_path)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_a_cell_is_read_in_each_protocol(tmp_path, protocol):
    accuracies = {f"x-valid@{epoch}": np.float64(epoch) for epoch in range(300)} | {"x-test@11": 40.0}
    run = OrderedDict(epochs=12, params=0.5, eval_acc1es=accuracies)
    arch = "|none~0|+|none~0|none~1|+|skip_connect~0|none~1|none~2|"
    cell = {"12": {"arch_index": 7, "arch_str": arch, "all_results": {("cifar100", 777): run}}}
    (tmp_path / "000007.pickle.pbz2").write_bytes(bz2.compress(pickle.dumps(cell, protocol)))
    knowledge = KnowledgeGraph()
    knowledge.import_results(tmp_path)
    assert [model.value for model in knowledge.best_models("cifar100", space="nats-tss")] == [11]


def test_native_files_agree_with_the_published_table_and_with_our_networks(shared, images):
    knowledge, folder = KnowledgeGraph(), shared / "benchmarks/nats_tss"
    assert [knowledge.import_results(folder / "native_sample").results for _ in range(2)] == [18, 0]
    ((_, table),) = Knowledge().tables(["nats-tss"])
    published = pd.read_parquet(folder / "results.parquet").query("arch_index in (0, 11, 284)")
    found = table.to_pandas().set_index(["run", "number"])
    for row in published.itertuples():
        short, long = (
            found.loc[f"nats-tss/{row.dataset.lower()}/{n} epochs", row.arch_index] for n in (12, 200)
        )
        expected = row.valid_acc_12, row.test_acc_12, row.test_acc_200
        assert (short["validation"], short["test"], long["test"]) == pytest.approx(expected, abs=1e-3)
        network = build_network(row.arch, {"cifar10": 10, "cifar100": 100}.get(row.dataset, 120))
        assert sum(weights.numel() for weights in network.parameters()) == short["parameters"]
    best = recommend(images[0], top=1).designs[0].design
    assert build_network(best, 2)(torch.rand(2, 3, 12, 10)).shape == (2, 2)
