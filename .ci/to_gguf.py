"""Convert a small Llama from Hugging Face, since conda-forge's llama.cpp has no converter."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

name, target = sys.argv[1:]
config, tokenizer = (
    json.loads(Path(hf_hub_download(name, file)).read_text())
    for file in ("config.json", "tokenizer.json")
)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(target, "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_rope_dimension_count(config["hidden_size"] // heads["q_proj"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = tokenizer["model"]["vocab"]
special = {each["content"] for each in tokenizer["added_tokens"]}
tokens = sorted(vocabulary, key=vocabulary.get)
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([3 if each in special else 1 for each in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for key, tensor in load_file(hf_hub_download(name, "model.safetensors")).items():
    if count := heads.get(key.split(".")[-2]):  # llama.cpp interleaves the rotary halves.
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    kind = "float16" if tensor.ndim > 1 else "float32"
    writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), tensor.astype(kind))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
