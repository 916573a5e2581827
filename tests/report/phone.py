"""Checks that a page can be read in its window, be that a phone's."""

# The text of each cell that passes the window's edge, or on a phone is a row's name and under half as wide.
_CUT_CELLS = """() => [...document.querySelectorAll("tbody th, tbody td")].filter((cell) => {
  const { right, width } = cell.getBoundingClientRect();
  return width && (right > innerWidth || (cell.matches("th") && innerWidth < 700 && width < innerWidth / 2));
}).map((cell) => cell.innerText)"""


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url
    assert page.evaluate(_CUT_CELLS) == [], page.url
