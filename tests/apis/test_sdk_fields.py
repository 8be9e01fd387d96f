"""Every field of the installed SDKs' request types is classified, so that an upgrade shows what is new."""

from fnmatch import fnmatch
from typing import Literal, get_args, get_origin

import botocore.session
import pytest
from anthropic.types import message_create_params as messages
from anthropic.types.beta import message_create_params as beta_messages
from google.genai import types as google
from google.genai._gaos.types.interactions import createagentinteraction, createmodelinteraction
from openai.types import embedding_create_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from pydantic import BaseModel
from typing_extensions import TypeAliasType, get_type_hints, is_typeddict

from promptgauge.apis import API_NAMED
from promptgauge.apis.requests.accounting import Fields, Variants

REPORTED_WHOLE = (google.File,)  # an uploaded file, given in place of a part


def objects_in(annotation):
    """The fields of each kind of object that an SDK's type allows, each with its own type."""
    if isinstance(annotation, TypeAliasType):
        yield from objects_in(annotation.__value__)
    elif hasattr(annotation, "type_name"):  # one of botocore's shapes
        if annotation.type_name == "list":
            yield from objects_in(annotation.member)
        elif annotation.type_name == "structure":
            yield annotation.name, annotation.members
    elif get_origin(annotation):
        for argument in get_args(annotation):
            yield from objects_in(argument)
    elif is_typeddict(annotation):
        yield annotation, get_type_hints(annotation)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in REPORTED_WHOLE:
        yield annotation, {name: field.annotation for name, field in annotation.model_fields.items()}


def literals(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [literal for argument in get_args(annotation) for literal in literals(argument)]


def unclassified(annotation, known, path, seen):
    for owner, members in objects_in(annotation):
        if (owner, id(known)) in seen:
            continue
        seen.add((owner, id(known)))
        for tag in literals(members.get("type")) or [""]:
            fields = known
            if isinstance(known, Variants):
                fields = known.kinds.get(known.kind_of({**dict.fromkeys(members), "type": tag}))
            if fields is None:
                if not any(fnmatch(tag, pattern) for pattern in known.reported.split()):
                    yield f"{path} of type {tag}"
                continue
            for name, inner in members.items():
                if name in fields.inside:
                    yield from unclassified(inner, fields.inside[name], f"{path}.{name}", seen)
                elif name not in fields.settled and name not in fields.opens:
                    yield f"{path}.{name} in {owner}"


def converse(operation):
    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model(operation).input_shape


@pytest.mark.parametrize(
    ("api", "request_type"),
    [
        ("anthropic-messages", messages.MessageCreateParamsStreaming),
        ("anthropic-messages", beta_messages.MessageCreateParamsStreaming),
        ("openai-chat", completion_create_params.CompletionCreateParamsStreaming),
        ("openai-responses", response_create_params.ResponseCreateParamsStreaming),
        ("embeddings", embedding_create_params.EmbeddingCreateParams),
        ("embeddings", google.EmbedContentConfig),
        ("gemini-generate", google._GenerateContentParameters),
        ("gemini-generate", google.GenerationConfig),
        ("gemini-interactions", createmodelinteraction.CreateModelInteractionParam),
        ("gemini-interactions", createagentinteraction.CreateAgentInteractionParam),
        ("bedrock-converse", converse("Converse")),
        ("bedrock-converse", converse("ConverseStream")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_field_is_classified(api, request_type):
    """To mend this, add each field that it names to `known.py` in the API's folder."""
    seen = set()
    assert list(unclassified(request_type, API_NAMED[api].KNOWN, "", seen)) == []
    assert seen


def test_a_new_field_or_kind_of_block_is_noticed():
    known = Fields(inside={"messages": Fields("role", inside={"content": Variants({"text": Fields("type")})})})
    found = "\n".join(unclassified(messages.MessageCreateParamsStreaming, known, "", set()))
    assert all(name in found for name in (".max_tokens in", ".content.text in", ".content of type image"))
