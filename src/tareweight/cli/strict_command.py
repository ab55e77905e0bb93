"""What every command guarantees: no option is ignored, and no crash exits with a verdict's code."""

import os
import sys
from collections import Counter
from typing import Any, Final

from typer import Exit
from typer.core import TyperCommand

from tareweight.cli.output import exit_after_crash

BROKEN_PIPE_EXIT_CODE: Final = 141  # as a shell reports SIGPIPE


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Reject a repeated option, of which the parser would silently keep the last value."""
        _, _, given_parameters = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, count in Counter(given_parameters).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                ctx.fail(f"{parameter.opts[0]} was given {count} times, but `tare {self.name}` takes one.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except Exit:
            raise
        except BrokenPipeError:
            # Python flushes again at exit, and would report that failure too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise Exit(BROKEN_PIPE_EXIT_CODE) from None
        except Exception as error:
            exit_after_crash(error, as_json=False)
