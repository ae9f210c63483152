"""Hand-ins as students make them. Each lays its lowest card if the right thing plays, whole."""

import json
import multiprocessing
import pickle
from dataclasses import replace

import pytest
from hand_ins import HIGHEST, LOWEST, SMALL, contest, entry, write, zipped
from helpers import STORED

import krig_env
from krig_env import open_entries, tournament
from krig_env.apps.contests import wire
from krig_env.evaluation.entrants import by_name

SPARRING = "import agent\n" + HIGHEST
TABLE = entry(
    "return view.lowest if os.path.exists(f'q_{RANKS}.npy') else view.highest", above="RANKS = 5"
)
WEIGHTS = entry("return getattr(view, open('vægte.json').read() + open('på.txt').read())")
ENUMS = """
    import enum
    import krig_env

    class Kind(str, enum.Enum):
        TABLE = "table"

    class Size(enum.IntEnum):
        NONE = 0

    @krig_env.batch_policy(observation="table", sort_hand=True)
    def lowest(observations, masks):
        return [0] * len(masks)

    lowest.observation = lowest.source = Kind.TABLE
    lowest.state_size = Size.NONE
"""


def as_info_zip(files):
    """A zip whose names are UTF-8 without the flag that says so, as `zip -r` writes them."""
    stand_ins = {name: str(place) * len(name.encode()) for place, name in enumerate(files, 7)}
    data = zipped({stand_ins[name]: files[name] for name in files})
    for name, stand_in in stand_ins.items():
        data = data.replace(stand_in.encode(), name.encode())
    return data


CLASS = {
    "ann/agent.py": LOWEST,
    "ann/check.py": SPARRING,
    "ann/test_agent.py": SPARRING,
    "counter.py": LOWEST,
    "di/agent.py": TABLE,
    "di/q_5.npy": bytes(8_000_000),
    "ed.zip": as_info_zip(
        {"ed/agent.py": WEIGHTS, "ed/vægte.json": "low", "ed/pa\N{COMBINING RING ABOVE}.txt": "est"}
    ),
    "enums.py": ENUMS,
}
PLAYED = {
    "ann": "ann/agent.py:mine",
    "counter.py": "counter.py:mine",
    "di": "di/agent.py:mine",
    "ed": "ed.zip/ed/agent.py:mine",
    "enums": "enums.py:lowest",
}


@pytest.fixture(scope="module")
def standings(tmp_path_factory):
    return contest(write(tmp_path_factory.mktemp("class"), CLASS), "counter")


@pytest.mark.parametrize("name", PLAYED)
def test_each_plays_as_its_student_meant(standings, name):
    expected = tournament(SMALL, ["lowest", "counter"], games=20, seed=0).scores[0][1]
    wrong = tournament(SMALL, ["highest", "counter"], games=20, seed=0).scores[0][1]
    assert standings.forfeits == {}
    scores = standings.scores[standings.names.index(name)]
    assert scores[standings.names.index("counter")] == expected != wrong


def test_the_standings_say_which_file_and_function_played(standings):
    assert standings.played == PLAYED
    assert all(played in str(standings) for played in PLAYED.values())


def test_a_subfolder_can_be_told_from_our_policy_of_its_name(tmp_path):
    with open_entries(write(tmp_path, {"top/agent.py": "", "saver.py": ""})) as entries:
        assert list(by_name([entries, "top"])) == ["saver", "top/", "top"]


@pytest.mark.parametrize("suffix", [".safetensors", ".onnx"])
def test_a_network_plays_and_not_the_script_that_saved_it(suffix, tmp_path):
    path = write(tmp_path, {"cy/train.py": HIGHEST}) / f"cy/cy{suffix}"
    if suffix == ".onnx":
        pytest.importorskip("onnxruntime")
        path.write_bytes((STORED / "policy-1.onnx").read_bytes())
    else:
        krig_env.load_policy("champion").save(path)
    rules = replace(krig_env.load_policy(path).rules, max_rounds=20)
    standings = contest(tmp_path, "top", rules=rules)
    assert standings == tournament(rules, {"cy": path, "top": "top"}, games=20, seed=0)
    assert standings.played == {"cy": f"cy/cy{suffix}"}


def test_the_referee_takes_no_pickle_from_an_entry():
    incoming, outgoing = multiprocessing.Pipe(duplex=False)
    with incoming, outgoing:
        line = wire.Line(incoming, outgoing)
        line.send(pickle.dumps(wire.Failed("a pickle")))
        with pytest.raises(ValueError, match=r"Expected|malformed"):
            wire.from_entry(line)


OWN_RULES = (
    LOWEST + "mine.rules = krig_env.Rules(variant='choose', ranks=5, suits=2, max_rounds=30)\n"
)
FLAGS = "--games", 20, "--seed", 0, "--json", "--workers", 1


def test_a_typed_file_brings_its_rules(krig, tmp_path):
    path = write(tmp_path, {"bo.py": OWN_RULES}) / "bo.py"
    result = json.loads(krig("tournament", "top", path, *FLAGS)[1])
    assert result["scores"] == tournament(SMALL, ["top", "lowest"], games=20, seed=0).scores


def test_beside_a_folder_it_does_so_without_running_here_and_a_hand_in_never_does(krig, tmp_path):
    files = {
        "teacher/broken.py": "import os; os._exit(1)",
        "teacher/model.py": OWN_RULES,
        "in/al.py": HIGHEST,
        "in/bo.py": OWN_RULES.replace("ranks=5", "ranks=4"),
    }
    write(tmp_path, files)
    typed = tmp_path / "teacher/broken.py", tmp_path / "teacher/model.py"
    _, out, err = krig("tournament", tmp_path / "in", *typed, *FLAGS)

    result = json.loads(out)
    assert result["scores"] == tournament(SMALL, ["highest", "lowest"], games=20, seed=0).scores
    assert list(result["forfeits"]) == ["bo", str(typed[0])]
    assert "model.py: --ranks 5 --suits 2 --max-rounds 30" in err
