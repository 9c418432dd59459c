"""Every setting, read from LINTEL_* environment variables."""

import os
from pathlib import Path

from joblib import cpu_count
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


def _xdg_folder(variable: str, default: str) -> Path:
    folder = Path(os.environ.get(variable, ""))
    return (folder if folder.is_absolute() else Path(default).expanduser()) / "lintel"


CACHE_DIR = _xdg_folder("XDG_CACHE_HOME", "~/.cache")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LINTEL_",
        env_ignore_empty=True,
        str_strip_whitespace=True,
        protected_namespaces=(),
    )

    data_dir: Path = _xdg_folder("XDG_DATA_HOME", "~/.local/share")
    model_dir: Path = CACHE_DIR / "models"
    database_url: SecretStr | None = None
    read_database_urls: SecretStr | None = None  # separated by spaces
    admin_key: SecretStr | None = Field(default=None, min_length=20)
    encryption_key: SecretStr | None = Field(default=None, min_length=32)
    next_encryption_key: SecretStr | None = Field(default=None, min_length=32)

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    workers: int = Field(default_factory=cpu_count, ge=1)  # respects a container's CPU quota
    queue_per_worker: int = Field(default=32, ge=0)
    palm_method: str = "default"
    periocular_method: str = "default"
    periocular_model: str | None = None
    research_weights: bool = True

    # False accepts per attempt.
    identify_risk: float = Field(default=1e-3, ge=1e-12, le=0.1)
    verify_risk: float = Field(default=1e-4, ge=1e-12, le=0.1)

    def method_of(self, modality: str) -> str:
        return self.palm_method if modality == "palm" else self.periocular_method
