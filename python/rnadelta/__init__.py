"""Differential expression for RNA-seq counts.

>>> import rnadelta as rd
>>> study = rd.simulate(genes=500)
>>> result = rd.compare(
...     study.counts, study.samples, condition="condition", reference="control", pair="subject"
... )
>>> result.table.columns[:4]
['gene_id', 'baseMean', 'log2FoldChange', 'lfcSE']
"""

from rnadelta import _namespace  # noqa: F401
from rnadelta._batch import Results
from rnadelta._compare import Model, compare, demo, fit
from rnadelta._core import VERSION, InputError
from rnadelta._count_fit import fit_negative_binomial
from rnadelta._enrich import Enrichment, enrich
from rnadelta._gene_sets import SetTest
from rnadelta._inputs import Counts
from rnadelta._normalize import normalize
from rnadelta._power import Power, power
from rnadelta._prepare import Simulation, from_fpkm, simulate
from rnadelta._qc import Qc, qc
from rnadelta._read import read_counts
from rnadelta._replicates import Replicates, replicates
from rnadelta._result import Result
from rnadelta._summary import Summary
from rnadelta._usage import Usage, usage
from rnadelta._variability import learn_variability
from rnadelta._warnings import StudyWarning

__version__ = VERSION
__all__ = [
    "Counts",
    "Enrichment",
    "InputError",
    "Model",
    "Power",
    "Qc",
    "Replicates",
    "Result",
    "Results",
    "SetTest",
    "Simulation",
    "StudyWarning",
    "Summary",
    "Usage",
    "compare",
    "demo",
    "enrich",
    "fit",
    "fit_negative_binomial",
    "from_fpkm",
    "learn_variability",
    "normalize",
    "power",
    "qc",
    "read_counts",
    "replicates",
    "simulate",
    "usage",
]
