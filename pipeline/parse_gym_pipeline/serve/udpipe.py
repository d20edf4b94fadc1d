"""UDPipe's REST protocol, and the same with pictures for the page."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from parse_gym.errors import ParseGymError
from parse_gym.pictures.diagram import MAX_DRAWN_WORDS, sentence_diagram
from parse_gym.pictures.svg import diagram_svg
from parse_gym.treebank import Sentence
from parse_gym_pipeline.serve.formats import WRITERS
from parse_gym_pipeline.serve.models import Models
from parse_gym_pipeline.serve.parameters import read_parameters
from parse_gym_pipeline.serve.processing import SLICE_CHARACTERS, Processing
from parse_gym_pipeline.serve.worker import Worker

MOST_PICTURES = 200
PARAMETERS = {
    "data": "The input, in UTF-8.",
    "model": "One of the names that /models gives, or its first words.",
    "tokenizer": 'If it is there, the input is raw text. With the value "presegmented", each line is a sentence.',
    "input": "Otherwise the input's format: conllu, horizontal or vertical.",
    "tagger": "If it is there, tags and lemmas are predicted.",
    "parser": 'If it is there, trees are predicted. With the value "beam_search=8", by beam search.',
    "output": f"One of {', '.join(WRITERS)}.",
}
_FIELDS = {name: {"type": "string", "description": text} for name, text in PARAMETERS.items()}
_FORM = {"schema": {"type": "object", "properties": _FIELDS, "required": ["data"]}}
IN_A_FORM = {
    "requestBody": {"content": dict.fromkeys(["application/x-www-form-urlencoded", "multipart/form-data"], _FORM)}
}
IN_THE_QUERY = {"parameters": [{"name": name, "in": "query", "schema": field} for name, field in _FIELDS.items()]}


def add_routes(app: FastAPI, models: Models, worker: Worker) -> None:
    async def asked_for(request: Request) -> tuple[Processing, str]:
        parameters = await read_parameters(request, PARAMETERS)
        if "data" not in parameters:
            raise ParseGymError("the parameter 'data' is missing")
        return Processing.asked_for(models.named(parameters.get("model", "")), parameters), parameters["data"]

    async def processed(request: Request, processing: Processing, data: str) -> AsyncIterator[list[Sentence]]:
        if len(data) <= SLICE_CHARACTERS:
            yield await worker.batched(processing, data)
            return
        async for sentences in worker.slices(processing.slices(data)):
            if await request.is_disconnected():
                return
            yield sentences

    async def process(request: Request) -> JSONResponse:
        """Split, tag and parse a text. The answer has the keys `model`, `acknowledgements` and `result`."""
        processing, data = await asked_for(request)
        result = processing.joined([processing.written(part) async for part in processed(request, processing, data)])
        model = processing.model
        return JSONResponse({"model": model.name, "acknowledgements": model.credits, "result": result})

    # The bare route answers, at half the cost a request of FastAPI's own. Those two describe it on the OpenAPI page.
    app.add_route("/process", process, ["GET", "POST"])
    app.get("/process", openapi_extra=IN_THE_QUERY, operation_id="process_query")(process)
    app.post("/process", openapi_extra=IN_A_FORM)(process)

    @app.get("/models")
    @app.post("/models", include_in_schema=False)
    async def list_models() -> dict[str, Any]:
        """Each model's components, and the default model."""
        return {"models": {one.name: one.components for one in models.all}, "default_model": models.default.name}

    @app.post("/draw", include_in_schema=False)
    async def draw(request: Request) -> JSONResponse:
        processing, data = await asked_for(request)
        result, pictures, count = [], list[str](), 0
        async for part in processed(request, processing, data):
            drawn = [one for one in part[: MOST_PICTURES - len(pictures)] if len(one) <= MAX_DRAWN_WORDS]
            pictures += [diagram_svg(sentence_diagram(one)) for one in drawn]
            result.append(processing.written(part))
            count += len(part)
        return JSONResponse({"result": processing.joined(result), "pictures": pictures, "sentences": count})
