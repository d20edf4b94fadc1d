import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")  # a stray index in a kernel must fail a test
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each subprocess compiles the packages anew
sys.dont_write_bytecode = False
gc.set_threshold(50_000)  # torch's and Numba's many objects make each collection slow

# While one worker compiles for the parser's tests, the other runs tests that need few kernels.
FIRST_FOLDERS = ["parser", "treebank", "pictures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole file. The parser's tests share trained fixtures, so one worker takes them all."""
    ranks = {folder: rank for rank, folder in enumerate(FIRST_FOLDERS)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(folder if folder == "parser" else f"{folder}.{item.path.stem}"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARSE_GYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def ud():
    """The folder of UD 2.0 treebanks, one subfolder a treebank."""
    if not os.environ.get("PARSE_GYM_UD"):
        pytest.skip("set PARSE_GYM_UD to a folder of UD 2.0 treebanks")
    return Path(os.environ["PARSE_GYM_UD"])


@pytest.fixture(scope="session")
def cli():
    """Run the installed command. `ok=False` expects a refusal: a non-zero exit and no traceback."""

    def run(*words, ok=True, **options):
        command = [Path(sys.executable).with_name("parse-gym"), *map(str, words)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
        assert (result.returncode == 0) == ok, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
