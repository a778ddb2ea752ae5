"""Builds the extension against the libholdfast that pkg-config finds."""

import glob
import os
import shlex
import subprocess

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MISSING = """\
pkg-config does not find libholdfast. Install pkg-config and libholdfast-dev (0.2 or later), or
run "make install" in holdfast and set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig."""


def pkg_config(option):
    command = [os.environ.get("PKG_CONFIG", "pkg-config"), option, "holdfast >= 0.2"]
    try:
        return shlex.split(subprocess.check_output(command, text=True))
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(MISSING) from None


class BuildWithPkgConfig(build_ext):
    """Asks only when it compiles, so that making an sdist needs no library."""

    def build_extension(self, extension):
        extension.extra_compile_args += pkg_config("--cflags")
        extension.extra_link_args += pkg_config("--libs")
        super().build_extension(extension)


setup(
    ext_modules=[
        Extension(
            "holdfast._core",
            sources=sorted(glob.glob("src/*.c")),
            depends=sorted(glob.glob("src/*.h")),
            libraries=["m"],
            extra_compile_args=["-std=c11", "-fvisibility=hidden", "-fno-plt"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildWithPkgConfig},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
