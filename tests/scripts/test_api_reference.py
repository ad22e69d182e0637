import inspect

from scripts.api_reference import PAGE, description, page
from scripts.public_surface import is_ours, public_modules


def test_the_page_is_up_to_date():
    assert PAGE.read_text("utf-8") == page(), "run `python -m scripts.api_reference`"


def test_each_public_function_and_class_has_a_docstring():
    things = {getattr(m, n) for m in public_modules() for n in m.__all__ if callable(getattr(m, n))}
    ours = [x for x in things if (inspect.isclass(x) or inspect.isfunction(x)) and is_ours(x)]
    assert sorted(f"{x.__module__}.{x.__name__}" for x in ours if not description(x)) == []
