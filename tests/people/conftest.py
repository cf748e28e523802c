import pytest


@pytest.fixture
def person(rig):
    """Makes a token, and gives the runtime as its holder has it."""

    async def make(name, **options):
        return rig.runtime.acting_as((await rig.runtime.tokens.create(name, **options)).token)

    return make
