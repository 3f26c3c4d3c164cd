"""Open a report in a browser, and find what is cut off or overlaps."""

import base64
import os
from pathlib import Path

SCREENS = {"phone": (390, 844), "desktop": (1280, 800)}
# Each line of text under `root` must lie within `frame`, and clear of every other.
FAULTS = """(root, frame, isChart) => {
  const lines = [], faults = [], walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, text = node.data.trim(), range = new Range();
    if (!text || !node.parentElement.checkVisibility()) continue;
    range.selectNode(node);
    const boxes = isChart ? [node.parentElement.getBoundingClientRect()] : range.getClientRects();
    for (const box of boxes) if (box.width) lines.push({box, text});
  }
  lines.sort((a, b) => a.box.top - b.box.top);
  lines.forEach(({box, text}, place) => {
    if (box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) faults.push(`cut: ${text}`);
    for (let next = place + 1; lines[next]?.box.top < box.bottom - 2; next++) {
      const other = lines[next];
      if (Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left) > 1)
        faults.push(`overlap: ${text} / ${other.text}`);
    }
  });
  return faults;
}"""


def opened(browser, path, screen="phone", scheme="light"):
    width, height = SCREENS[screen]
    page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert path.stat().st_size < 3_000_000 and not page.locator("script").count()
    return page


def page_faults(page):
    """With every table unfolded."""
    return page.evaluate(
        f"""() => {{
          const folded = document.querySelectorAll('details:not([open])');
          folded.forEach(part => part.open = true);
          const faults = ({FAULTS})(document.body, document.body.getBoundingClientRect(), false);
          folded.forEach(part => part.open = false);
          return faults;
        }}"""
    )


def charts_page(browser, report):
    """A page with the report's charts as elements, since nothing can look inside an image."""
    addresses = report.evaluate("[...document.images].map(image => image.src)")
    images = [base64.b64decode(a.split(",")[1]).decode() for a in addresses if "svg+xml" in a[:30]]
    page = browser.new_page()
    page.set_content("".join(f"<div>{image[image.index('<svg') :]}</div>" for image in images))
    return page


def chart_faults(page):
    return page.evaluate(
        f"""[...document.querySelectorAll('svg')].flatMap(chart => [
          ...({FAULTS})(chart, chart.getBoundingClientRect(), true),
          ...(chart.querySelector('[id^=legend] text') ? [] : ['no key']),
          ...(chart.querySelectorAll('[id^="matplotlib.axis"] > [id^=text]').length == 2
              ? [] : ['no axis label']),
        ])"""
    )


def brightness(page, selector, part):
    """From 0 to 255."""
    colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{part}")
    return sum(map(int, colour[4:-1].split(","))) / 3


def class_colours(charts):
    """The colours that each class has in the charts' keys."""
    keys = charts.eval_on_selector_all(
        "[id^=legend] > [id^=text]",
        """keys => keys.map(key => [
          key.textContent.trim(), key.previousElementSibling.querySelector('path')?.style.stroke
        ])""",
    )
    colours = {}
    for key, colour in keys:
        if key.startswith("class "):
            colours.setdefault(key.removeprefix("class "), set()).add(colour)
    return colours


def keep_screenshots(page, name):
    if folder := os.environ.get("LABELFOLD_SCREENSHOTS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder) / f"{name}-{scheme}.png", full_page=True)
