import os
import subprocess
import sys

import numpy as np
import pytest

from parse_gym.code_digest import code_digest

KERNEL = """
import constants, shapes
from constants import FAR
from parse_gym.jit import compiled, hot

@compiled
def use(pair):
    return FAR + constants.TABLE[0] + pair.first + later()

@hot
def later():
    return constants.NEAR
"""
CONSTANTS = "import numpy as np\nFAR, NEAR, TABLE = {}, {}, np.array([{}])\n"
SHAPES = "from collections import namedtuple\nPair = namedtuple('Pair', '{}')\n"
CALL = "import kernel, shapes; print(kernel.use(shapes.Pair(1000, 2000)))"


def run(folder, code=CALL, constants=(1, 10, 100), fields="first second", **environment):
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "constants.py").write_text(CONSTANTS.format(*constants))
    (folder / "shapes.py").write_text(SHAPES.format(fields))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | environment
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.slow
def test_cached_code_is_used_until_something_that_it_rests_on_changes(tmp_path):
    first, again = run(tmp_path), run(tmp_path)
    assert (first.stdout, first.stderr.count("Compiling")) == ("1111\n", 1)
    assert (again.stdout, again.stderr) == ("1111\n", "")
    assert run(tmp_path, constants=(1, 20, 100)).stdout == "1121\n"
    assert run(tmp_path, fields="second first").stdout == "2111\n"


def test_the_digest_follows_callees_constants_tables_and_intrinsics():
    source = """
from numba.extending import intrinsic
def outer(): return inner() + far() + rules.LIMIT
def inner(step={}): return TABLE[0] + step + outer()
@intrinsic
def far(context): return {}
"""

    def digest(step=1, emitted=1, table=1, limit=1, unused=1):
        rules = type(sys)("rules")
        rules.LIMIT, rules.UNUSED = limit, unused
        names = {"__name__": "mine", "TABLE": np.full(2000, table), "rules": rules}
        exec(source.format(step, emitted), names)
        return code_digest(names["outer"])

    assert digest() == digest(unused=2)
    assert len({digest(), digest(step=2), digest(emitted=2), digest(table=2), digest(limit=2)}) == 5


@pytest.mark.slow
def test_it_compiles_where_no_cache_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"  # a file where a folder is needed stops root too
    blocked.write_text("")
    assert (
        run(tmp_path, **dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))).stdout == "1111\n"
    )


@pytest.mark.slow
def test_kernels_run_where_a_user_has_turned_numba_off_for_their_own_functions(tmp_path):
    code = """
import numba, numpy as np
from parse_gym import jit, simd
bits = jit.compiled(lambda word: simd.count_bits(word) + np.ones(3).sum())
print(bits(7), type(numba.njit(lambda: 1)).__name__)
"""
    (tmp_path / "program.py").write_text(code)
    assert run(tmp_path, "import program", NUMBA_DISABLE_JIT="1").stdout == "6.0 function\n"


@pytest.mark.slow
def test_only_our_own_compiling_is_announced_and_kept_off_the_clock(tmp_path):
    code = """
import sys, time, numba, kernel, shapes
from parse_gym.compile_time import compile_time
from parse_gym.runs.clock import Clock
numba.njit(lambda: 1)()
print("theirs", compile_time.wall, file=sys.stderr, flush=True)
start, clock = time.monotonic(), Clock()
kernel.use(shapes.Pair(1, 2))
print(0 < compile_time.wall <= time.monotonic() - start - 60 * clock.minutes + 0.01)
"""
    result = run(tmp_path, code)
    assert result.stderr.startswith("theirs 0.0\nCompiling")
    assert result.stdout == "True\n"


@pytest.mark.slow
def test_python_can_call_a_kernel_that_compiled_code_called_first(tmp_path):
    program = "from parse_gym.jit import lean\ninner = lean(lambda n: n + 1)\nouter = lean(lambda n: 2 * inner(n))\n"
    (tmp_path / "program.py").write_text(program)
    assert run(tmp_path, "from program import *; print(outer(1), inner(1))").stdout == "4 2\n"
