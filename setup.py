"""Build every Cython kernel in the package. Metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PACKAGE = Path("skspeech")
BOUNDS_CHECKS = os.environ.get("SKSPEECH_BOUNDS_CHECKS") == "1"

# No -march and no -ffast-math: kernels choose their instruction set at run time, and the
# search relies on infinities.
FLAGS = (
    ["/O2"] if sys.platform == "win32" else ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]
)


def extension(source: Path) -> Extension:
    headers = {*source.parent.glob("*.h"), *(PACKAGE / "_core").glob("*.h")}
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix(), (PACKAGE / "_core").as_posix()],
        depends=sorted(header.as_posix() for header in headers),
        extra_compile_args=FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(PACKAGE.rglob("*.pyx"))],
        build_dir="build/checked" if BOUNDS_CHECKS else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": BOUNDS_CHECKS,
            "initializedcheck": BOUNDS_CHECKS,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
