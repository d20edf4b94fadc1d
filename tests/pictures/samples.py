"""Invented sentences that are hard to draw."""

from parse_gym.treebank import Sentence


def sentence(words, heads, deprels=None, upos=None):
    forms, tags = words.split(" ") if isinstance(words, str) else words, upos and upos.split()
    return Sentence.from_words(forms, tags).with_tree(heads, deprels.split() if deprels else ["dep"] * len(forms))


CROSSING = sentence(
    "A parcel arrived today from my aunt .",
    [2, 3, 0, 3, 7, 7, 2, 3],
    "det nsubj root obl:tmod case nmod:poss nmod punct",
    "DET NOUN VERB NOUN ADP PRON NOUN PUNCT",
)
MISPARSED = CROSSING.with_tree(
    [2, 3, 0, 3, 7, 7, 3, 3], ["det", "obj", "root", "obl", "case", "nmod:poss", "obl", "punct"]
)
HEBREW = sentence(
    "הכלב ( הקטן ) אכל 3 עוגות .", [5, 3, 1, 3, 0, 7, 5, 5], "nsubj punct amod punct root nummod obj punct"
)
ARABIC = sentence("قرأت البنت كتابا جديدا أمس", [0, 1, 1, 3, 1], "root nsubj obj amod obl")
CJK = sentence(
    "小さな 猫 が 図書館 で 한국어 を 読んだ 。",
    [2, 8, 2, 8, 4, 8, 6, 0, 8],
    "amod nsubj case obl case obj case root punct",
)
MARKUP = sentence(
    ["<b>", "</script>", "[red]", "<!--", "&amp;", '"$data"', "<img src=x onerror=alert(1)>", ":smile:", "]]>"],
    [2, 0, 2, 5, 2, 7, 5, 2, 1],
    "<i> root [/red] a&b </svg> \\ dep dep dep",
)
LONG_HEADS = [0] + [max(1, word - 1 - word * 7 % 5) for word in range(2, 151)]
LONG = sentence([f"w{number}" for number in range(1, 151)], LONG_HEADS)
