"""The layout of each result as tables and text, shared by every output format."""

import lazy_loader

# `__init__.pyi` lists the layouts. Each is imported on first use, with its command's result types.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
