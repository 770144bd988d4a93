"""Fine-tune with Transformers' own loop, and save in its usual layout. This needs PyTorch."""

import json
import logging
import warnings
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from labelthrift.core import bio
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.progress import OnProgress
from labelthrift.core.questions import Question, TaskType
from labelthrift.encoders.files import LOWER_CASE, is_cased
from labelthrift.transformer.batches import BUDGET, batches_of
from labelthrift.transformer.pieces import WINDOW, Splitter
from labelthrift.transformer.plan import Plan
from labelthrift.transformer.running import (
    ONNX_FILE,
    OWN_KEY,
    QUANTISED_FILE,
    SEVERAL_LABELS,
    OwnSettings,
)

# A narrow model needs larger steps than a wide one, and the new head needs the largest.
NARROW = 512
NARROW_RATE = 2e-4
WIDE_RATE = 5e-5
HEAD_RATE = 3e-3
WARM_UP_SHARE = 0.06
CHECKPOINTS = 20
STATE_FILE = "trainer_state.json"  # a checkpoint gets it last


def load_base(base: str, question: Question) -> tuple[Any, Any]:
    """The tokeniser, and the model with a new head. No code and no pickle of the base is run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    transformers.set_seed(0)
    is_spans = question.job is TaskType.SPANS
    names = bio.names(question.labels) if is_spans else question.labels
    settings: dict[str, Any] = {
        "id2label": dict(enumerate(names)),
        "label2id": {name: number for number, name in enumerate(names)},
    }
    kind = transformers.AutoModelForTokenClassification
    if not is_spans:
        kind = transformers.AutoModelForSequenceClassification
        single_label = "single_label_classification"
        settings["problem_type"] = single_label if question.exclusive else SEVERAL_LABELS
    try:
        tokenizer = _load_tokenizer(base)
        model = kind.from_pretrained(
            base,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
            **settings,
        )
        if tokenizer.pad_token_id is None or not tokenizer.is_fast:
            raise ValueError("its tokeniser cannot pad, or gives no offsets")
    except Exception as error:  # the hub, the tokeniser and PyTorch have no common base of errors
        raise LabelthriftError(
            f"The model {base} cannot be loaded ({str(error).splitlines()[0]}). Check the network, "
            "or give --base the name or folder of an encoder with safetensors, such as a BERT."
        ) from None
    window = min(WINDOW, getattr(model.config, "max_position_embeddings", WINDOW + 2) - 2)
    tokenizer.model_max_length = window
    return tokenizer, model


def _load_tokenizer(base: str) -> Any:
    """The base's tokeniser. Transformers lower-cases any BERT whose settings do not forbid it."""
    load = partial(transformers.AutoTokenizer.from_pretrained, base, trust_remote_code=False)
    tokenizer = load()
    is_unset = hasattr(tokenizer, LOWER_CASE) and LOWER_CASE not in get_tokenizer_config(base)
    return load(do_lower_case=False) if is_unset and is_cased(tokenizer.get_vocab()) else tokenizer


def fine_tune(plan: Plan, out: Path, scratch: Path, progress: OnProgress) -> None:
    """Train and save the model.

    It goes on from the last whole checkpoint in `scratch`, if there is one.
    """
    tokenizer, model = load_base(plan.base, plan.question)
    own_settings = OwnSettings(
        control=plan.question.name,
        job=plan.question.job,
        window=tokenizer.model_max_length,
        shown_names=plan.question.shown_names,
        sources=plan.sources,
    )
    setattr(model.config, OWN_KEY, own_settings.model_dump(mode="json"))
    tokenizer.save_pretrained(out)
    splitter = Splitter(out, tokenizer.model_max_length)
    has_gpu = torch.cuda.is_available() or torch.backends.mps.is_available()
    batches = batches_of(plan.examples, plan.question, splitter, inf if has_gpu else BUDGET)
    # Few words come often enough to learn new embeddings, and updating them all is slow.
    model.get_input_embeddings().requires_grad_(False)
    arguments = transformers.TrainingArguments(
        str(scratch),
        num_train_epochs=1,
        per_device_train_batch_size=1,  # each item is a whole batch
        warmup_steps=round(WARM_UP_SHARE * len(batches)),
        save_steps=max(len(batches) // CHECKPOINTS, 20),
        save_total_limit=2,
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
    )
    pad = transformers.DataCollatorWithPadding(tokenizer)
    if plan.question.job is TaskType.SPANS:
        pad = transformers.DataCollatorForTokenClassification(tokenizer)
    trainer = transformers.Trainer(
        model,
        arguments,
        data_collator=lambda items: pad(items[0]),
        train_dataset=batches,
        optimizers=(_optimiser(model.to(arguments.device)), None),
        callbacks=[_Reporter(progress)],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_checkpoint(scratch))
    model.cpu().eval().save_pretrained(out)
    _export(model, pad([batches[0][0], batches[-1][0]]), out / ONNX_FILE)
    _quantise(out / ONNX_FILE, out / QUANTISED_FILE)


class _Reporter(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, progress: OnProgress) -> None:
        self._progress = progress

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress(state.global_step, state.max_steps)


def _optimiser(model: Any) -> Any:
    """Make AdamW with one learning rate for the pretrained body, and a higher for the head."""
    body = [weights for weights in model.base_model.parameters() if weights.requires_grad]
    head = [
        weights
        for name, weights in model.named_parameters()
        if not name.startswith(model.base_model_prefix)
    ]
    rate = NARROW_RATE if model.config.hidden_size <= NARROW else WIDE_RATE
    return torch.optim.AdamW(
        [{"params": body}, {"params": head, "lr": HEAD_RATE}], rate, fused=True
    )


def _last_checkpoint(scratch: Path) -> str | None:
    """The newest whole checkpoint. A kill may have left the newest one half written."""
    steps = {}
    for state in scratch.glob(f"checkpoint-*/{STATE_FILE}"):
        with suppress(ValueError):
            steps[str(state.parent)] = json.loads(state.read_bytes())["global_step"]
    return max(steps, key=steps.__getitem__, default=None)


class _Logits(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


def _export(model: Any, sample: dict[str, Any], target: Path) -> None:
    """Save the model as an ONNX file that takes any number of texts and pieces."""
    names = ["input_ids", "attention_mask"]
    axes = {0: "texts", 1: "pieces"}
    model.set_attn_implementation("eager")
    module = _Logits(model).eval()
    inputs = tuple(map(sample.get, names))
    # A model of spans has logits for each piece, and a model of classes for each text.
    of_logits = axes if module(*inputs).ndim == 3 else {0: "texts"}
    target.parent.mkdir(exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes seconds, where the newer one takes a minute and more packages.
        torch.onnx.export(
            module,
            inputs,
            str(target),
            input_names=names,
            output_names=["logits"],
            dynamic_axes=dict.fromkeys(names, axes) | {"logits": of_logits},
            dynamo=False,
        )


def _quantise(source: Path, target: Path) -> None:
    """Save the model with 8-bit weights.

    The range is reduced, since full 8-bit sums overflow on processors without VNNI.
    """
    logging.disable(logging.WARNING)  # it advises a step that only changes what is fused
    try:
        quantize_dynamic(source, target, ["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)
