"""`switch`: one function that calls any of several, by number."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., Any]


def switch(
    cases: Sequence[Function],
    given: Sequence[str],
    facts: Mapping[str, Function],
    mark: Callable[[Function, Function], Function],
) -> Callable[..., int]:
    """Write the function `switch(case, *given)`, which returns the result of `cases[case]`.

    Each case is passed what its parameters name: one of `given`, or the result of one of `facts`,
    which get their own arguments in the same way. A case that needs `belief` is left out where that
    is None. For a case `saver(in_war)` and a fact `in_war(game)`, the result is in effect:

        def switch(case, game):
            if case == 0:
                return saver(in_war(game))
            return 0

    Args:
        cases: The functions to choose from.
        given: The names of the new function's other parameters.
        facts: Compiled functions, by the name that a parameter asks for them with.
        mark: Gets a case and the function that calls it with its arguments. It makes both callable
            from compiled code, and returns the second.

    Returns:
        A plain function, for the caller to mark as a part.

    Raises:
        TypeError: If a parameter names nothing that is given.
    """
    parameters = ", ".join(given)
    lines = [f"def switch(case, {parameters}):"]
    callers = {}
    for number, case in enumerate(cases):
        call = _call("case", case, given, facts)
        source = f"def call_{number}({parameters}):\n    return {call}"
        callers[f"call_{number}"] = mark(case, _define(source, {**facts, "case": case}))
        guard = "belief is not None and " if "belief" in call else ""
        lines.append(f"    if {guard}case == {number}:")
        lines.append(f"        return call_{number}({parameters})")
    lines.append("    return 0")
    return _define("\n".join(lines), callers)


def _call(
    name: str, function: Function, given: Sequence[str], facts: Mapping[str, Function]
) -> str:
    """Return the source of a call of `function`, which is known as `name`."""
    arguments = []
    for wanted in inspect.signature(function).parameters:
        if wanted in facts:
            arguments.append(_call(wanted, facts[wanted], given, facts))
        elif wanted in given:
            arguments.append(wanted)
        else:
            allowed = ", ".join([*given, *facts])
            raise TypeError(f"{function.__name__} takes {wanted}, but may take {allowed}")
    return f"{name}({', '.join(arguments)})"


def _define(source: str, names: Mapping[str, Function]) -> Function:
    """Return the one function that `source` defines, with `names` as its globals."""
    defined: dict[str, Function] = {}
    exec(source, {**names, "__name__": __name__}, defined)
    return defined.popitem()[1]
