"""Servers that speak OpenAI's protocol: a real one with a tiny model, and a fake one for faults."""

import json
import shutil
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
from huggingface_hub import snapshot_download
from safetensors import deserialize

from labelthrift.demo.processes import free_port, running
from tests.support.deployment import BIN

TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-not-in-any-log"


def completion(content, finish_reason="stop", **message):
    choice = {"finish_reason": finish_reason, "message": {"content": content, **message}}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def refusal(status, message="", **error):
    return status, {"error": {"message": message, **error}}


class FakeLlm(ThreadingHTTPServer):
    """`reply` is given each request's body, and returns a status and a body."""

    def __init__(self):
        self.requests = []
        self.reply = lambda body: refusal(503)
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        Thread(target=self.serve_forever, daemon=True).start()

    @property
    def texts(self):
        return [body["messages"][-1]["content"] for body in self.requests]

    def handle_error(self, *_):
        """A client may have gone while it hung."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(
            body := json.loads(self.rfile.read(int(self.headers["content-length"])))
        )
        status, reply = self.server.reply(body)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_llama(folder):
    """Yields the address of llama.cpp's server, which asks for `KEY`."""
    program = shutil.which("llama-server", path=BIN) or shutil.which("llama-server")
    assert program, "llama-server is not installed. `make test ALL=1` installs it."
    port = free_port()
    model = _as_gguf(folder / "tiny.gguf")
    command = [
        program,
        "--model",
        model,
        "--port",
        str(port),
        "--api-key",
        KEY,
        "--ctx-size",
        "2048",
        "--threads",
        "1",
    ]
    with running(command, {}, folder / "llama.log", f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


def _as_gguf(path):
    """Convert the model's safetensors, in the way that llama.cpp expects of a Llama."""
    import gguf

    folder = Path(snapshot_download(TINY_MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config, tokenizer = (
        json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer.json")
    )
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in deserialize((folder / "model.safetensors").read_bytes()):
        # A bfloat16 is the upper half of a float32.
        halves = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        weights = (halves.astype(np.uint32) << 16).view(np.float32)
        if count := heads.get(name.split(".")[-2]):  # Its rotation pairs neighbouring dimensions.
            weights = (
                weights.reshape(count, 2, -1, weights.shape[1])
                .swapaxes(1, 2)
                .reshape(weights.shape)
            )
        writer.add_tensor(
            names.get_name(name, (".weight",)),
            weights.astype(np.float16) if weights.ndim > 1 else weights,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
