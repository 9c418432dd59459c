"""Third parties' models on Hugging Face."""

from pathlib import Path

from app.errors import SetupError


def download(repository: str, name: str, missing: SetupError) -> Path:
    """Return the cached file, or download it. A cached file needs no network connection."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to load

    try:
        cached = try_to_load_from_cache(repository, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))
    except (OSError, ValueError) as error:
        raise missing from error
