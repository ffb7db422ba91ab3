"""The helpers that write constructors and complete docstrings."""

import dataclasses
import inspect

import pytest
from numpydoc.docscrape import NumpyDocString

from skspeech._core.base import Estimator, stores_parameters
from skspeech._core.docstrings import FITTED, FRAMES, documented


@stores_parameters
class Wide(Estimator):
    size: int = 3
    _: dataclasses.KW_ONLY
    depth: int = 1


@stores_parameters
class Narrow(Wide):
    size: int = 2


def test_fields_become_a_constructor_that_only_stores():
    assert vars(Wide("any", depth=None)) == {"size": "any", "depth": None}
    assert repr(Wide(4)) == "Wide(size=4)"
    assert len({Wide(), Wide()}) == 2
    with pytest.raises(TypeError):
        Wide(4, 2)


def test_fields_reach_neither_a_subclass_nor_code_that_unpacks_dataclasses():
    assert list(inspect.signature(Narrow).parameters) == ["size"]
    assert not hasattr(Narrow(), "depth")
    assert not dataclasses.is_dataclass(Wide())


def test_shared_entries_join_a_docstring_in_numpydoc_order():
    @documented(FRAMES, returns=FITTED)
    def fit(X, y):
        """Learn.

        At length.

        Parameters
        ----------
        y : list
            The labels.

        Notes
        -----
        Slowly.
        """

    docstring = NumpyDocString(fit.__doc__)
    assert [each.name for each in docstring["Parameters"]] == ["X", "y"]
    assert [each.type for each in docstring["Returns"]] == ["self"]
    assert docstring["Extended Summary"] == ["At length."]
    assert fit.__doc__.endswith("Notes\n-----\nSlowly.")
