import re

import pytest

from tests.test_docs import blocks

PAGE = "docs/frameworks.md"


@pytest.fixture
def examples(pytester):
    """A folder that holds the page's files."""
    for line, language, name, body in blocks(PAGE):
        if language == "js":
            name = re.match(r"// (\S+)\n", body)[1]
        assert name or language == "sh", f"{PAGE}:{line}: start the block with its file name"
        if name:
            file = pytester.path / name
            assert not file.exists(), f"{PAGE}:{line}: {name} is already on this page"
            file.parent.mkdir(exist_ok=True)
            file.write_text(body, encoding="utf-8")
    return pytester.path
