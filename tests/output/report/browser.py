"""Reading and operating a report's page."""

from urllib.parse import urlencode

DESKTOP = {"width": 1024, "height": 700}
PHONE = {"width": 360, "height": 700}
TIMEOUT_MS = 90_000
_GRAPH = "document.getElementById('network-chart')._cyreg.cy"


def set_fragment(page, /, **view):
    """Navigate within the page, as a pasted address does."""
    page.evaluate(
        """(fragment) => {
            history.pushState(null, "", fragment);
            dispatchEvent(new PopStateEvent("popstate"));
            document.activeElement.blur();
            scrollTo(0, 0);
        }""",
        f"#{urlencode(view)}",
    )


def activate(locator, device):
    """Click a control, or press Enter on it."""
    if device == "mouse":
        locator.click()
    else:
        locator.press("Enter")


def choose_next_option(page, selector, device):
    control = page.locator(selector)
    if device == "mouse":
        control.select_option(index=control.evaluate("select => select.selectedIndex") + 1)
    else:
        control.press("ArrowDown")


def get_rows(page, table="#link-table"):
    return page.locator(f"{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )


def get_row_count(page):
    return int(page.inner_text("#page").split(" of ")[1].replace(",", ""))


def get_count(page, name):
    return int(page.inner_text(f"#{name}-count").replace(",", ""))


def get_pairs(links):
    return set(zip(links["regulator"], links["target"], strict=True))


def evaluate_graph(page, expression):
    """Evaluate JavaScript in which ``graph`` is the Cytoscape instance."""
    return page.evaluate(f"() => {{ const graph = {_GRAPH}; return {expression}; }}")


def wait_for_graph(page, condition):
    # Playwright's own polling evaluates strings, which the page's security policy forbids.
    page.evaluate(
        f"""() => new Promise((resolve, reject) => {{
            const graph = {_GRAPH};
            setTimeout(reject, {TIMEOUT_MS}, "The graph did not meet the condition.");
            const poll = () => ({condition}) ? resolve() : setTimeout(poll, 30);
            poll();
        }})"""
    )


def wait_for_fitted_graph(page):
    wait_for_graph(
        page,
        """(({ x1, y1, x2, y2 }) => x1 >= 0 && y1 >= 0 && x2 <= graph.width()
            && y2 <= graph.height())(graph.elements().renderedBoundingBox())
            && graph.width() <= innerWidth""",
    )


def get_drawn_pairs(page):
    ends = "graph.edges().map(edge => [edge.source().data('name'), edge.target().data('name')])"
    return set(map(tuple, evaluate_graph(page, ends)))


def get_traces(page, chart):
    page.locator(chart).scroll_into_view_if_needed()
    return page.locator(f"{chart}[aria-busy=false]").evaluate("chart => chart.data")


def save_download(page, button, device="mouse"):
    with page.expect_download() as download:
        activate(page.locator(button), device)
    return download.value.path()
