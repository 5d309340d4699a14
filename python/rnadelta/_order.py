"""The order of levels, from `order=` and from the types of a frame's columns."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import polars as pl

from rnadelta._core import InputError

Order: TypeAlias = Mapping[str, Iterable[object]] | str | Iterable[str]

_NAMING_COLUMNS = ("condition", "pair", "covariates", "design", "by")


def orders(arguments: Mapping[str, Any]) -> list[dict[str, object]]:
    """The orders among a function's arguments, as the core takes them."""
    asked = " ".join(str(arguments.get(name)) for name in _NAMING_COLUMNS)
    # The levels of a column that is not used must stay out of the summary.
    found = {
        column: levels
        for table in (arguments["counts"], arguments["samples"])
        for column, levels in _categories(getattr(table, "obs", table)).items()
        if re.search(rf"(?<!\w){re.escape(column)}(?!\w)", asked)
        or (table is arguments["samples"] and arguments.get("contrasts") is not None)
    }
    found |= _given(arguments["order"] or {})
    return [{"column": name, "levels": list(map(_spell, levels))} for name, levels in found.items()]


def _given(order: Order) -> Mapping[str, Iterable[object]]:
    if isinstance(order, Mapping):
        return {
            name: levels.split(",") if isinstance(levels, str) else levels
            for name, levels in order.items()
        }
    parts = [str(text).partition("=") for text in ([order] if isinstance(order, str) else order)]
    if not all(levels for *_, levels in parts):
        raise InputError("order= takes each column's levels, as in {'time': ['3h', '6h', '1d']}")
    return {name.strip(): levels.split(",") for name, _, levels in parts}


def _categories(table: Any) -> dict[str, Iterable[object]]:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        kinds = table.collect_schema().items()
        return {name: kind.categories for name, kind in kinds if isinstance(kind, pl.Enum)}
    if not hasattr(table, "iloc") or table.ndim != 2:
        return {}
    types = table.dtypes.items()
    return {str(name): kind.categories for name, kind in types if getattr(kind, "ordered", False)}


def _spell(level: object) -> str:
    return json.dumps(level) if isinstance(level, bool) else str(level)
