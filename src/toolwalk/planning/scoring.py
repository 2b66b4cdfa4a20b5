"""How well an output fits each input of a catalog.

The weights were set on Seal-Tools' dev set and NESTFUL's glaive set: see benchmarks/graph.py.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from toolwalk.models.embeddings import Vectors
from toolwalk.planning.fields import Field

_FIELDS = 0.33
_OUTPUT_AND_TARGET = 0.25
_SOURCE_AND_INPUT = 0.09
_SUBJECTS = 0.10
_REQUIRED = 0.07
_IDENTIFIERS = 0.12
_SAME_NAME = 0.04
_CHOICE = -0.10  # an enum or a flag is picked, not carried over
_GENERIC = -0.04
_TYPE_CLASH = -0.02
_CARRIER = 0.07  # shared out where a catalog has more than `_FEW_CARRIERS`
_FEW_CARRIERS = 12
_TYPES = ("string", "number", "boolean", "object")


class PaperScores:
    """ToolMind's formula: the cosine of the two fields' descriptions and types."""

    def __init__(self, inputs: Sequence[Field], vectors: Vectors, targets: Vectors) -> None:
        self._keys = vectors

    def of_outputs(self, outputs: Sequence[Field], vectors: Vectors) -> Vectors:
        """A row for each output and a column for each input."""
        return vectors @ self._keys.T

    def of_sources(self, subjects: Vectors) -> Vectors:
        """What the tool that an output belongs to adds."""
        return np.zeros((len(subjects), 1), np.float32)


class Scores(PaperScores):
    """Every term is a column of one product, which keeps large catalogs quick."""

    def __init__(self, inputs: Sequence[Field], vectors: Vectors, targets: Vectors) -> None:
        """`targets` has the subject of each input's tool."""
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for column, field in enumerate(inputs):
            self._by_name[field.name].append(column)
        carriers = sum(field.is_carrier for field in inputs)
        self._carrier = _CARRIER * _FEW_CARRIERS / max(carriers, _FEW_CARRIERS)
        traits = np.array([self._input_traits(field, len(inputs)) for field in inputs], np.float32)
        self._keys = np.hstack([_FIELDS * vectors + _OUTPUT_AND_TARGET * targets, traits])
        self._source_keys = _SOURCE_AND_INPUT * vectors + _SUBJECTS * targets

    def of_outputs(self, outputs: Sequence[Field], vectors: Vectors) -> Vectors:
        traits = [[1, f.is_identifier, *(f.type == kind for kind in _TYPES)] for f in outputs]
        scores = super().of_outputs(outputs, np.hstack([vectors, np.array(traits, np.float32)]))
        for row, field in enumerate(outputs):
            scores[row, self._by_name.get(field.name, [])] += _SAME_NAME
        return scores

    def of_sources(self, subjects: Vectors) -> Vectors:
        return subjects @ self._source_keys.T

    def _input_traits(self, field: Field, total: int) -> list[float]:
        generic = math.log(len(self._by_name[field.name])) / math.log(total + 1)
        own = _REQUIRED * field.is_required + _CHOICE * field.is_choice + _GENERIC * generic
        by_type = (
            self._carrier * field.is_carrier if field.type in ("", "string", kind) else _TYPE_CLASH
            for kind in _TYPES
        )
        return [own, _IDENTIFIERS * field.is_identifier, *by_type]
