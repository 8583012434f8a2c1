"""Every setting, read from `ACTIOND_*` environment variables."""

from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Literal

from loky import cpu_count
from platformdirs import user_cache_path, user_data_path
from pydantic import ByteSize, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ACTIOND_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("actiond"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("actiond"))
    weights_dir: Path | None = None
    store_url: str | None = Field(None, pattern="^s3://")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    mqtt_url: SecretStr | None = None
    notify_urls: SecretStr | None = None
    public_url: str | None = Field(None, pattern="^https?://")
    workers: int = Field(default_factory=cpu_count, ge=0)

    api_key: SecretStr | None = None
    allow_no_key: bool | Literal["subnet"] = False
    server_names: str = ""
    cors_origins: str = ""
    allow_hosts: str = ""
    webhook_secret: SecretStr | None = None

    max_upload: ByteSize = ByteSize(256 << 30)
    min_free_disk: ByteSize = ByteSize(256 << 20)
    max_event_clips: ByteSize = ByteSize(10 << 30)
    max_requests: int = Field(256, ge=1)
    max_jobs: int = Field(10_000, ge=1)
    max_streams: int = Field(256, ge=1)
    decoder_patience_s: float = Field(30, gt=0)
    client_patience_s: float = Field(30, gt=0)

    job_retention_days: float = Field(7, gt=0)
    event_retention_days: float = Field(14, gt=0)
    drain_s: float = Field(20, ge=0)
    json_logs: bool = False

    @field_validator("webhook_secret")
    @classmethod
    def _check_base64(cls, secret: SecretStr | None) -> SecretStr | None:
        text = secret.get_secret_value() if secret else ""
        if text.startswith("whsec_"):
            with suppress(ValueError):
                if b64decode(text.removeprefix("whsec_") + "=="):
                    return secret
            raise ValueError("after whsec_ must come base64, such as `openssl rand -base64 32` prints")
        return secret
