"""The config that `tare tune -o` writes. The user's own is never edited."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import yaml

from tareweight.config.judge_overrides import exclude_keys
from tareweight.config.judge_settings import dump_judge_settings
from tareweight.config.models import Config
from tareweight.config.yaml_file import read_yaml_file
from tareweight.core.atomic_write import read_file_head, require_replaceable, write_text_atomically
from tareweight.core.errors import InputError

_HEADER: Final = "# Written by `tare tune`, which replaces this file when it is run again.\n"


def check_output_path(path: Path, config: Config) -> None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--output writes a config, so {path} should end in .yaml.")
    if config.file and path.resolve() == config.file.resolve():
        raise InputError(
            f"--output: {path} is the config being read, which tune never edits. Name another file."
        )
    if config.file and path.resolve().parent != config.directory.resolve():
        raise InputError(
            f"--output: {path} must be beside {config.file}, since a config's paths, store and lockfile "
            "are relative to its directory."
        )
    require_replaceable(
        path, "--output", lambda existing: read_file_head(existing).startswith(_HEADER.encode())
    )


def write_tuned_config(path: Path, config: Config, blocks: Mapping[str, dict[str, Any]]) -> None:
    """Write the user's settings, with the tuned `blocks` by criterion, under the same project `name`."""
    settings = read_yaml_file(config.file).settings if config.file else {}
    settings = {"name": config.name} | exclude_keys(settings, ("name", "candidates"))
    if config.criteria:
        # A criterion inherits from `judge`, so every criterion gets its complete block and `judge` goes.
        untuned = {name: dump_judge_settings(judge) for name, judge in config.criteria.items()}
        settings = exclude_keys(settings, ("judge",)) | {"criteria": untuned | dict(blocks)}
    else:
        (settings["judge"],) = blocks.values()
    try:
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=110)
    except yaml.representer.RepresenterError:
        raise InputError(
            "A function object cannot be written to a config. Name it as file.py:function."
        ) from None
    write_text_atomically(path, _HEADER + text)
