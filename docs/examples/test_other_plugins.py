import pytest

pytestmark = pytest.mark.cassette(["Hello."])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.asyncio
async def test_pytest_asyncio(async_openai_client):
    assert (await async_openai_client.responses.create(model="gpt-5.5", input="Hi")).output_text == "Hello."


@pytest.mark.anyio
async def test_anyio(async_openai_client):
    assert (await async_openai_client.responses.create(model="gpt-5.5", input="Hi")).output_text == "Hello."


@pytest.mark.vcr(ignore_localhost=True)
def test_vcr(openai_client):
    assert openai_client.responses.create(model="gpt-5.5", input="Hi").output_text == "Hello."


@pytest.mark.block_network(allowed_hosts=["127.0.0.1"])
def test_block_network(openai_client):
    assert openai_client.responses.create(model="gpt-5.5", input="Hi").output_text == "Hello."
