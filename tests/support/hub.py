"""A small public tokenizer from the Hugging Face Hub. Mark the tests that use it `hub`."""

from functools import cache

import httpx2
import pytest

SMALL_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def hub_model():
    """The model's `hf:` name. Skips the test where the Hub cannot be reached."""
    if fault := _fault():
        pytest.skip(f"The Hugging Face Hub cannot be reached for {SMALL_CHAT_MODEL}: {fault}")
    return f"hf:{SMALL_CHAT_MODEL}"


@cache
def _fault():
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(SMALL_CHAT_MODEL, "tokenizer_config.json"), timeout=10)
    except (OSError, httpx2.HTTPError) as error:
        return type(error).__name__
    return None
