"""The examples of the pages on frameworks and coding agents. `make test-frameworks` installs and runs them."""

import pytest

from tests.support.examples import PAGE, write_examples


@pytest.fixture
def examples(pytester):
    """A folder that holds the files of the page on frameworks."""
    write_examples(PAGE, pytester.path)
    return pytester.path
