"""What `help` and a notebook show of the public interface."""

import inspect

import pytest

import krig_env

PUBLIC = [name for name in krig_env.__all__ if name not in ("__version__", "Policy")]


def signatures_of(value):
    """Return the signatures of a function, or of a class's constructor and public methods."""
    if inspect.isfunction(value):
        return [str(inspect.signature(value))]
    methods = inspect.getmembers(value, inspect.isfunction)
    return [
        str(inspect.signature(method))
        for name, method in methods
        if name in ("__init__", "__call__") or not name.startswith("_")
    ]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_signature_names_our_aliases_and_does_not_spell_them_out(name):
    """Spelled out, `Policy` takes 1,000 characters. Postponed annotations keep its name."""
    for signature in signatures_of(getattr(krig_env, name)):
        assert "numpy.ndarray[" not in signature
