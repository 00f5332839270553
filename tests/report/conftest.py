import pytest


@pytest.fixture
def visit(page):
    """Open a page, and fail on any script error or request."""
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request))

    def open_page(path, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_page
    assert faults == []
