import pytest


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a file of the scratch folder. Any error or request of the page fails the test."""
    page = browser.new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda each: each.is_navigation_request() or faults.append(each.url))

    def opened(name):
        page.goto((tmp_path / name).as_uri())
        return page

    yield opened
    page.close()
    assert not faults
