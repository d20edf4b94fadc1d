import os
import subprocess
import sys

CALLEE = "from parse_gym.jit import hot\n\n@hot\ndef rule():\n    return {}\n"
CALLER = "import callee\nfrom parse_gym.jit import compiled\n\n@compiled\ndef use():\n    return callee.rule()\n"


def answer(folder, **environment):
    (folder / "caller.py").write_text(CALLER)
    command = [sys.executable, "-B", "-c", "import caller; print(caller.use())"]
    return int(subprocess.check_output(command, cwd=folder, env=os.environ | environment))


def test_cached_code_does_not_outlive_a_change_in_its_callee(tmp_path):
    for value in (1, 2):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        assert answer(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == value
    assert list(tmp_path.glob("cache/**/caller.use*.nbi"))


def test_it_compiles_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(3))
    blocked = tmp_path / "__pycache__"  # a file where a folder is needed stops root too
    blocked.write_text("")
    assert answer(tmp_path, **dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))) == 3


def test_compiling_is_announced_once_and_is_not_on_the_clock(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "caller.py").write_text(CALLER)
    code = (
        "import time, caller; from parse_gym import jit; from parse_gym.runs.clock import Clock;"
        "start, clock = time.monotonic(), Clock(); caller.use();"
        "print(60 * clock.minutes + jit.compile_time.wall <= time.monotonic() - start, jit.compile_time.wall > 0)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for notices, printed in (1, "True True\n"), (0, "True False\n"):
        result = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (result.stderr.count("Compiling"), result.stdout) == (notices, printed)


def test_cached_code_that_allocates_runs_without_the_compiler(tmp_path):
    kernel = "import numpy as np\nfrom parse_gym.jit import compiled\n\n@compiled\ndef ones():\n    return np.ones(3)\n"
    (tmp_path / "kernel.py").write_text(kernel)
    code = "import sys, kernel; print(kernel.ones().sum(), 'numba.np.arraymath' in sys.modules)"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for printed in "3.0 True\n", "3.0 False\n":
        assert (
            subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True) == printed
        )
