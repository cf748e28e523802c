import openai
import pytest


@pytest.fixture
async def sdk(api):
    """With the SDK's own two retries."""
    async with openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=api.token) as client:
        yield client


@pytest.fixture
def ask(sdk):
    def create(**fields):
        return sdk.chat.completions.create(
            **{"model": "lead", "messages": [{"role": "user", "content": "go"}]} | fields
        )

    return create


@pytest.fixture
def statuses(runtime):
    async def of_all_sessions():
        return [session.status for session in (await runtime.sessions()).items]

    return of_all_sessions
