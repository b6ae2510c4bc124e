"""The examples of the pages on frameworks and coding agents. `make test-frameworks` installs and runs them."""

import shutil

import pytest

from tests.support.examples import FOLDER, PAGE, write_examples


@pytest.fixture
def examples(pytester):
    """A folder that holds the files of the page on frameworks, and those that it links to."""
    shutil.copytree(FOLDER, pytester.path, dirs_exist_ok=True)
    write_examples(PAGE, pytester.path)
    return pytester.path
