"""Turn a Llama-architecture safetensors checkpoint into a GGUF file, without torch."""

import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from toolwalk.records import InputError

# Under this width four bits wreck a model, and eight still run fast.
_NARROW_MODEL = 2048


def convert(checkpoint: dict[str, Path], target: Path, advance: Callable[[int], None]) -> None:
    """Write `target` from files given by name. `advance` gets the tensor count after each."""
    config = _read_json(checkpoint["config.json"])
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = list(_mapped_tensors(checkpoint["model.safetensors"]))
    # numpy lets go of the interpreter lock, so threads share the work.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for name, quantized, kind in pool.map(lambda t: _quantized(t[0], t[1], config), tensors):
            new_name = names.get_name(name, try_suffixes=(".weight",))
            if new_name is None:
                raise InputError(f"Tensor {name} has no place in a Llama model")
            writer.add_tensor(new_name, quantized, raw_dtype=kind)
            advance(len(tensors))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _quantized(
    name: str, stored: NDArray[np.uint16], config: dict[str, Any]
) -> tuple[str, NDArray[Any], gguf.GGMLQuantizationType]:
    if name.endswith("q_proj.weight"):
        stored = _interleave_halves(stored, config["num_attention_heads"])
    elif name.endswith("k_proj.weight"):
        stored = _interleave_halves(stored, config["num_key_value_heads"])
    if stored.ndim == 1:
        kind = gguf.GGMLQuantizationType.F32
    elif config["hidden_size"] >= _NARROW_MODEL and "embed_tokens" not in name:
        kind = gguf.GGMLQuantizationType.Q4_0
    else:
        kind = gguf.GGMLQuantizationType.Q8_0
    weights = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)  # bfloat16 is its top
    return name, gguf.quantize(weights, kind), kind


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, checkpoint: dict[str, Path], config: dict[str, Any]
) -> None:
    tokenizer = _read_json(checkpoint["tokenizer.json"])
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(checkpoint["tokenizer_config.json"])["chat_template"])


def _mapped_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    # The safetensors package cannot hand bfloat16 to numpy, so map the bytes directly.
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
    header.pop("__metadata__", None)
    data = np.memmap(path, np.uint8, "r", offset=8 + header_size)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise InputError(f"{path}: expected bfloat16 weights, found {entry['dtype']}")
        start, end = entry["data_offsets"]
        yield name, data[start:end].view(np.uint16).reshape(entry["shape"])


def _interleave_halves(weights: NDArray[np.uint16], heads: int) -> NDArray[np.uint16]:
    """llama.cpp rotates neighbouring rows of a head; transformers pairs its two halves."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
