"""Ask an OpenAI-compatible server, which the operator has named in LLM_URL."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import openai

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Answer
from labelthrift.llm.prompt import LONGEST_PART, Prompt, parts_of
from labelthrift.llm.replies import answers_in, of_whole_text
from labelthrift.settings import Settings

TIMEOUT_SECONDS = 180
# This leaves room for a model that reasons before it answers.
MOST_OUTPUT_TOKENS = 4000
# A refused request that names one of these is about its text, and others may still succeed.
ABOUT_THE_TEXT = ("content_filter", "context")
NO_REPLY = f"hung up, or did not reply in {TIMEOUT_SECONDS} s. It is asked again later."
UNREACHED = "cannot be reached. Start it, or correct LLM_URL."
ADVICE = {
    401: "refuses the key. Check LLM_API_KEY.",
    403: "refuses the key. Check LLM_API_KEY, and that it may use this model.",
    404: "does not know the model. Check --llm, and that LLM_URL ends in /v1.",
    429: "is busy, or the key's quota is used up. It is asked again later.",
}


class LlmError(LabelthriftError):
    """The server gave no reply, for a reason that is not the text's."""

    def __init__(self, message: str, may_be_charged: bool = False) -> None:
        super().__init__(message)
        self.may_be_charged = may_be_charged


@dataclass
class Reply:
    answers: list[Answer] | None = None  # None is unknown: it was cut, refused or malformed
    input_tokens: int = 0
    output_tokens: int = 0


class Llm:
    def __init__(self, settings: Settings, model: str, prompt: Prompt) -> None:
        self._host = settings.llm_host
        self._key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else "no-key"
        self._prompt = prompt
        # The client's own retries could pay for a text twice, so the job decides on those.
        self._client = openai.OpenAI(
            base_url=str(settings.llm_url),
            api_key=self._key,
            timeout=TIMEOUT_SECONDS,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        schema = {"name": "labels", "strict": True, "schema": prompt.reply.model_json_schema()}
        self._request: dict[str, Any] = {
            "model": model,
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_completion_tokens": MOST_OUTPUT_TOKENS,
            "temperature": 0,
        }

    def label(self, text: str, examples: Sequence[tuple[str, Sequence[Answer]]] = ()) -> Reply:
        """Ask about each part of a text. If any part's reply is unknown, the whole is."""
        reply = Reply()
        answers = []
        for start, end in parts_of(text, LONGEST_PART):
            try:
                content = self._complete(self._prompt.messages(text[start:end], examples), reply)
            except LlmError as error:
                error.may_be_charged |= bool(start)
                raise
            if (of_part := answers_in(content, self._prompt, text, (start, end))) is None:
                return reply
            answers += of_part
        reply.answers = of_whole_text(answers, self._prompt.questions)
        return reply

    def _complete(self, messages: list[Any], usage: Reply) -> str:
        """Give the server's reply, or "" if it is cut or refused. `usage` gets its tokens."""
        where = f"The LLM's server at {self._host}"
        request = dict(self._request)
        try:
            completion = self._client.chat.completions.create(messages=messages, **request)
        except openai.APIConnectionError as error:
            # The text may have arrived, unless the cause is ConnectError or ConnectTimeout. Those
            # are matched by name, since openai's releases take them from different HTTP libraries.
            may_have_arrived = not type(error.__cause__).__name__.startswith("Connect")
            advice = NO_REPLY if may_have_arrived else UNREACHED
            raise LlmError(f"{where} {advice}", may_be_charged=may_have_arrived) from None
        except openai.APIStatusError as error:
            # Models that reason take only their own temperature.
            if error.param == "temperature" and request["temperature"] == 0:
                self._request["temperature"] = openai.omit
                return self._complete(messages, usage)
            said = error.response.text.replace(self._key, "…")
            if error.status_code == 400 and any(word in said for word in ABOUT_THE_TEXT):
                return ""
            advice = ADVICE.get(
                error.status_code, f"failed, and is asked again later. {said[:300]}"
            )
            raise LlmError(f"{where} {advice}") from None
        if not getattr(completion, "choices", None):
            raise LlmError(
                f"{where} does not reply as OpenAI's does. Check LLM_URL.", may_be_charged=True
            )
        if completion.usage:
            usage.input_tokens += completion.usage.prompt_tokens or 0
            usage.output_tokens += completion.usage.completion_tokens or 0
        choice = completion.choices[0]
        is_whole = choice.finish_reason not in ("length", "content_filter")
        return (choice.message.content or "") if is_whole else ""
