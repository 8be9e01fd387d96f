"""Convert a Llama-shaped model with SmolLM's tokenizer to GGUF, without torch: to_gguf.py FOLDER FILE"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np


def tensors(file):
    """Yield a safetensors file's bfloat16 tensors, each of which is the upper half of a float32."""
    content = np.memmap(file, mode="r")
    start = 8 + int(content[:8].view("<u8")[0])
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            halves = content[start + first : start + last].view("<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def convert(folder, file):
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in tensors(folder / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring pairs, and not two halves
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), values.astype("<f2") if values.ndim > 1 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
