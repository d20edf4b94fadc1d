import io

from typer.testing import CliRunner

from parse_gym.cli.main import build_app
from parse_gym.treebank import read_sentences


def invoke(*words, **options):
    """The command in this process, which spares its start-up."""
    result = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result


def parse(*words, **options):
    return list(read_sentences(io.StringIO(invoke("parser", "parse", *words, **options).stdout), gold=True))
