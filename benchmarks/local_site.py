"""Serves a built book as the plainest of file servers would, and drives its live site."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from playwright.sync_api import sync_playwright

_PATIENCE_MS = 240_000
# The site must work under any path.
PREFIX = "/~someone/a-course/"
_RUN_IN_KERNEL = """async ([sources, kernel, patience]) => {
    const results = [];
    for (const code of sources) {
        const outputs = [], started = performance.now();
        const future = kernel.requestExecute({code, stop_on_error: false});
        future.onIOPub = ({header, content}) =>
            outputs.push({output_type: header.msg_type, ...content});
        await new Promise((resolve, reject) => {
            future.done.then(resolve, reject);
            setTimeout(() => reject(new Error(`no reply to: ${code}`)), patience);
        });
        results.push({outputs, seconds: (performance.now() - started) / 1000});
    }
    return results;
}"""
_OUTPUT_TYPES = ("stream", "display_data", "execute_result", "error")


@dataclass
class Site:
    folder: Path
    url: str = ""
    # The path and the size of each file that was sent, and the paths that were not found.
    sent: list[tuple[str, int]] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # What the browser asked of any other host.
    blocked: list[str] = field(default_factory=list)


@contextmanager
def serve_book(folder):
    site = Site(Path(folder))

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            self.directory = str(folder)
            return super().translate_path(path.replace(PREFIX, "/", 1) if PREFIX in path else "/-")

        def guess_type(self, path):
            is_known = path.endswith((".html", ".js", ".css", ".json", ".svg"))
            return super().guess_type(path) if is_known else "application/octet-stream"

        def copyfile(self, source, output):
            super().copyfile(source, output)
            site.sent.append((self.path, source.tell()))

        def log_message(self, format, *arguments):
            if "404" in arguments:
                site.missing.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}{PREFIX}"
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()


@contextmanager
def open_browser(site, chromium, width=1300, height=1100):
    """A blank page in a new profile, which can reach only the site."""
    flags = ["--disable-background-networking", "--disable-component-update"]

    def block(route):
        site.blocked.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        try:
            context = browser.new_context(viewport={"width": width, "height": height})
            origin = re.escape(site.url.removesuffix(PREFIX))
            context.route(re.compile(f"^(?!(blob:)?{origin}/)"), block)
            context.set_default_timeout(_PATIENCE_MS)
            yield context.new_page()
        finally:
            browser.close()


def wait_for_lab(page):
    page.wait_for_function("window.jupyterapp !== undefined")
    page.evaluate("jupyterapp.restored.then(() => null)")


def run_cells(page, kernel, sources):
    """For each source, its outputs as a notebook holds them, and the seconds that it took."""
    results = page.evaluate(_RUN_IN_KERNEL, [list(sources), kernel, _PATIENCE_MS])
    for result in results:
        result["outputs"] = [o for o in result["outputs"] if o["output_type"] in _OUTPUT_TYPES]
    return results


def run_in_new_kernel(page, sources):
    kernel = page.evaluate_handle("jupyterapp.serviceManager.kernels.startNew({name: 'ukernel'})")
    try:
        kernel.evaluate("kernel => kernel.info.then(() => null)")
        return run_cells(page, kernel, sources)
    finally:
        kernel.evaluate("kernel => kernel.shutdown()")
