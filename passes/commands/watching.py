"""The options of `pirw optimize` that look into the work on one program."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from passes.optimizer import find_in
from rewrite import Pass
from rewrite.cli import load_entry_point, say, say_aside, say_error
from rewrite.errors import PirwError, UsageError, suggestion
from rewrite.formats.outputs import check_output
from rewrite.patterns import Observer
from rewrite.pipeline import Explainer, PrintAfter, Report


class Watch:
    """`options` spells those that were given, and `observers` serve them. Set `report` in time."""

    def __init__(
        self,
        passes: Sequence[Pass],
        *,
        explain: Sequence[str],
        print_after: Sequence[str],
        page: Path | None,
        timing: bool,
        as_json: bool,
    ) -> None:
        given = {"explain": explain, "print-after": print_after, "report": page, "timing": timing}
        self.options = [f"--{name}" for name, value in given.items() if value]
        self.timing, self.as_json = timing, as_json
        self.report: Report | None = None
        self._tell = say_aside if as_json else say
        self._explainers = _explainers(explain, passes)
        self.observers: list[Observer] = [*self._explainers]
        if print_after:
            names = [name for each in print_after for name in find_in(passes, each).names]
            self.observers.append(PrintAfter(names, self._tell))
        self._page_path = page
        if page is not None:
            if page.suffix.lower() not in (".html", ".htm"):
                raise UsageError("the name of a report must end in .html", page)
            check_output(page, page.suffix.lower())
            self._page = load_entry_point("pirw.display", "report")()
            self.observers.append(self._page)

    @contextlib.contextmanager
    def watching(self, source: Path) -> Iterator[None]:
        """Show what was seen inside the `with`, also after a failure, when it helps most."""
        try:
            yield
        except PirwError as error:
            try:
                if error.exit_status != UsageError.exit_status:  # else the input is unusable
                    self._write_page(source, error=error.message)
            except PirwError as second:
                say_error(second)
            raise
        else:
            self._write_page(source, report=self.report)
        finally:
            for explainer in self._explainers:
                self._tell(str(explainer))

    def _write_page(self, source: Path, **ending: object) -> None:
        if self._page_path is not None:
            self._page.write(self._page_path, title=str(source), **ending)
            self._tell(f"wrote {self._page_path}")


def _explainers(names: Sequence[str], passes: Sequence[Pass]) -> list[Explainer]:
    present = [inner for each in passes for inner in each.walk()]
    rules = {name: each.rules for each in present if each.rules for name in each.names}
    rules |= {rule.name: (rule,) for each in present for rule in each.rules}
    for name in names:
        if name not in rules:
            raise UsageError(f"the pipeline has no rule {name!r}{suggestion(name, rules)}")
    return [Explainer(rule) for name in names for rule in rules[name]]
