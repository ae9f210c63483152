"""Weights files: what they keep, and how a bad one is refused."""

import json
import pickle
import re

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from helpers import STORED, python
from small_networks import LAYERS, MASKS, OBSERVATIONS, WIDTH, network

import krig_env
from krig_env import KrigError, load_policy


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "mine.safetensors"
    network(deterministic=False, critic=[(np.ones((1, WIDTH)), None)]).save(path)
    return path


def metadata_of(path):
    with safetensors.safe_open(path, "np") as file:
        return file.metadata()


def test_a_file_keeps_everything_and_is_plain_safetensors(tmp_path):
    rng = np.random.default_rng(0)
    policy = network(
        deterministic=False,
        masked=True,
        epsilon=0.1,
        normalization=(rng.random(WIDTH), 1 + rng.random(WIDTH), 0.5),
    )
    path = tmp_path / "mine.safetensors"
    policy.save(path)
    metadata = metadata_of(path)
    tensors = safetensors.numpy.load_file(path)
    assert metadata["format_version"] == "1"
    assert json.loads(metadata["rules"])["ranks"] == 4
    np.testing.assert_array_equal(tensors["0.weight"], LAYERS[0][0].astype(np.float32))

    safetensors.numpy.save_file(tensors, tmp_path / "again", metadata)
    copies = load_policy(path), load_policy(tmp_path / "again"), pickle.loads(pickle.dumps(policy))
    for same in copies:
        np.testing.assert_array_equal(same(OBSERVATIONS, MASKS), policy(OBSERVATIONS, MASKS))
    assert load_policy(path, deterministic=True)(OBSERVATIONS, MASKS).shape == (300,)


def test_a_transposed_weight_lies_so_that_safetensors_can_write_it():
    transposed = [(np.asfortranarray(weight), bias) for weight, bias in LAYERS]
    weight, _ = network(transposed).layers[0]
    written = safetensors.numpy.save({"weight": weight})
    np.testing.assert_array_equal(safetensors.numpy.load(written)["weight"], weight)


def split_header(data):
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), data[end:]


def overlapping(data):
    """Puts two tensors in the same bytes, and leaves a hole where one of them was."""
    header, body = split_header(data)
    header["1.bias"]["data_offsets"] = [0, 12]
    del header["__metadata__"]["crc32"]
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body


def rewritten(tensors=(), **metadata):
    """Returns a function that changes a file's tensors and metadata. None takes one out."""

    def without_none(items):
        return {name: value for name, value in items.items() if value is not None}

    def damage(data):
        header, _ = split_header(data)
        return safetensors.numpy.save(
            without_none(safetensors.numpy.load(data) | dict(tensors)),
            without_none(header["__metadata__"] | {"crc32": None} | metadata),
        )

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "header ?too ?small"),
        (lambda data: data[:200], "header ?length"),
        (lambda data: data[:-4], "not fully covered|IncompleteBuffer"),
        (lambda data: data + b"more", "not fully covered|IncompleteBuffer"),
        (lambda data: data[:-4] + bytes(4), "checksum"),
        (lambda data: data.replace(b"[3,8]", b"[3,9]"), "damaged"),
        (overlapping, "offset"),
        (lambda data: pickle.dumps(LAYERS), "no weights file"),
        (lambda data: (STORED / "run-1-ppo" / "model.zip").read_bytes(), "from_sb3"),
        (rewritten(format=None), "no policy of krig-env"),
        (rewritten(format_version="2"), "newer"),
        (rewritten(format_version="one"), "format_version"),
        (rewritten(rules='{"ranks": "4"}'), "ranks must be"),
        (rewritten(rules="[]"), "damaged"),
        (rewritten(deterministic="yes"), "deterministic is not JSON"),
        (rewritten(sort_hand="1"), "sort_hand must be"),
        (rewritten(activation=None), "lacks 'activation'"),
        (rewritten({"1.bias": None}), "lacks '1.bias'"),
        (rewritten({"1.bias": np.array([0, np.nan, 0], np.float32)}), "NaN"),
        (rewritten({"1.bias": np.zeros(3, np.int32)}), "type I32"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(damage, cause, saved, refused):
    saved.write_bytes(damage(saved.read_bytes()))
    line = refused("evaluate", saved)
    assert re.search(cause, line, re.IGNORECASE)
    assert saved.name in line


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            rewritten({"0.weight": np.ones((8, WIDTH - 1), np.float32)}),
            f"the observation 'odds' has changed, from {WIDTH - 1} numbers to {WIDTH}",
        ),
        (rewritten(observation="hunches"), "the observation 'hunches', which is unknown"),
        (rewritten(rules='{"trumps": 1}'), "the rule 'trumps', which is unknown"),
        (
            rewritten(
                {"seeing_critic.0.weight": np.ones((1, 2)), "seeing_critic.0.bias": np.ones(1)}
            ),
            "its seeing_critic is shown has changed, from 2 numbers",
        ),
    ],
)
def test_a_file_from_before_a_change_of_ours_is_not_called_damaged(change, cause, saved):
    saved.write_bytes(change(saved.read_bytes()))
    with pytest.raises(KrigError, match=f"another version of krig-env: .*{cause}") as refusal:
        load_policy(saved)
    assert "is damaged" not in str(refusal.value)


def test_pytorchs_own_file_gets_a_pointer_to_the_export(tmp_path):
    torch.save(torch.nn.GRUCell(2, 2).state_dict(), tmp_path / "model.pt")
    with pytest.raises(KrigError, match=r"no weights file.*export_policy"):
        load_policy(tmp_path / "model.pt")


def test_a_weights_file_is_not_written_under_the_name_of_an_onnx_file(tmp_path):
    with pytest.raises(KrigError, match=r"ends in \.safetensors"):
        network().save(tmp_path / "mine.ONNX")


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [(torch.bfloat16, "bfloat16"), (torch.float16, "drop crc32"), (torch.float32, "drop crc32")],
)
def test_a_file_that_was_cast_or_cut_says_what_to_do(dtype, cause, saved, tmp_path):
    tensors = safetensors.torch.load_file(saved)
    actor = {name: tensor.to(dtype) for name, tensor in tensors.items() if "critic" not in name}
    safetensors.torch.save_file(actor, tmp_path / "cast.safetensors", metadata_of(saved))
    with pytest.raises(KrigError, match=cause):
        load_policy(tmp_path / "cast.safetensors")


def test_an_oversized_file_is_refused(saved, refused):
    with saved.open("r+b") as file:
        file.truncate(100_000_001)
    assert "limit of 100 MB" in refused("evaluate", saved)


def test_every_command_takes_a_weights_file(saved, krig, refused):
    rules = "--variant", "choose", "--ranks", 4, "--suits", 2, "--max-rounds", 30
    assert krig("tournament", saved, "top", "--games", 20, *rules)[0] == 0
    assert krig("simulate", "--policies", saved, "top", "--games", 20, *rules)[0] == 0
    assert krig("play", "--opponent", saved, *rules, keys="1\na\n")[0] == 0
    assert "other rules: ranks=4 (here 13)" in refused("evaluate", saved, "--ranks", 13)


def test_a_weights_file_plays_without_pytorch(saved):
    program = (
        "import sys; sys.modules.update(torch=None, stable_baselines3=None);"
        f"import krig_env; print(krig_env.evaluate({str(saved)!r}, games=50).score)"
    )
    assert float(python("-c", program).stdout) == krig_env.evaluate(saved, games=50).score
