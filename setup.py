"""Build every Cython kernel in the package. Metadata is in pyproject.toml."""

import os
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("skspeech")
BOUNDS_CHECKS = os.environ.get("SKSPEECH_BOUNDS_CHECKS") == "1"
# No -march and no -ffast-math: kernels choose their instruction set at run time, and the
# search relies on infinities.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        flags = self._use_clang_cl() if self.compiler.compiler_type == "msvc" else FLAGS
        for kernel in self.extensions:
            kernel.extra_compile_args = flags
        super().build_extensions()

    def _use_clang_cl(self) -> list[str]:
        """Put clang-cl in MSVC's place, unless it is missing or CC=cl, and return the flags."""
        if not self.compiler.initialized:
            self.compiler.initialize()
        path = shutil.which(os.environ.get("CC", "clang-cl"))
        if path is None or Path(path).stem.lower() != "clang-cl":
            self.warn("MSVC cannot vectorise the front ends. Put LLVM's clang-cl on the PATH.")
            return []
        self.compiler.cc = path
        return [f"/clang:{flag}" for flag in FLAGS]


def extension(source: Path) -> Extension:
    headers = {*source.parent.glob("*.h"), *(PACKAGE / "_core").glob("*.h")}
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix(), (PACKAGE / "_core").as_posix()],
        depends=sorted(header.as_posix() for header in headers),
    )


# Cython's worker processes may import this file.
if __name__ == "__main__":
    setup(
        ext_modules=cythonize(
            [extension(source) for source in sorted(PACKAGE.rglob("*.pyx"))],
            build_dir="build/checked" if BOUNDS_CHECKS else "build/cython",
            nthreads=min(os.cpu_count() or 1, 8),
            compiler_directives={
                "language_level": 3,
                "boundscheck": BOUNDS_CHECKS,
                "initializedcheck": BOUNDS_CHECKS,
                "wraparound": False,
                "cdivision": True,
            },
        ),
        cmdclass={"build_ext": BuildKernels},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
