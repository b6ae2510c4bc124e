"""Download SmolLM2 and write it as a GGUF file, without torch."""

import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def gguf_file(folder: Path) -> Path:
    """The converted model, which is made on first use."""
    target, partial = folder / "model.gguf", folder / "model.partial"
    if not target.exists():
        for name in _FILES:
            import_module("huggingface_hub").hf_hub_download(MODEL, name, local_dir=folder)
        _convert(folder, partial)
        partial.replace(target)
    return target


def _convert(folder: Path, target: Path) -> None:
    gguf = import_module("gguf")
    config, tokenizer, chat = (json.loads((folder / name).read_bytes()) for name in _FILES[:3])
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in _tensors(folder / "model.safetensors"):
        if heads := rotary_heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring rows, not halves.
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        stored = tensor if tensor.ndim == 1 else tensor.astype("float16")
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    kinds = import_module("gguf").TokenType
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(file: Path) -> Iterator[tuple[str, Any]]:
    """As float32, of which a bfloat16 is the upper half."""
    numpy, data = import_module("numpy"), memoryview(file.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(bytes(data[8:start])).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{file}: {name} is {entry['dtype']}, and only BF16 can be converted")
        first, last = entry["data_offsets"]
        halves = numpy.frombuffer(data[start + first : start + last], "<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
