"""UDPipe's protocol and the server's guards, through a real socket."""

import asyncio
import gzip
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from parse_gym.treebank import toy_treebank
from parse_gym_parser import Parser
from parse_gym_pipeline.serve.guard import MAX_REQUEST_BYTES
from parse_gym_pipeline.serve.worker import MOST_PAUSES, PAUSE_SECONDS, Worker
from tests.browser import browser_tab
from tests.serve.servers import MODEL, STORED, TEXT, serving

pytestmark = pytest.mark.slow
ALL = {"tokenizer": "", "tagger": "", "parser": ""}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), MODEL, STORED / "tuned-v2", "--allow-host", "Mine.test") as client:
        yield client


@pytest.fixture(scope="module")
def expected():
    parser = Parser.load(MODEL)
    return lambda text, **options: "".join(one.to_conllu() for one in parser.parse_text(text, **options))


def result(client, **fields):
    response = client.post("/process", data=fields)
    assert response.status_code == 200, response.text
    return response.json()["result"]


def test_it_describes_itself(client):
    models = {"text-v2": ["tokenizer", "tagger", "parser"], "tuned-v2": ["parser"]}
    assert (
        client.get("/models").json() == client.post("/models").json() == {"models": models, "default_model": "text-v2"}
    )
    assert client.get("/health").json() == {"status": "ok"}
    assert set(client.get("/openapi.json").json()["paths"]) == {"/process", "/models", "/health"}
    assert "openapi.json" in (page := client.get("/docs").text)
    assert "https://" not in page


def test_every_way_of_sending_gives_the_parsers_own_result(client, expected):
    fields = ALL | {"data": TEXT}
    responses = [
        client.get("/process", params=fields),
        client.post("/process", data=fields),
        client.post("/process?tokenizer&tagger&parser", files={"data": (None, TEXT)}),
        client.post("/process", data=ALL | {"model": "text"}, files={"data": ("a.txt", TEXT.encode("utf-16"))}),
    ]
    for response in responses:
        assert list(response.json()) == ["model", "acknowledgements", "result"]
        assert (response.json()["model"], response.json()["result"]) == ("text-v2", expected(TEXT))
    options = {"tokenizer": "ranges;presegmented", "parser": "beam_search=4"}
    assert result(client, **fields | options) == expected(TEXT, lines=True, beam=4)


def test_each_component_does_its_own_part_alone(client, expected):
    words = result(client, data=TEXT, tokenizer="", tagger="none")
    tagged = result(client, data=words.replace("\totter\t_\t_", "\totter\t_\tX"), tagger="")
    assert "\totter\t_\t_\t_\t_\t_\t_\t" in words
    assert "\totter\totter\tNOUN\tnoun\tNumber=Sing\t_\t_\t" in tagged
    assert result(client, data=words, tagger="", parser="") == expected(TEXT)
    assert "\tCrows\t_\t_\t_\t_\t2\tnsubj\t" in result(client, data="Crows wait .", input="horizontal", parser="")
    assert result(client, data=TEXT, tokenizer="", output="plaintext") == TEXT
    assert result(client, data="a b\tX\r\nc\n\n\nd", input="vertical", output="horizontal") == "a\xa0b c\nd\n"
    assert result(client, data="a\xa0b c\nd", input="horizontal", output="vertical") == "a b\nc\n\nd\n\n"


def test_the_formats_take_their_options(client):
    def written(output):
        return result(client, data="Crows  wait.\nNewts wait.\n\nOtters wait.", input=lines, output=output)

    lines = "tokenizer=ranges;presegmented"
    assert written("plaintext=normalized_spaces") == "Crows wait.\nNewts wait.\n\nOtters wait.\n"
    assert written("horizontal=paragraphs") == "Crows wait .\nNewts wait .\n\nOtters wait .\n"
    assert written("vertical=paragraphs") == "Crows\nwait\n.\n\nNewts\nwait\n.\n\n\nOtters\nwait\n.\n\n"
    assert written("conllu=v2") == written("")


def test_each_of_many_clients_gets_its_own_answer(client, expected):
    texts = [one.original_text for one in toy_treebank(40, 3)]
    texts.append("".join(texts) * 10)
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda text: result(client, data=text, **ALL), texts)) == list(map(expected, texts))


def test_waiting_jobs_share_a_batch_and_pass_a_long_one():
    seen, gate = [], threading.Event()

    def invert(numbers):
        seen.append(numbers)
        return [1 / number for number in numbers]

    def long_job():
        for step in "ab":
            gate.wait()
            seen.append(step)
            yield step

    async def play(worker):
        async def read_all():
            return [step async for step in worker.slices(long_job())]

        jobs = asyncio.gather(read_all(), *(worker.batched(invert, one) for one in (2, 0, 4)), return_exceptions=True)
        await asyncio.sleep(2 * MOST_PAUSES * PAUSE_SECONDS)
        gate.set()
        return await jobs

    with Worker() as worker:
        steps, half, fault, quarter = asyncio.run(play(worker))
    assert (steps, half, type(fault), quarter) == (["a", "b"], 0.5, ZeroDivisionError, 0.25)
    assert (seen[:2], seen[-1]) == (["a", [2, 0, 4]], "b")


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"data": ALL}, "'data' is missing"),
        ({"data": {"data": "secret", "model": "czech"}}, "no model 'czech'"),
        ({"data": {"data": "secret", "model": "tuned", "tokenizer": ""}}, "tuned-v2 has no tokenizer"),
        ({"data": {"data": "# a\nsecret\n", "parser": ""}}, "data, line 2"),
        ({"data": {"data": "secret", "output": "matxin"}}, "no output format 'matxin'"),
        ({"data": ALL | {"data": "secret", "parser": "beam_search=9999"}}, "beam_search"),
        ({"content": b"data=secret%E9"}, "UTF-8"),
        ({"files": {"data": (None, b"secret\xe9")}}, "'data' is not valid UTF-8, at byte 7"),
        ({"files": {"data": (None, b"secret"), "model": (None, b"\xe9")}}, "'model' is not valid UTF-8"),
        ({"files": {"data": ("a.txt", b"secret\xe9 a")}}, "UTF-8"),
        ({"files": [("data", (None, b"secret"))] * 101}, "more than 100 parts"),
        ({"content": b"secret", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, "multipart"),
        ({"content": b"secret", "headers": {"Content-Type": "multipart/secret"}}, "multipart"),
        ({"files": {"data": ("a.gz", gzip.compress(b" " * (MAX_REQUEST_BYTES + 1)))}}, "limit"),
    ],
)
def test_bad_input_gets_its_cause_and_stays_out_of_the_log(client, request_, cause):
    response = client.post("/process?secret", **request_)
    assert (response.status_code, cause in response.text) == (400, True), response.text
    assert "secret" not in client.log.read_text()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "mine.test"}, 200),
        ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_other_web_pages_are_refused(client, headers, status):
    assert client.get("/models", headers=headers).status_code == status


def test_a_large_request_is_refused_before_it_is_read(client):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=30)
    connection.request("POST", "/process", headers={"Content-Length": str(MAX_REQUEST_BYTES + 1)})
    assert connection.getresponse().status == 413
    assert client.post("/process", content=iter([b"a" * (MAX_REQUEST_BYTES + 1)])).status_code == 413


def test_a_port_in_use_is_named(client, cli):
    assert "cannot listen" in cli("serve", MODEL, "--port", client.base_url.port, ok=False).stderr


def test_the_page_draws_pasted_text_as_text_and_offers_the_conllu(client, expected):
    text, asked = TEXT + "\nCrows <img src=x> wait.", []
    with browser_tab() as tab:
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(str(client.base_url))
        tab.fill("#data", text)
        tab.keyboard.press("Control+Enter")
        with tab.expect_download() as download:
            tab.click("#download")
        assert download.value.path().read_text() == expected(text)
        assert (tab.locator("#trees svg").count(), tab.locator("img").count()) == (expected(text).count("# text"), 0)
    assert all(url.startswith(str(client.base_url)) for url in asked)
