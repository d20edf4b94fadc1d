import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="input.conllu"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(autouse=True)
def _no_live_host(monkeypatch, tmp_path):
    """Unless a test starts its own server, a download fails before it opens a socket."""
    monkeypatch.setenv("PARSE_GYM_UD_URL", "none://downloads-are-off")
    monkeypatch.setenv("PARSE_GYM_CACHE", str(tmp_path / "cache"))
