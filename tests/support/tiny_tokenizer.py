"""A tokenizer folder that a test builds, with no download."""

import json

from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, trainers

_CORPUS = [
    "system user assistant tool\n\nYou are a helpful assistant. What is the weather in the city today?",
    '{"type": "function", "function": {"name": "get_weather", "description": "parameters properties"}}\n',
]


def tiny_tokenizer(folder, template=None, *, sentencepiece_style=False):
    """Its `hf:` name. The SentencePiece style adds a space before the text, and its `<|end|>` swallows spaces."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    if sentencepiece_style:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        alphabet = [chr(code) for code in range(10, 127)]
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    end = AddedToken("<|end|>", special=True, lstrip=sentencepiece_style, rstrip=sentencepiece_style)
    trainer = trainers.BpeTrainer(
        initial_alphabet=alphabet, special_tokens=["<unk>", "<|start|>", end], show_progress=False
    )
    tokenizer.train_from_iterator(_CORPUS, trainer)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return f"hf:{folder}"
