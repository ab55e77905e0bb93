"""Audit an LLM judge, calibrate it against human labels, and let it gate a release once it has passed."""

import lazy_loader

# `__init__.pyi` lists the exports. Each is imported on first use, so `tare --help` and pytest start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
