"""The `.tare` directory beside the config."""

from pathlib import Path
from typing import Final

STATE_DIRECTORY_NAME: Final = ".tare"


def create_state_directory(project_directory: Path) -> Path:
    """Create the directory, hidden from version control since it holds users' text, and return it."""
    directory = project_directory / STATE_DIRECTORY_NAME
    directory.mkdir(parents=True, exist_ok=True)
    if not (ignore_file := directory / ".gitignore").exists():
        ignore_file.write_text("*\n")
    return directory
