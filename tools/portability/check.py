"""Check the kernels for machines that are not at hand. `make portability` runs this.

Each kernel's C, as the last build generated it, is compiled for Windows and for ARM by the
clang in the ziglang package, which carries headers for both. Then the front ends are built
with one lane to a vector, as MSVC builds them, and tested here.
"""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import ziglang

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ZIG = Path(ziglang.__file__).parent
PYTHON_HEADERS = sysconfig.get_path("include")
KERNELS = sorted(path.relative_to(ROOT) for path in ROOT.glob("skspeech/**/*.pyx"))
ONE_LANE_TESTS = ["auditory", "cochlear", "detector", "efferent", "mel"]
AGAINST_ORACLES = "portable and (match or agree or applies)"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name, flags in targets(scratch).items():
            cross_compile(flags, scratch)
            print(f"{len(KERNELS)} kernels compile for {name}.", flush=True)
        test_one_lane(scratch)


def targets(scratch: Path) -> dict[str, list[str]]:
    headers = shutil.copytree(PYTHON_HEADERS, scratch / "windows")
    shutil.copy(HERE / "pyconfig.h", headers)
    windows = ["--target=x86_64-pc-windows-msvc", "-fgnuc-version=12", f"-I{headers}"]
    windows += c_library("any-windows-any")

    # No warning covers GNU's built-in functions, so those that the kernels name are banned.
    sources = [*KERNELS, *ROOT.glob("skspeech/**/*.h"), *ROOT.glob("skspeech/**/*.pxd")]
    text = "".join((ROOT / source).read_text("utf-8") for source in sources)
    bans = (f"#define {name} msvc_lacks{name}\n" for name in re.findall(r"__builtin_\w+", text))
    (scratch / "builtins.h").write_text("".join(bans))
    msvc = [*windows, "-DAS_MSVC", "-Wno-builtin-macro-redefined", f"-I{scratch}", "-fsyntax-only"]
    msvc += [f"-Werror={kind}" for kind in ("vla", "gnu", "pointer-arith", "c23-extensions")]

    arm = ["--target=aarch64-linux-musl", f"-I{PYTHON_HEADERS}"]
    arm += c_library("aarch64-linux-musl", "generic-musl")
    return {"MSVC": msvc, "clang-cl": windows, "ARM": arm}


def c_library(*folders: str) -> list[str]:
    paths = [ZIG / "lib/include", *(ZIG / "lib/libc/include" / folder for folder in folders)]
    return ["-nostdinc", *(f"-isystem{path}" for path in paths)]


def cross_compile(flags: list[str], scratch: Path) -> None:
    clang, prelude = [ZIG / "zig", "clang"], scratch / "prelude.pch"
    precompile = [flag for flag in flags if flag != "-fsyntax-only"]
    run([*clang, *precompile, "-x", "c-header", HERE / "prelude.h", "-o", prelude], "prelude.h")
    for kernel in KERNELS:
        compile_kernel([*clang, *flags, "-include-pch", prelude, "-c"], kernel, scratch / "out")


def test_one_lane(scratch: Path) -> None:
    for folder in ("skspeech", "tests"):
        shutil.copytree(
            ROOT / folder, scratch / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(ROOT / "pyproject.toml", scratch)
    command = shlex.split(sysconfig.get_config_var("LDSHARED"))
    command += ["-fPIC", "-DSKS_NO_VECTOR_TYPES", f"-I{PYTHON_HEADERS}"]
    for kernel in KERNELS:
        if "each_isa.h" in (ROOT / kernel).read_text("utf-8"):
            module = kernel.with_suffix(sysconfig.get_config_var("EXT_SUFFIX"))
            compile_kernel(command, kernel, scratch / module)
    tests = [f"tests/frontends/test_{name}.py" for name in ONE_LANE_TESTS]
    pytest = [sys.executable, "-m", "pytest", "--quiet", "-k", AGAINST_ORACLES, *tests]
    run([*pytest, *sys.argv[1:]], "The one-lane build", cwd=scratch)


def compile_kernel(command: list, kernel: Path, output: Path) -> None:
    # From standard input, since the C has copies of the headers beside it, which may be stale.
    command = [*command, f"-I{kernel.parent}", "-Iskspeech/_core", "-o", output, "-x", "c", "-"]
    with (ROOT / "build/cython" / kernel.with_suffix(".c")).open() as source:
        run(command, str(kernel), cwd=ROOT, stdin=source)


def run(command: list, subject: str, **options) -> None:
    if subprocess.run(command, **options).returncode:
        sys.exit(f"{subject} failed: {shlex.join(map(str, command))}")


if __name__ == "__main__":
    main()
