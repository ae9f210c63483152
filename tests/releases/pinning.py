"""How the results of a release are pinned.

A case is a function that uses the public interface alone, and yields what it gets. Its digest is a
hash of all that must be exact, and the floats, which are compared with a tolerance.
"""

import hashlib
import json
from pathlib import Path

import numpy as np

STORED = Path(__file__).parents[1] / "stored"
SCRIPTED = ("top", "random", "highest", "lowest", "striker", "saver", "counter")
PICKUPS = "shuffled winner_first loser_first newest_first seat high_first side_pile"
CHOOSE = {"variant": "choose"}
RULES = {
    "classic": {},
    "choose": CHOOSE,
    "three": CHOOSE | {"players": 3, "war": "tied", "short": "last_card", "ranks": 5},
    "eight": CHOOSE | {"players": 8, "face_down": 3, "hand": 8, "ranks": 6, "suits": 8},
    "each": CHOOSE | {"refill": "each", "hand": 4, "face_down": 0, "max_rounds": 40},
    "full-ring": CHOOSE | {"ranks": 8, "suits": 8, "short": "draw", "face_down": 2, "hand": 2},
    "large": CHOOSE | {"ranks": 20, "suits": 5, "players": 4, "pickup": "side_pile"},
    "classic-high": {"ranks": 4, "pickup": "high_first", "max_rounds": 50},
} | {name: CHOOSE | {"ranks": 5, "pickup": name, "max_rounds": 90} for name in PICKUPS.split()}
SHORT_ARRAY = 9  # of the float arrays that are longer, every fifth is kept


def attributes(result, names):
    """Return the attributes that are named in `names`, with spaces between them."""
    return {name: getattr(result, name) for name in names.split()}


def info_as_released(info):
    """Return a step's `info` without the `is_success` that releases up to 0.3 left out.

    They gave it only with `numeric_info` and at a game's end. Everywhere else it must be false.
    """
    if "is_success" not in info or "outcome" in info:
        return info
    info = dict(info)
    if "end" not in info:
        assert not np.any(info.pop("is_success"))
        info.pop("_is_success", None)
    elif "_end" in info:  # a vector env, in which some games have ended
        assert np.all(info["_is_success"][info["_end"]])
        info["_is_success"] = info["_end"]
    return info


class Digest:
    """The digest of some results, which may be nested in lists, tuples and dicts."""

    def __init__(self, results):
        self._hash = hashlib.sha256()
        self._floats = []
        self._long_arrays = 0
        for result in results:
            self._add(result)
        self.exact = self._hash.hexdigest()
        self.floats = np.concatenate([[], *self._floats])

    def _add(self, value):
        if isinstance(value, dict):
            self._add(sorted(info_as_released(value).items()))
        elif isinstance(value, list | tuple):
            for part in value:
                self._add(part)
        elif isinstance(value, np.ndarray) and value.dtype == object:
            self._add(value.tolist())
        elif np.asarray(value).dtype.kind == "f":
            self._add_floats(np.asarray(value))
        else:
            dtype = value.dtype.name if isinstance(value, np.ndarray) else ""
            self._hash.update(json.dumps([dtype, np.asarray(value).tolist()]).encode())

    def _add_floats(self, array):
        self._hash.update(f"{array.dtype}{array.shape}".encode())
        if array.size > SHORT_ARRAY:
            self._long_arrays += 1
            if self._long_arrays % 5 != 1:
                return
        self._floats.append(array.ravel())


def store_digests(cases, path):
    """Run every (name, case), and write the digests to an .npz file."""
    arrays = {}
    for name, case in cases:
        digest = Digest(case())
        arrays[name] = digest.exact
        arrays[f"{name} floats"] = digest.floats
    np.savez_compressed(path, **arrays)
