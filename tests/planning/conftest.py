import pytest

# Round prices, so that every figure is plain arithmetic.
MODELS = """
[models.large]
like = "gpt-4o"
price = { input = 2, output = 10, cache_read = 0.5 }

[models.small]
like = "gpt-4o"
window = 3000
price = { input = 2, output = 10, cache_read = 0.5 }

[models.unpriced]
tokenizer = "tiktoken:o200k_base"
"""


@pytest.fixture(autouse=True)
def own_models(home):
    home.mkdir(exist_ok=True)
    (home / "models.toml").write_text(MODELS)
