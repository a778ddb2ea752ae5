"""What python/check runs against each installation, as a user's test suite, with no conftest."""

import asyncio
import sys
from pathlib import Path

import holdfast


def test_the_package_is_whole(holdfast_daemon):
    package = Path(holdfast.__file__).parent
    assert package.is_relative_to(sys.prefix)
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()

    async def try_it():
        return await holdfast.Lock("a").acquire_async(0)

    with holdfast.Lock("a", socket=holdfast_daemon):
        assert asyncio.run(try_it()) is False
