"""What every test needs: no inherited key or base URL, and modules that outlast a nested pytest run."""

import os

import pytest

pytest_plugins = ["pytester"]

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "AWS_"))]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session", autouse=True)
def _transports_are_imported():
    """httpx imports httpcore late. If pytester then unloads it, httpx no longer knows the new one's exceptions."""
    import anthropic
    import openai

    for sdk in (anthropic, openai):
        sdk.DefaultHttpxClient().close()
