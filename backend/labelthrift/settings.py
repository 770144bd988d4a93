"""The environment variables of a labelthrift process."""

import re
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from labelthrift.core import logs
from labelthrift.core.errors import LabelthriftError

LogLevel = Annotated[
    Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_ignore_empty=True, str_strip_whitespace=True, frozen=True, protected_namespaces=()
    )

    label_studio_url: HttpUrl | None = None
    label_studio_public_url: HttpUrl | None = None
    backend_url: str = ""
    storage_hosts: str = ""
    label_studio_api_key: SecretStr | None = None
    llm_url: HttpUrl | None = None
    llm_api_key: SecretStr | None = None
    model_dir: Path = Field(default_factory=lambda: user_data_path("labelthrift"))
    log_level: LogLevel = "INFO"
    basic_auth_user: str | None = None
    basic_auth_pass: SecretStr | None = None
    redis_url: SecretStr | None = None
    database_url: SecretStr | None = None

    @classmethod
    def load(cls) -> "Settings":
        """Read the environment, and name the first variable that is not valid."""
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            raise LabelthriftError(
                f"The variable {str(problem['loc'][0]).upper()} is not valid: {problem['msg']}. "
                "Correct it and try again."
            ) from None

    @property
    def studio_url(self) -> str:
        """Label Studio's address as this process reaches it. It raises if that is not set."""
        if self.label_studio_url is None:
            raise LabelthriftError(
                "LABEL_STUDIO_URL is not set. Set it to Label Studio's address, such as "
                "http://localhost:8080."
            )
        return str(self.label_studio_url).rstrip("/")

    @property
    def studio_link(self) -> str:
        """Label Studio as browsers reach it."""
        return str(self.label_studio_public_url or self.studio_url).rstrip("/")

    @property
    def studio_token(self) -> str:
        """The token for Label Studio. It raises unless that could be sent in a header."""
        token = self.label_studio_api_key.get_secret_value() if self.label_studio_api_key else ""
        if not (token and token.isascii() and token.isprintable()):
            raise LabelthriftError(
                "LABEL_STUDIO_API_KEY is not set to a token. Copy one from Account & Settings in "
                "Label Studio."
            )
        return token

    @property
    def llm_host(self) -> str:
        """The host that texts go to with --llm. It raises if the operator has named none."""
        if self.llm_url is None:
            raise LabelthriftError(
                "LLM_URL is not set. Set it to an OpenAI-compatible server, such as "
                "http://localhost:11434/v1, for this command, the server and the workers."
            )
        return f"{self.llm_url.host}:{self.llm_url.port}"

    @property
    def listed_hosts(self) -> frozenset[str]:
        """The only hosts besides Label Studio from which tasks' files are fetched."""
        hosts = re.split(r"[,\s]+", self.storage_hosts.lower())
        return frozenset(host.rpartition("://")[2].rstrip("/") for host in hosts if host)

    @property
    def basic_auth(self) -> tuple[str, str] | None:
        """The server's user and password, or None if it has none."""
        if self.basic_auth_user and self.basic_auth_pass:
            pair = self.basic_auth_user, self.basic_auth_pass.get_secret_value()
            # Label Studio holds them as Latin-1, and trims each end that then looks like a space.
            if any((sent := text.encode().decode("latin-1")) != sent.strip() for text in pair):
                raise LabelthriftError(
                    "Label Studio would cut the end off BASIC_AUTH_USER or BASIC_AUTH_PASS. Begin "
                    "and end each with a digit or a letter from a to z."
                )
            return pair
        if self.basic_auth_user or self.basic_auth_pass:
            raise LabelthriftError("Set both BASIC_AUTH_USER and BASIC_AUTH_PASS, or neither.")
        return None

    def pool_cache(self, project_id: int) -> Path:
        return self.model_dir / "cache" / f"pool-{project_id}.npz"

    def scratch(self, project_id: int) -> Path:
        return self.model_dir / "cache" / f"scratch-{project_id}"

    def require_studio(self) -> None:
        """Refuse to start a long-running process that could never reach Label Studio."""
        # Each of these raises if its variable is not set.
        _ = self.studio_url, self.studio_token

    def start_logging(self) -> None:
        logs.start(self.log_level)
