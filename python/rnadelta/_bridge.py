"""Puts Python arguments into the form that the core takes."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast, get_args

from rnadelta._core import InputError
from rnadelta._inputs import CountsInput, Reading, TableInput, sources, table_source
from rnadelta._order import orders

_Study: TypeAlias = tuple[object, object, str]
_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")

_LEVELS = {"reference", "target"}
_REPEATABLE = {"covariates", "contrast", "remove_effect", "sum_by"}
# These travel beside the options, not among them.
_APART = {
    "self",
    "counts",
    "samples",
    "reading",
    "options",
    "threads",
    "output_dir",
    "by",
    "contrasts",
    "each_target",
}


def core_defaults(function: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """Shows the defaults in the signature, but passes None for each keyword that was not given.

    The core applies its own defaults, and must know what was asked for: `fdr=0.05` is an error
    beside `p_cutoff=`, while the default is not. A last parameter such as
    `**reading: Unpack[Reading]` shows as the keywords that it stands for, and takes no others.
    """
    signature = inspect.signature(function)
    shown = dict(signature.parameters)
    unset: dict[str, Any] = dict.fromkeys(function.__kwdefaults__ or ())
    if packed := shown.pop("reading", None) or shown.pop("options", None):
        kinds = get_args(packed.annotation)[0].__annotations__
        shown |= {name: _keyword(name, kind) for name, kind in kinds.items()}
        unset |= dict.fromkeys(kinds)

    @functools.wraps(function)
    def call(*arguments: Any, **given: Any) -> _Returned:
        for name in given.keys() - shown.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
        return function(*arguments, **unset | given)

    call.__dict__["__signature__"] = signature.replace(parameters=list(shown.values()))
    return call


def _keyword(name: str, kind: Any) -> inspect.Parameter:
    kind, default = get_args(kind) if hasattr(kind, "__metadata__") else (kind, None)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def request(arguments: Mapping[str, Any]) -> tuple[_Study, str]:
    """The study and the options among the arguments of a function that reads `counts`."""
    options = {**arguments, **arguments.get("reading", {}), **arguments.get("options", {})}
    reading = {name: options.pop(name) for name in Reading.__annotations__}
    if "order" in options:
        options["order"] = orders(options)
    if not isinstance(options.get("variability"), str | os.PathLike | None):
        reading["variability"], options["variability"] = options["variability"], "data frame"
    return study(arguments["counts"], arguments["samples"], cast(Reading, reading)), encode(options)


def which(
    by: str | Iterable[str] | None, contrasts: TableInput | None, each_target: bool
) -> tuple[list[str], object, bool]:
    """Which of many comparisons to run."""
    return columns(by), None if contrasts is None else table_source(contrasts), bool(each_target)


def columns(names: str | Iterable[str] | None) -> list[str]:
    """One column, several or none, as a list."""
    return [names] if isinstance(names, str) else list(names or [])


def encode(arguments: Mapping[str, Any]) -> str:
    """The options among a function's arguments, as JSON. What is None takes the core's default."""
    options = {
        name: _translate(name, value)
        for name, value in arguments.items()
        if value is not None and name not in _APART
    }
    try:
        return json.dumps(options, default=_plain, allow_nan=False)
    except ValueError:
        raise InputError("options must be finite numbers") from None


def study(counts: CountsInput, samples: TableInput | None, reading: Reading) -> _Study:
    """Counts, the sheet and how to read them."""
    source, others, options = sources(counts, samples, reading)
    return source, others, encode(options)


def _translate(name: str, value: Any) -> object:
    if name in _LEVELS and not isinstance(value, str):
        return json.dumps(value, default=_plain)
    if name in _REPEATABLE and isinstance(value, str):
        return [value]
    if name == "variability":
        return os.path.expanduser(value)
    return value


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable):
        return list(value)
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"{value!r} cannot be an option")
