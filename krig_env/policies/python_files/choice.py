"""Which of the things in a Python file is its policy.

The rule errs on the side of an error that lists what was found: a wrong guess would rank another's
policy under the author's name. docs/contests.md states it for users.
"""

import inspect
import symtable
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from types import ModuleType

from krig_env.core.errors import KrigValueError

MARKS = ("observation", "sort_hand", "state_size", "searches")
PREFERRED_NAME = "policy"


class _Kind(Enum):
    """What a callable in the file looks like."""

    MARKED = auto()  # a decorated or marked function, or a network
    BATCH = auto()  # a plain function of (observations, masks)
    TWO_ARGUMENTS = auto()  # the same by other names, or else a helper such as beats(a, b)
    VIEW = auto()  # a function of a view that lacks its decorator
    ONE_ARGUMENT = auto()  # the same by another name, or else a helper
    OTHER = auto()


def policy_name_in(
    file: Path, source: str, module: ModuleType, helpers: Sequence[ModuleType]
) -> str:
    """Find the one policy that a file defines or assigns.

    Args:
        file: The file, as errors should name it.
        source: Its text, for Python's table of which names it assigns and which it imports.
        module: The module that running it has made.
        helpers: The modules that it has imported from its folder.

    Returns:
        The policy's name in the module.

    Raises:
        KrigValueError: If it has none, or if it is unclear which one is meant.
    """
    table = symtable.symtable(source, str(file), "exec")
    own = _own_callables(table, module, helpers)
    kinds = {name: _kind_of(value) for name, value in own.items()}
    # The others are borrowed: a loaded network, or a new name for a helper's function.
    defined = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_namespace()}
    written = [name for name in own if name in defined or _has_code_in(module, own[name])]
    written_kinds = {kinds[name] for name in written}

    wanted = {_Kind.MARKED, _Kind.BATCH}
    if _Kind.MARKED not in written_kinds:
        for name in written:
            if kinds[name] is _Kind.VIEW:
                raise _lacks_decorator(file, name)
        if _Kind.BATCH not in written_kinds:
            wanted.add(_Kind.TWO_ARGUMENTS)
    found = [name for name in own if kinds[name] in wanted]

    if PREFERRED_NAME in found:
        return PREFERRED_NAME
    if not found:
        raise _has_no_policy(file, module, own)
    if not wanted & written_kinds:
        found += written  # the author's own policy may be among these, written wrong
    if len({id(own[name]) for name in found}) > 1:
        likeliest = next((name for name in found if name in written), found[0])
        raise KrigValueError(
            f"{file} has {', '.join(found)}, and it is unclear which is its policy: name that one "
            f"`{PREFERRED_NAME}`, or pick it, as in {file}:{likeliest}"
        )
    return found[0]


def check_named_policy(file: Path, module: ModuleType, name: str) -> None:
    """Check the policy that the user picked with "bo.py:name".

    Args:
        file: The file, as errors should name it.
        module: The module that running it has made.
        name: The name after the colon.

    Raises:
        KrigValueError: If nothing callable has that name, or it lacks its decorator.
    """
    policy = vars(module).get(name)
    if not callable(policy):
        raise KrigValueError(f"{file} has no policy named {name}")
    if _kind_of(policy) in (_Kind.VIEW, _Kind.ONE_ARGUMENT):
        raise _lacks_decorator(file, name)


def _own_callables(
    table: symtable.SymbolTable, module: ModuleType, helpers: Sequence[ModuleType]
) -> dict[str, Callable[..., object]]:
    """Return the public callables that the file defines or assigns, in its order, by name."""
    assigned = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()}
    assigned.update(_assigned_as_global(table))
    imported = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_imported()}
    from_helpers = {id(value) for helper in helpers for value in vars(helper).values()}
    own = {}
    for name, value in _public_callables(module).items():
        import_came_last = name in imported and id(value) in from_helpers
        if name in assigned and not import_came_last:
            own[name] = value
    return own


def _public_callables(module: ModuleType) -> dict[str, Callable[..., object]]:
    return {
        name: value
        for name, value in vars(module).items()
        if callable(value) and not isinstance(value, type) and not name.startswith("_")
    }


def _assigned_as_global(table: symtable.SymbolTable) -> Iterator[str]:
    """Yield the names that functions assign after a `global` statement."""
    for inner in table.get_children():
        for symbol in inner.get_symbols():
            if symbol.is_declared_global() and symbol.is_assigned():
                yield symbol.get_name()
        yield from _assigned_as_global(inner)


def _is_marked(value: object) -> bool:
    return any(hasattr(value, mark) for mark in MARKS)


def _has_code_in(module: ModuleType, value: object) -> bool:
    """Tell whether a callable, or the function that it wraps, was written in this module."""
    inner = getattr(value, "function", value)  # as `simple_policy` keeps it
    inner = getattr(inner, "func", inner)  # as `functools.partial` does
    return getattr(inner, "__module__", None) == module.__name__


def _kind_of(value: Callable[..., object]) -> _Kind:
    """Judge a callable by its marks, or else by its parameters."""
    if _is_marked(value):
        return _Kind.MARKED
    try:
        signature = inspect.signature(getattr(value, "forward", value))  # a PyTorch module has it
    except (TypeError, ValueError):  # a built-in function may have no signature
        return _Kind.OTHER
    if not signature.parameters:
        return _Kind.OTHER

    first, *rest = signature.parameters.values()
    takes_view = first.name == "view" or "View" in str(first.annotation)
    if _accepts(signature, 1) and takes_view:
        return _Kind.VIEW
    if _accepts(signature, 2) and not takes_view:
        takes_masks = any("mask" in parameter.name for parameter in rest)
        return _Kind.BATCH if first.name.startswith("obs") or takes_masks else _Kind.TWO_ARGUMENTS
    return _Kind.ONE_ARGUMENT if _accepts(signature, 1) else _Kind.OTHER


def _accepts(signature: inspect.Signature, count: int) -> bool:
    """Tell whether a function can be called with this many positional arguments."""
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def _lacks_decorator(file: Path, name: str) -> KrigValueError:
    return KrigValueError(
        f"{file} has a function of a view, {name}, that lacks its decorator: write "
        "@krig_env.simple_policy above it"
    )


def _has_no_policy(
    file: Path, module: ModuleType, own: dict[str, Callable[..., object]]
) -> KrigValueError:
    callables = _public_callables(module)
    imported = [name for name in callables if name not in own and _is_marked(callables[name])]
    message = f"{file} has no policy: write a function with @krig_env.simple_policy above it"
    if own:
        message += f". It defines {', '.join(own)}"
    if imported:
        message += f". It imports {', '.join(imported)}, but an imported policy does not count"
    return KrigValueError(message)
