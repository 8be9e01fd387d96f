"""The messages follow providers' wordings, with made-up figures. The expected values are model-labelled."""

import random

import pytest

import promptgauge as pg
from promptgauge.catalog import resolve
from promptgauge.diagnosis import limits_from
from tests.fitting.wrappings import WRAPPINGS, figures

IN, BOTH, CAP, RATE = "context", "context_with_output", "output_cap", "rate"
WINDOW = "This model's maximum context length is 4097 tokens"
TPM = "Request too large for gpt-4o on tokens per min (TPM): Limit 10000, Requested 12500."
MESSAGES = {
    "prompt is too long: 203,117 tokens > 200,000 maximum": (IN, 203117, 200000, None),
    "input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000": (BOTH, 199000, 200000, 4096),
    "max_tokens: 70000 > 64000, which is the maximum allowed number of output tokens": (CAP, None, 64000, 70000),
    "would exceed your organization's rate limit of 20,000 input tokens per minute. Reduce the prompt length "
    "or the maximum tokens requested": (RATE, None, 20000, None),
    f"{WINDOW}, however you requested 4300 tokens (3300 in your prompt; 1000 for the completion).": (
        BOTH,
        3300,
        4097,
        1000,
    ),
    f"{WINDOW}, however you requested 4300 tokens (4300 in your prompt; 0 for the completion).": (IN, 4300, 4097, None),
    f"{WINDOW}. However, your messages resulted in 4500 tokens (4000 in the messages, 500 in the functions).": (
        IN,
        4500,
        4097,
        None,
    ),
    f"{WINDOW}. However, your messages resulted in 4500 tokens (including 90 in the response_format schemas.).": (
        IN,
        4500,
        4097,
        None,
    ),
    f"{WINDOW}. However, your request has 5000 input tokens.": (IN, 5000, 4097, None),
    f"{WINDOW}. However, you requested 5000 tokens in the messages, Please reduce the length": (IN, 5000, 4097, None),
    f"{WINDOW}. However, you requested about 5200 tokens (4000 of text input, 200 of tool input, "
    "1000 in the output).": (
        BOTH,
        4200,
        4097,
        1000,
    ),
    "The decoder prompt (length 5000) is longer than the maximum model length of 4096.": (IN, 5000, 4096, None),
    "Input prompt (5000 tokens) is too long and exceeds limit of 4096": (IN, 5000, 4096, None),
    "You passed 1025 input tokens and requested 100 output tokens. However, the model's context length is only 1024 "
    "tokens, resulting in a maximum input length of 924 tokens.": (BOTH, 1025, 1024, 100),
    "The input (9000 tokens) is longer than the model's context length (8192 tokens).": (IN, 9000, 8192, None),
    "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of 9000 "
    "tokens: 5000 tokens from the input messages and 4000 tokens for the completion.": (BOTH, 5000, 8192, 4000),
    "This model's maximum prompt length is 131072 but the request contains 150000 tokens.": (IN, 150000, 131072, None),
    "too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 5000.": (IN, 5000, 4081, None),
    "too many tokens: max tokens must be less than or equal to 4096, the maximum output for this model - "
    "received 8000.": (
        CAP,
        None,
        4096,
        8000,
    ),
    "`inputs` must have less than 1024 tokens. Given: 2000": (IN, 2000, 1024, None),
    "`max_new_tokens` must be <= 1024. Given: 2000": (CAP, None, 1024, 2000),
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than "
    "the `context_window`": (
        CAP,
        None,
        8192,
        None,
    ),
    "The maximum tokens you requested exceeds the model limit of 4096.": (CAP, None, 4096, None),
    "Too many input tokens. Max input tokens: 8192, request input token count: 9000": (IN, 9000, 8192, None),
    "ThrottlingException: Too many tokens, please wait before trying again.": (RATE, None, None, None),
    "the input token count is 40000 but model only supports up to 32768.": (IN, 40000, 32768, None),
    "The input token count exceeds the maximum number of tokens allowed 1048576.": (IN, None, 1048576, None),
    "it has a maxOutputTokens value of 100000 but the supported range is from 1 (inclusive) to 8193 (exclusive).": (
        CAP,
        None,
        8192,
        100000,
    ),
    "Quota exceeded for metric: generate_content_free_tier_input_token_count, limit: 250000": (
        RATE,
        None,
        250000,
        None,
    ),
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]": (CAP, None, 8192, None),
    "Range of input length should be [1, 30720]": (IN, None, 30720, None),
    "Your request exceeded model token limit: 8192 (requested: 9000)": (IN, 9000, 8192, None),
    "Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192": (
        IN,
        9000,
        8192,
        None,
    ),
    "The prompt is too long: 9000, model maximum context length: 8191": (IN, 9000, 8191, None),
    "prompt token count of 9000 exceeds the limit of 8192": (IN, 9000, 8192, None),
    "request (9300 tokens) exceeds the available context size (4096 tokens), try increasing it": (IN, 9300, 4096, None),
    "sequence length is longer than the specified maximum sequence length for this model (2000 > 1024)": (
        IN,
        2000,
        1024,
        None,
    ),
    TPM: (RATE, 12500, 10000, None),
    "Rate limit reached on tokens per day (TPD): Limit 100000, Used 99000, Requested 2000.": (RATE, 2000, 100000, None),
    "Requests have exceeded token rate limit of your current pricing tier. Retry after 60 seconds.": (
        RATE,
        None,
        None,
        None,
    ),
    "Rate limit reached on requests per min (RPM): Limit 3, Used 3, Requested 1.": None,
    "You exceeded your current quota, please check your plan and billing details.": None,
    "rpc error: context deadline exceeded after 30000 ms": None,
    "max_tokens must be at least 1, got 0": None,
    "`max_tokens` must be greater than `thinking.budget_tokens`": None,
    "Unsupported parameter: 'max_tokens' is not supported with this model.": None,
    "Invalid 'tools[0].function.name': string too long. Expected a string with maximum length 64": None,
    "Error code: 529 - Overloaded": None,
    "Input length 131393 exceeds the maximum allowed input length of 131040 tokens.": (IN, 131393, 131040, None),
    "400: <400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 8192]": (CAP, None, 8192, None),
    "field MaxTokens invalid, should be in [1, 65536]": (CAP, None, 65536, None),
    "Trying to keep the first 111490 tokens when context the overflows. However, the model is loaded"
    " with context length of only 32768 tokens, which is not enough.": (IN, 111490, 32768, None),
    '{"message": "Prompt tokens (9100) exceeds context size (8192)", "type": "context_exceeded", '
    '"n_prompt_tokens": 9100, "n_ctx": 8192}': (IN, 9100, 8192, None),
    "Prompt tokens exceed context window size: number of prompt tokens: 5100; context window size: 4096": (
        IN,
        5100,
        4096,
        None,
    ),
    "the number of input tokens 5300 cannot exceed the total tokens limit 4096 for this model": (IN, 5300, 4096, None),
    "The estimated number of input and maximum output tokens (9200) exceeded this model context window limit (7968).": (
        BOTH,
        None,
        7968,
        None,
    ),
    "Invalid 'max_tokens': integer above maximum value. Expected a value <= 4096, but got 9000 instead.": (
        CAP,
        None,
        4096,
        9000,
    ),
    "max_tokens=5000 cannot be greater than max_model_len=4096. Please request fewer output tokens.": (
        BOTH,
        None,
        4096,
        5000,
    ),
    "max_new_tokens 9000 cannot be greater than max_output_tokens 8192": (CAP, None, 8192, 9000),
    "prompt too long; exceeded max context length by 1200 tokens": (IN, None, None, None),
    "Context length exceeded: 9000 / 8192": (IN, None, None, None),
    "context length exceeded 8192 9000": (IN, None, None, None),
    "Context limit is 4096 tokens. Context limit is 8192 tokens. Input is too long": (IN, None, None, None),
    "image exceeds 5 MB maximum: 6000000 bytes > 5242880 bytes": None,
    "Invalid 'messages[1].content': string too long. Expected a string with maximum length 1048576, "
    "but got a string with length 2000000 instead.": None,
    "Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array "
    "with length 140 instead.": None,
    "This request requires more credits, or fewer max_tokens. You requested up to 64000 tokens, but "
    "can only afford 3000.": None,
    "Rate limit reached for model x on tokens per minute (TPM): Limit 6000, Used 5000, Requested "
    "~2000. Please try again in 10s.": (RATE, 2000, 6000, None),
    "Input length (7000) exceeds model's maximum context length (4096).": (IN, 7000, 4096, None),
    "n_keep (9100) >= n_ctx (2048), so the server cannot truncate prompt": (IN, 9100, 2048, None),
    "truncating input prompt limit=4096 prompt=7000 keep=4": (IN, 7000, 4096, None),
    "context window exceeds limit (1039)": (IN, None, None, None),
    "length of prompt_tokens (5200) must be less than max_seq_len (4096)": (IN, 5200, 4096, None),
    "max_total_tokens (5200) must be less than or equal to max_seq_len (4096)": (BOTH, None, 4096, None),
    "Context length 5200 is greater than max_seq_len 4096": (IN, 5200, 4096, None),
    "prompt_len=5200 > max_seq_len=4096": (IN, 5200, 4096, None),
    "promptTokens (5200) exceeds maxSeqLen (4096)": (IN, 5200, 4096, None),
    "input_len 4000 + max_new_tokens 200 > max_total_tokens 4096": (BOTH, 4000, 4096, 200),
    "Input length of input_ids is 5200, but `max_length` is set to 4096.": (IN, 5200, 4096, None),
    "prompt length (4000.0) and max_tokens (200) should not exceed max_seq_len (4096)": (BOTH, 4000, 4096, 200),
    "Prompt is too long, max tokens supported is 4096, got 5200": (IN, 5200, 4096, None),
    "loaded with max_seq_len=4096 prompt_len=200": None,
    f"{WINDOW}. However, you requested 97 output tokens and your prompt contains 900000 characters (more than 512000 "
    "characters, which is the upper bound for 4000 input tokens).": (BOTH, None, 4097, 97),
    f"{WINDOW}. You requested 97 output tokens, so send no more than 4000 input tokens": (BOTH, None, 4097, 97),
    f"{WINDOW}, which leaves 3900 input tokens.": (IN, None, 4097, None),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_message_reads_the_same_however_it_is_wrapped(wrapping):
    assert {message: figures(pg.read_rejection(WRAPPINGS[wrapping](message))) for message in MESSAGES} == MESSAGES


def test_an_exception_is_read_like_its_text():
    assert pg.read_rejection(ValueError(TPM)) == pg.read_rejection(TPM)


@pytest.mark.parametrize(
    ("message", "limits"),
    [
        ("prompt is too long: 9000 tokens > 8192 maximum", {"limit": 8192}),
        ("Input tokens exceed the configured limit of 9000 tokens.", {"input_limit": 9000}),
        ("input length and max_tokens exceed context limit: 70 + 40 > 100", {"limit": 100, "max_output": 40}),
        ("max_tokens is too large: 90. This model supports at most 80 completion tokens", {"max_output": 90}),
        ("Input is too long for requested model.", {}),
        (TPM, {}),
    ],
)
def test_a_rejection_gives_the_limits_to_count_with(message, limits):
    assert limits_from(pg.read_rejection(message)) == limits


def test_a_known_input_cap_is_not_taken_for_the_window():
    rejection = pg.read_rejection("This model's maximum context length is 272000 tokens.")
    assert limits_from(rejection, resolve("gpt-5")) == {"input_limit": 272000}


def test_a_count_that_stopped_early_is_not_the_providers_count():
    rejection = pg.read_rejection(f"{WINDOW}. However, your prompt contains at least 4098 input tokens")
    assert (rejection.input_tokens, rejection.counted) == (4098, None)


def test_an_error_past_the_size_limit_is_refused():
    with pytest.raises(pg.InputError, match="Paste only"):
        pg.read_rejection("x" * 1_000_001)


def test_mangled_messages_give_a_result_or_none():
    rng = random.Random(4)
    words = [*" ".join(MESSAGES).split(), "9" * 5000, "\ud83d", "\x00", "\\" * 5000, "٣٤", "0", "1," * 2000]
    for _ in range(1000):
        rejection = pg.read_rejection(" ".join(rng.choices(words, k=rng.randrange(30))))
        assert all(value > 0 for value in limits_from(rejection).values())
