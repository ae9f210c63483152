"""Which of the things in a file is its policy."""

import pytest
from hand_ins import entry, write

from krig_env import KrigError, Network, import_policy

STARTER = """
    import krig_env

    @krig_env.simple_policy
    def baseline(view):
        return 0

    def pick(view):
        return 0

    def batch(observations, masks):
        return masks.argmax(axis=1)
"""
IMPORT = "from _starter import baseline\n"
RIVAL = "import krig_env\nrival = krig_env.load_policy('champion')\n"
UNDECORATED = "def mine(view):\n    return 0\n"
BATCH = "def mine(observations, masks):\n    return masks.argmax(axis=1)\n"
TERSE_BATCH = "def mine(x, m):\n    return m.argmax(axis=1)\n"


@pytest.fixture
def load(tmp_path):
    def run(text, suffix=""):
        write(tmp_path, {"_starter.py": STARTER, "bo.py": text})
        return import_policy(f"{tmp_path / 'bo.py'}{suffix}")

    return run


MINE_PLAYS = {
    "an import above a decorated function": entry("return 0", above=IMPORT),
    "a star import above it": entry("return 0", above="from _starter import *"),
    "an import under the name policy": entry(
        "return 0", above="from _starter import baseline as policy"
    ),
    "a helper named policy": entry("return 0", above="def policy(hand): ..."),
    "a helper of a view named policy": entry("return 0", above="def policy(view): ..."),
    "a helper of two arguments named policy": entry("return 0", above="def policy(a, b): ..."),
    "a private network": entry("return 0", above="_rival = krig_env.load_policy('champion')"),
    "a second name for it": entry("return 0") + "again = mine\n",
    "an import above a batch function": IMPORT + BATCH,
    "helpers beside a batch function": BATCH + "def beats(a, b): ...\ndef softmax(x): ...\n",
    "a batch function with other names": TERSE_BATCH,
    "a marked function with a state": "def mine(x, m, state): ...\nmine.state_size = 1\n",
    "named policy beside a network": RIVAL + BATCH + "policy = mine\n",
    "an import that it redefines": "from _starter import baseline as mine\n" + BATCH,
    "a global that a function assigns": (
        "def _set():\n    global mine\n    def mine(observations, masks): ...\n_set()\n"
    ),
}


@pytest.mark.parametrize("case", MINE_PLAYS)
def test_the_authors_own_function_plays(load, case):
    assert load(MINE_PLAYS[case]).__name__ == "mine"


REFUSED = {
    "an import above an undecorated function": (IMPORT + UNDECORATED, "mine, that lacks its dec"),
    "a network beside it": (RIVAL + UNDECORATED, "mine, that lacks its decorator"),
    "a network named policy beside it": (RIVAL + "policy = rival\n" + UNDECORATED, "lacks its"),
    "a new name for the starter's beside it": (IMPORT + "base = baseline\n" + UNDECORATED, "lacks"),
    "another file's policy beside it": (
        "import krig_env\nrival = krig_env.import_policy('_starter.py:baseline')\n" + UNDECORATED,
        "lacks its decorator",
    ),
    "a batch function beside it": (BATCH + "def other(view): ...\n", "other, that lacks"),
    "a network beside a batch function": (RIVAL + BATCH, "has rival, mine, and it is unclear"),
    "a network beside one with other names": (RIVAL + TERSE_BATCH, "has rival, mine, and"),
    "a network beside a function of v": (RIVAL + "def mine(v): ...\n", "has rival, mine, and"),
    "two decorated functions": (
        entry("return 0") + "other = krig_env.simple_policy(lambda view: 0)\n",
        "has mine, other, and",
    ),
    "only an import": (IMPORT, "no policy.* imports baseline"),
    "only an imported batch function": ("from _starter import batch\n", "no policy"),
    "an import that hides its own": (BATCH + "from _starter import batch as mine\n", "no policy"),
    "only a helper": ("def mine(v): ...\n", "no policy.* defines mine"),
    "nothing": ("", "no policy"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubt_is_an_error_that_lists_what_was_found(load, case):
    text, message = REFUSED[case]
    with pytest.raises(KrigError, match=message):
        load(text)


def test_a_policy_that_the_file_assigns_is_its_own(load):
    assert isinstance(load(RIVAL), Network)
    assert isinstance(load(RIVAL + "policy = rival\ndef main(words): ...\n"), Network)
    assert load(IMPORT + "policy = baseline\n").__name__ == "baseline"
    decorated_here = "import krig_env, _starter\nmine = krig_env.simple_policy(_starter.pick)\n"
    assert load(decorated_here).__name__ == "pick"
    instance = "class Agent:\n    def __call__(self, observations, masks): ...\nmine = Agent()\n"
    assert load(instance).__name__ == "Agent"


def test_a_name_after_the_colon_picks_any_policy(load):
    assert load(IMPORT + BATCH, ":baseline").__name__ == "baseline"
    with pytest.raises(KrigError, match="no policy named nobody"):
        load(BATCH, ":nobody")
    with pytest.raises(KrigError, match="lacks its decorator"):
        load(UNDECORATED, ":mine")
