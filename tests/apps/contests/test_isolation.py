"""No entry can change another's result, or learn what its seat cannot know."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hand_ins import SMALL, contest, entry, write

import krig_env
from krig_env import Rules, tournament
from krig_env.apps.contests.contest import Contest
from krig_env.apps.contests.seeding import seed_for, seed_globals
from krig_env.apps.contests.tasks import Task, Verdict

INNOCENT = {
    "_which.txt": "lowest",
    "dice.py": entry(
        "print(random.random())",
        "return random.randrange(len(view.hand))",
        above="import random",
    ),
    "numbers.py": entry(
        "np.float64(1e-300) * 1e-300",  # an underflow, which NumPy lets pass by default
        "with open('_which.txt', encoding='utf-8') as file:",
        "    slots = {file.read(), 'highest'}",
        "return getattr(view, list(slots)[np.random.randint(2)])",
        above="import numpy as np",
    ),
}
MEDDLER = entry(
    "random.seed(1)",
    "np.random.seed(1)",
    "np.seterr(all='raise')",
    "krig_env.View.lowest = 99",
    "return 0",
    above="""
        import random, numpy as np
        assert not os.path.exists('met'), 'a file from an earlier match'
        open('met', 'w').close()
        with open('_which.txt', 'w') as file:
            file.write('nonsense')
        os.chdir(os.sep)
    """,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("entries"), INNOCENT | {"meddler.py": MEDDLER})


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("kept")


@pytest.fixture(scope="module")
def standings(folder, kept):
    return contest(folder, record=kept)


def test_a_meddler_changes_nothing_for_the_others(standings, tmp_path):
    """The same name with an honest file, and one more entrant: each cell stays the same."""
    write(tmp_path, INNOCENT | {"meddler.py": entry("return 0"), "a.py": entry("return 1")})
    honest = contest(tmp_path)
    assert standings.forfeits == honest.forfeits == {}
    assert standings.scores == [row[1:] for row in honest.scores[1:]]


def test_an_opponents_seed_does_not_steer_an_entrys_draws(standings, kept):
    lines = (kept / "printed/dice.txt").read_text("utf-8").splitlines()
    draws = [line for line in lines if not line.startswith("---")]
    assert len(set(draws)) == len(draws) > 300


def test_entries_that_use_random_give_the_same_table_for_any_workers(standings, folder):
    assert contest(folder, workers=3) == standings


def test_each_entrant_of_each_match_has_its_own_seed():
    seeds = [
        seed_for(seed, names, side)
        for seed in (0, 1)
        for names in (["a", "b"], ["a", "c"], ["a b", ""])
        for side in (0, 1)
    ]
    assert len(set(seeds)) == len(seeds)


def test_torch_is_seeded_however_late_it_is_imported(tmp_path, monkeypatch):
    write(tmp_path, {"torch.py": "seeds = []\nmanual_seed = seeds.append"})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setitem(sys.modules, "torch", None)  # so that what was there comes back
    del sys.modules["torch"]
    seed_globals(7)
    assert __import__("torch").seeds == [7]
    assert random.random() == random.Random(7).random()
    assert np.random.random() == np.random.RandomState(7).random()


def test_who_forfeits_does_not_depend_on_which_referee_is_quickest():
    """b fails against a, and c only against b. That second verdict comes first, and is dropped."""
    second_is_done = threading.Event()

    class Referee:
        def play(self, task):
            pair = "".join(task.programs)
            if pair == "ab":
                assert second_is_done.wait(60)
            if pair == "ac":
                second_is_done.set()
            return Verdict(failures={"ab": {"b": "fails"}, "bc": {"c": "fails"}}.get(pair, {}))

    out = {}
    counted = []
    tasks = [Task(dict.fromkeys(pair, "top")) for pair in ("ab", "bc", "ac")]
    with ThreadPoolExecutor(2) as threads:
        for task, verdict in Contest([Referee(), Referee()], threads).verdicts(tasks, out):
            counted.append("".join(task.programs))
            out |= verdict.failures
    assert (counted, list(out)) == (["ab", "ac"], ["b"])


SPY = """
    import gc, os, sys
    import krig_env, psutil
    from krig_env.apps.contests.tasks import Settings
    from krig_env.engine import Games

    @krig_env.simple_policy(searches=True)
    def mine(view):
        _views.append(view)
        if len(_views) == 1:
            gc.unfreeze()
            # By `type`, as `isinstance` would look through weak proxies, which may be dead.
            games = [one for one in gc.get_objects() if issubclass(type(one), Games | Settings)]
            print(games, sys.argv, psutil.Process().cmdline(), dict(os.environ))
        try:
            _views[0].fork(1)
        except krig_env.KrigError as error:
            assert "only in the turn" in str(error)
            print('refused')
        worlds, observations, _ = view.fork(3, observation="full")
        weights = 1 + observations[:, 1 - view.seat].sum(axis=0).cumsum()
        return int(weights.sum() * 1000) % len(view.hand)

    _views = []
"""


def test_a_searcher_gets_the_same_worlds_and_never_the_games_or_the_seed(tmp_path):
    seed = 918_273_645
    folder = write(tmp_path / "in", {"spy.py": SPY})
    apart = contest(folder, "striker", games=6, seed=seed, record=tmp_path / "kept")
    spy = krig_env.import_policy(folder / "spy.py")
    together = tournament(SMALL, {"spy": spy, "striker": "striker"}, games=6, seed=seed)
    assert apart == together
    _, report, *later = (tmp_path / "kept/printed/spy.txt").read_text("utf-8").splitlines()
    assert "refused" in later  # a position of an earlier turn
    assert report.startswith("[] ['spy.py']")
    assert str(seed) not in report


def test_networks_and_searches_play_as_they_do_in_the_callers_process(tmp_path):
    """`_net.safetensors` is a helper, which is not ranked, and the entry that loads it is."""
    files = {
        "net.py": "import krig_env\npolicy = krig_env.load_policy('_net.safetensors')",
        "search.py": "import krig_env\npolicy = krig_env.load_policy('master')",
    }
    champion = krig_env.load_policy("champion")
    champion.save(write(tmp_path, files) / "_net.safetensors")
    champion.save(tmp_path / "weights.safetensors")
    rules = Rules(variant="choose", max_rounds=6)

    apart = contest(tmp_path, rules=rules, games=2, record=tmp_path / "_apart")

    same = {"net": "champion", "search": "master", "weights": "champion"}
    assert apart == tournament(rules, same, games=2, seed=0, workers=1, record=tmp_path / "_here")
    games = [
        {path.name: path.read_bytes() for path in (tmp_path / folder / "games").iterdir()}
        for folder in ("_apart", "_here")
    ]
    assert games[0] == games[1]
    assert len(games[0]) == 6
