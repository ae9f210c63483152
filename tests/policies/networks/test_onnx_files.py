"""ONNX policy files, built here without PyTorch: how they play, and how a bad one is refused."""

import json
import pickle
import sys
from dataclasses import asdict, replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from small_networks import LAYERS, MASKS, OBSERVATIONS, RULES, WIDTH, network

from krig_env import KrigError, load_policy, simulate

METADATA = {
    "format": "krig-env ONNX policy",
    "format_version": "1",
    "observation": "odds",
    "rules": json.dumps(asdict(RULES)),
    "sort_hand": "true",
    "deterministic": "false",
    "masked": "false",
    "epsilon": "null",
}


def rows_of(name, width, rows="rows"):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, width])


def tensor(name, values):
    return numpy_helper.from_array(np.asarray(values, np.float32), name)


def small_model(*last_nodes, **metadata):
    """Returns `network()` as the manual describes the format. Nodes may go on from "raw"."""
    (first, first_bias), (last, last_bias) = LAYERS
    nodes = [
        helper.make_node("Gemm", ["observations", "w0", "b0"], ["sums"], transB=1),
        helper.make_node("Tanh", ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "w1", "b1"], ["raw"], transB=1),
        *(last_nodes or [helper.make_node("Identity", ["raw"], ["logits"])]),
    ]
    weights = map(tensor, ["w0", "b0", "w1", "b1"], [first, first_bias, last, last_bias])
    inputs = [rows_of("observations", WIDTH)]
    graph = helper.make_graph(nodes, "small", inputs, [rows_of("logits", 3)], list(weights))
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    entries = METADATA | metadata
    helper.set_model_props(model, {key: text for key, text in entries.items() if text is not None})
    return model


def plus(values):
    """Returns a model whose logits have these added."""
    constant = helper.make_node("Constant", [], ["extra"], value=tensor("extra", values))
    return small_model(constant, helper.make_node("Add", ["raw", "extra"], ["logits"]))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_read(content):
        data = content if isinstance(content, bytes) else content.SerializeToString()
        (tmp_path / "mine.onnx").write_bytes(data)
        return load_policy("mine.onnx")

    return write_and_read


def test_a_file_plays_as_the_same_network_does_in_a_weights_file(load):
    policy = load(small_model())
    same = network(deterministic=False)
    assert policy(OBSERVATIONS, MASKS) == pytest.approx(same(OBSERVATIONS, MASKS), abs=1e-5)
    games = {"games": 300, "seed": 1}
    expected = simulate(RULES, policies=[same, "top"], **games)
    assert simulate(RULES, policies=[policy, "top"], **games).wins == expected.wins


def test_copies_keep_everything(load):
    normalization = json.dumps([[0.1] * WIDTH, [0.3] * WIDTH, 2])
    policy = load(small_model(masked="true", epsilon="0.25", normalization=normalization))
    policy.save("again.onnx")
    for same in (load_policy("again.onnx"), pickle.loads(pickle.dumps(policy))):
        assert same.fingerprint == policy.fingerprint
        np.testing.assert_array_equal(same(OBSERVATIONS, MASKS), policy(OBSERVATIONS, MASKS))
    assert load(plus([0, 0, 1])).fingerprint != load(plus([0, 1, 0])).fingerprint

    other_rules = replace(RULES, pickup="winner_first")
    policy.with_rules(other_rules).save("other.onnx")
    assert load_policy("other.onnx").rules == other_rules
    with pytest.raises(KrigError, match=r"must end in \.onnx"):
        policy.save("mine.safetensors")


def test_minus_infinity_rules_a_slot_out_and_nan_is_an_error(load):
    assert not load(plus([0, -np.inf, 0]))(OBSERVATIONS, MASKS)[:, 1].any()
    for values in ([0, np.nan, 0], [0, np.inf, 0], [-np.inf] * 3):
        with pytest.raises(KrigError, match="NaN or infinity"):
            load(plus(values))(OBSERVATIONS, MASKS)


def test_a_model_that_fails_as_it_plays_gets_one_line(load, capfd):
    slots = helper.make_node("Cast", ["raw"], ["slots"], to=TensorProto.INT64)  # out of range
    gather = helper.make_node("GatherElements", ["raw", "slots"], ["logits"], axis=1)
    policy = load(small_model(slots, gather))
    with pytest.raises(KrigError, match="has failed: ONNX Runtime cannot run it"):
        policy(OBSERVATIONS, MASKS)
    assert capfd.readouterr() == ("", "")


def in_initializer(model, external):
    model.graph.initializer.append(external)


def in_constant(model, external):
    model.graph.node.insert(0, helper.make_node("Constant", [], ["extra"], value=external))


def in_list_attribute(model, external):
    model.graph.node[0].attribute.append(helper.make_attribute("extras", [external]))


def in_training_graph(model, external):
    model.training_info.add().algorithm.initializer.append(external)


@pytest.mark.parametrize("put", [in_initializer, in_constant, in_list_attribute, in_training_graph])
def test_a_tensor_in_another_file_is_refused_wherever_it_is(put, load, tmp_path):
    external = tensor("extra", [1, 2, 3])
    (tmp_path / "beside.bin").write_bytes(external.raw_data)
    onnx.external_data_helper.set_external_data(external, "beside.bin")
    external.ClearField("raw_data")
    model = small_model(helper.make_node("Add", ["raw", "extra"], ["logits"]))
    put(model, external)
    with pytest.raises(KrigError, match=r"mine\.onnx cannot be a policy.*stored in another file"):
        load(model)


def ending_in(operator, **attributes):
    return small_model(helper.make_node(operator, ["raw"], ["logits"], **attributes))


def with_function():
    model = ending_in("Relu")
    body = [helper.make_node("Neg", ["x"], ["y"])]
    model.functions.append(helper.make_function("", "Relu", ["x"], ["y"], body, model.opset_import))
    return model


def with_inputs(*inputs):
    model = small_model()
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    return model


def with_sparse_tensor():
    model = small_model()
    indices = numpy_helper.from_array(np.arange(1), "indices")
    sparse = helper.make_sparse_tensor(tensor("extra", [1]), indices, [1000])
    model.graph.sparse_initializer.append(sparse)
    return model


EMPTY_GRAPH = helper.make_graph([], "body", [], [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no ONNX file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "no ONNX file"),
        (pickle.dumps(LAYERS), "no ONNX file"),
        (small_model().SerializeToString()[:500], "damaged"),
        (small_model(format=None), "no policy of krig-env.*export_policy"),
        (small_model(format_version="2"), "newer"),
        (small_model(format_version=None), "format_version"),
        (small_model(crc32="00000000"), "checksum"),
        (small_model(rules=None), "lacks 'rules'"),
        (small_model(masked="1"), "masked must be"),
        (small_model(normalization="[0, 1, 5]"), "normalization must be"),
        (small_model(observation="table"), "another version of krig-env.*has changed"),
        (small_model(rules='{"variant": "choose", "hand": 4}'), "another version"),
        (ending_in("Loop", body=EMPTY_GRAPH), r"control flow \(Loop\)"),
        (ending_in("Scan", body=EMPTY_GRAPH), r"control flow \(Scan\)"),
        (ending_in("If", then_branch=EMPTY_GRAPH), r"control flow \(If\)"),
        (ending_in("SequenceMap", body=EMPTY_GRAPH), "control flow"),
        (with_sparse_tensor(), "sparse tensor"),
        (with_function(), "local function 'Relu'"),
        (ending_in("Gelu", domain="com.microsoft"), "'com.microsoft.Gelu', which is outside"),
        (ending_in("Affine"), "'Affine', which is outside"),  # the runtime's own, with no domain
        (ending_in("RandomNormalLike"), "random operator"),
        (ending_in("Add"), "cannot be played: ONNX Runtime .* cannot load it"),
        (with_inputs(rows_of("observations", WIDTH, rows=1)), "any number of rows"),
        (with_inputs(rows_of("observations", WIDTH), rows_of("h", 2)), "inputs must be"),
        (with_inputs(rows_of("observations", WIDTH), rows_of("state", 2)), "next_state must"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_that_names_it(content, cause, load, capfd):
    with pytest.raises(KrigError, match=cause) as refusal:
        load(content)
    assert "mine.onnx" in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


def test_a_changed_byte_of_the_model_is_refused(load, tmp_path):
    policy = load(small_model())
    policy.save("whole.onnx")
    whole = (tmp_path / "whole.onnx").read_bytes()
    for place in range(0, len(policy.session.model_bytes), 7):
        damaged = bytearray(whole)
        damaged[place] ^= 0x81 if place % 2 else 0x01
        with pytest.raises(KrigError):
            load(bytes(damaged))


def test_the_metadata_may_be_changed_with_onnx_itself(load):
    load(small_model()).save("whole.onnx")
    model = onnx.load("whole.onnx")
    onnx.checker.check_model(model)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, metadata | {"deterministic": "true"})
    assert load(model).deterministic


def test_an_oversized_file_is_neither_read_nor_written(load, tmp_path, monkeypatch):
    policy = load(small_model())
    with (tmp_path / "mine.onnx").open("r+b") as file:
        file.truncate(100_000_001)
    with pytest.raises(KrigError, match="limit of 100 MB"):
        load_policy("mine.onnx")
    monkeypatch.setattr("krig_env.formats.onnx_files.MAX_BYTES", 1000)
    with pytest.raises(KrigError, match="larger than the limit"):
        policy.save("large.onnx")
    assert not (tmp_path / "large.onnx").exists()


@pytest.mark.parametrize("module", ["onnx", "onnxruntime"])
def test_without_the_extra_it_says_what_to_install(module, load, monkeypatch):
    model = small_model()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(KrigError, match=r"krig-env\[onnx\]"):
        load(model)
