import pytest

from parse_gym import ParseGymError, System, load_system

HYBRID_SWAP = """name = "my-hybrid-swap"
moves = [
  { name = "shift", kind = "shift" },
  { name = "left-hybrid", kind = "attach", head = "b0", dependent = "s0" },
  { name = "right", kind = "attach", head = "s1", dependent = "s0" },
  { name = "swap", kind = "swap" },
]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_toml_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "my.toml").write_text(HYBRID_SWAP, encoding=encoding, newline="\r\n")
    system = load_system(tmp_path / "my.toml")
    assert (system.name, system.moves) == ("my-hybrid-swap", load_system("hybrid-swap").moves)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{ name = "shift", kind = "shift" },', "", 'needs a move of kind "shift"'),
        ('head = "s1"', 'head = "s2"', "attaches s0 to s1"),
        ('kind = "swap"', 'kind = "swap", cost = 1', "unknown key 'cost'"),
        ("moves =", "move =", "unknown key 'move'"),
        ('kind = "swap"', 'kind = "pop"', "kind is 'pop'"),
        ('kind = "swap"', 'kind = "reduce"', "'right' cannot be mixed with arc-eager's moves"),
        ('kind = "swap"', 'kind = "pass"', "cannot be mixed with Covington's moves"),
        ('"attach", head = "s1"', '"attach-return", head = "s1"', "must be s2 or s3"),
        ('kind = "swap"', 'kind = ["swap"]', "must be shift, attach, .* or pass"),
        ('kind = "swap"', 'kind = "swap", head = "s0"', "no head or dependent"),
        ('kind = "swap"', 'kind = "swap", reward = nan', "finite number"),
        ('kind = "swap"', 'kind = "shift"', "the same move"),
        ('name = "swap"', 'name = "right"', "two moves are named 'right'"),
        ('name = "swap", ', "", "lacks the key 'name'"),
        ('head = "b0"', 'head = "b1"', "must be b0, s0, s1, s2 or s3"),
        ('head = "b0"', 'head = "s0"', "its own head"),
        ('"b0", dependent = "s0"', '"s0", dependent = "b0"', "must be s1, s2 or s3"),
        ('{ name = "swap", kind = "swap" }', '"swap"', "move 4 must be a table"),
        ('kind = "swap"', "kind = swap", "line 6"),
    ],
)
def test_a_faulty_system_is_refused_with_the_reason(tmp_path, old, new, cause):
    (tmp_path / "my.toml").write_text(HYBRID_SWAP.replace(old, new))
    with pytest.raises(ParseGymError, match=rf"my\.toml.*{cause}"):
        load_system(tmp_path / "my.toml")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ParseGymError, match="standard, attardi, swap, hybrid"):
        load_system("arc-swift")


@pytest.mark.parametrize("name", ["arc-eager", "covington"])
def test_a_family_is_a_table_that_needs_all_its_moves(name):
    table = load_system(name).to_dict()
    assert System.from_dict(table | {"moves": table["moves"][::-1]}).has_moves_of(load_system(name))
    with pytest.raises(ParseGymError, match=r"needs .* too .* or a parse could dead-end"):
        System.from_dict(table | {"moves": table["moves"][:-1]})
