"""Draws the figures with the product: `make figures`. Views that are HTML need Chromium."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import ukernel

HERE = Path(__file__).parent

TICKET = """\
int has_next(int ticket) {
  if (ticket + 1 < ticket)
    return 0;  // the counter has wrapped around
  return 1;
}
"""
DOUBLE = """\
define i3 @double(i3 %x) {
  %r = mul i3 %x, 2
  ret i3 %r
}
"""
QUOTIENT = """\
define i3 @quotient(i3 %x, i3 %y) {
  %sum = add nsw i3 %x, %y
  %r = sdiv i3 %sum, %y
  ret i3 %r
}
"""
LOOP = """\
define i4 @sum(i4 %a, i4 %b, i4 %n) {
entry:
  br label %head
head:
  %i = phi i4 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i4 %i, %n
  br i1 %more, label %body, label %done
body:
  %step = mul i4 %a, %b
  %next = add i4 %i, %step
  br label %head
done:
  ret i4 %i
}
"""


def main() -> None:
    chromium = shutil.which("chromium")
    if chromium is None:
        sys.exit("The figures need chromium on PATH.")
    double, loop = ukernel.parse(DOUBLE), ukernel.parse(LOOP)
    loop.graph("dom").save(HERE / "dominators.svg")
    loop.apply("licm").graph("cfg", before=loop).save(HERE / "licm.svg")
    views = {
        "deleted-test": ukernel.check_pipeline(ukernel.compile_c(TICKET, name="ticket")),
        "miscompilation": ukernel.check(double, double.apply("double-to-add")),
        "behaviors": ukernel.parse(QUOTIENT).behaviors(),
    }
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 960, "height": 200}, device_scale_factor=1.5)
        for name, view in views.items():
            style = "font:14px sans-serif;margin:0;padding:12px"
            page.set_content(f'<body style="{style}">{view._repr_html_()}</body>')
            page.locator("body").screenshot(path=HERE / f"{name}.png")


if __name__ == "__main__":
    main()
