"""Turns the tables that Python users hold into what the core reads.

pandas, AnnData and NumPy are recognised by their attributes, so that none slows the import.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

import polars as pl

from rnadelta._cells import Parts, as_text
from rnadelta._core import InputError

PathInput: TypeAlias = str | os.PathLike[str]
TableInput: TypeAlias = PathInput | pl.DataFrame | pl.LazyFrame | Any
CountsInput: TypeAlias = TableInput | Sequence[PathInput]

# Row numbers this many times the number of rows are more likely gene ids than a filter's remains.
_FILTERED = 100


class Reading(TypedDict, total=False):
    """How to read counts, for every function that takes them. `read_counts` explains each option.

    `Annotated` holds the default that `help` shows, where that is not None.
    """

    annotation: TableInput | None
    tx2gene: TableInput | None
    length_correction: Annotated[
        Literal["offset", "scaled-tpm", "length-scaled-tpm", "off"], "offset"
    ]
    effective_lengths: TableInput | None
    ignore_bootstraps: Annotated[bool, False]
    strand: Literal["unstranded", "forward", "reverse"] | None
    sum_by: str | Sequence[str] | None
    sum_duplicates: Annotated[bool, False]
    gene_column: str | None
    sample_column: str | None
    count_column: str | None
    path_column: str | None
    sample_names: Iterable[str] | None
    genes: Iterable[str] | None
    layer: str | None
    min_cells: Annotated[int, 10]
    barcodes: TableInput | None
    absent_as_zero: Annotated[bool, False]
    decimal: Literal["point", "comma"] | None
    assume_counts: Annotated[bool, False]


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """Counts as `read_counts` found them. Pass this whole to `compare`, which needs the lengths.

    Attributes:
        table: `gene_id`, any annotation, and one column for each sample.
        samples: The sample sheet, as text, in the order of those columns.
        lengths: Each gene's effective length in each sample, where the correction needs them.
        notes: What was inferred, and what needs attention.
    """

    table: pl.DataFrame
    samples: pl.DataFrame
    lengths: pl.DataFrame | None
    notes: list[str]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        size = f"Counts of {self.table.height} genes in {self.samples.height} samples"
        return "\n".join([size, *(f"  {note}" for note in self.notes), str(self.table)])


def sources(
    counts: CountsInput, samples: TableInput | None, reading: Reading
) -> tuple[object, list[object], dict[str, Any]]:
    """The counts; the sheet, the transcript map and the lengths; and the remaining options."""
    options: dict[str, Any] = {name: value for name, value in reading.items() if value is not None}
    counts, own_sheet = _unwrap(counts, options)
    if samples is None and own_sheet is not None:
        samples, options["sample_column"] = own_sheet, own_sheet.columns[0]
    if "genes" in options:
        raise InputError("genes= applies only when the counts are a NumPy array")
    genes = options.pop("tx2gene", None)
    if isinstance(genes, Mapping):
        genes = {"transcript_id": list(genes), "gene_id": list(genes.values())}
    companions = ["effective_lengths", "annotation", "barcodes", "variability"]
    others = [samples, genes, *(options.pop(name, None) for name in companions)]
    tables = [None if table is None else table_source(table) for table in others]
    return _counts_source(counts), tables, options


def _is_array(value: object) -> bool:
    return hasattr(value, "__array_interface__") and hasattr(value, "ndim")


def _unwrap(counts: Any, options: dict[str, Any]) -> tuple[CountsInput, pl.DataFrame | None]:
    """Counts as paths or a table, with the sheet that came with them. Updates the options."""
    if isinstance(counts, Counts):
        options |= {"assume_counts": True, "earlier_notes": counts.notes}
        if options.get("length_correction") != "off":
            options.setdefault("effective_lengths", counts.lengths)
        return counts.table, counts.samples
    if _is_array(counts) and counts.ndim == 2:
        names = options.pop("genes", None), options.pop("sample_names", None)
        return _from_array(counts, *names), None
    return counts, None


def table_source(table: TableInput) -> object:
    """A path or any frame, as the core takes it."""
    if isinstance(table, str | os.PathLike):
        return [os.path.expanduser(table)]
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    elif hasattr(table, "iloc") and hasattr(table, "columns"):
        table = _from_pandas(table)
    elif isinstance(table, Mapping) or _is_array(table):
        table = pl.DataFrame(table, strict=False)
    if isinstance(table, pl.DataFrame):
        return _exportable(table)
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype"):
        return table
    raise InputError(f"expected a path or a data frame, not {type(table).__name__}")


def _counts_source(counts: Any) -> object:
    if counts is None:
        return []
    if hasattr(counts, "obs") and hasattr(counts, "layers"):
        return Parts(counts)
    is_iterator = isinstance(counts, Iterator) and not hasattr(counts, "__arrow_c_stream__")
    is_list = is_iterator or isinstance(counts, list | tuple | pl.Series)
    if is_list or (getattr(counts, "ndim", None) == 1 and counts.dtype.kind in "OU"):
        paths = list(counts)
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("a list of counts must hold the paths of files, and at least one")
        return [os.path.expanduser(path) for path in paths]
    return table_source(counts)


def _exportable(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame without the types that Arrow has no name for."""
    odd = [
        pl.Series(name, [None if cell is None else str(cell) for cell in frame[name]], pl.String)
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
        if str(dtype) in ("Null", "Object", "Int128", "UInt128")
    ]
    return frame.with_columns(odd) if odd else frame


def _from_pandas(frame: Any) -> pl.DataFrame:
    """A pandas frame with its index as the first column, unless that only numbers the rows."""
    if frame.columns.nlevels > 1 or frame.columns.has_duplicates:
        raise InputError("the frame needs one level of column names, each used once")
    columns = [_series(str(name), column) for name, column in frame.items()]
    index = frame.index
    if index.name is not None or not _numbers_rows(index, columns):
        for level in reversed(range(index.nlevels)):
            name = str(index.names[level] or ("" if level == 0 else f"level_{level}"))
            if all(column.name != name for column in columns):
                columns.insert(0, _series(name, index.get_level_values(level)))
    return pl.DataFrame({column.name: column for column in columns})


def _numbers_rows(index: Any, columns: list[pl.Series]) -> bool:
    """Is this index just row numbers, perhaps after a filter, rather than numeric ids?"""
    if index.dtype.kind not in "iu" or len(index) == 0:
        return len(index) == 0
    if index.max() == len(index) - 1:
        return True
    if not columns or columns[0].dtype != pl.String or index.max() >= _FILTERED * len(index):
        return False
    # Symbols that repeat cannot be the ids. A sheet repeats the names of samples that have lanes.
    is_sheet = any(column.dtype == pl.String for column in columns[1:])
    return is_sheet or columns[0].n_unique() == len(index)


def _series(name: str, column: Any) -> pl.Series:
    """One pandas column. Going through NumPy and lists needs no pyarrow."""
    import numpy as np

    if column.dtype.kind in "iuf" and isinstance(column.dtype, np.dtype):
        return pl.Series(name, column.to_numpy())
    if column.dtype.kind in "iuf":
        return pl.Series(name, column.to_numpy(float, na_value=np.nan))
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series(
        name, [None if missing else as_text(cell) for cell, missing in cells], pl.String
    )


def _from_array(
    values: Any, genes: Iterable[str] | None, names: Iterable[str] | None
) -> pl.DataFrame:
    import numpy as np

    if genes is None or names is None:
        raise InputError("name the array's rows with genes= and its columns with sample_names=")
    ids, samples = [str(gene) for gene in genes], [str(name) for name in names]
    if values.shape != (len(ids), len(samples)) or values.dtype.kind not in "iuf":
        raise InputError(
            f"the counts must be numbers for {len(ids)} genes by {len(samples)} samples, "
            f"not {values.dtype} of shape {values.shape}"
        )
    if len({"gene_id", *samples}) <= len(samples):
        raise InputError("the sample names must differ from each other, and from gene_id")
    columns = np.ma.filled(values.T.astype(float, order="C"), np.nan)
    return pl.DataFrame({"gene_id": ids, **dict(zip(samples, np.asarray(columns), strict=True))})
