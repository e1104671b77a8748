"""Opens vstack's pages in a headless Chromium, and uses them with real clicks and keys."""

import atexit
import functools
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium.webdriver import ActionChains, Chrome, ChromeOptions, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

HERE = Path(__file__).resolve().parent
DESKTOP, PHONE = (1200, 800), (390, 760)
PATIENCE = 60


@functools.cache
def chromium() -> Any:
    options: Any = ChromeOptions()
    for flag in "--headless", "--disable-gpu", "--disable-quic", "--disable-component-update", "--no-proxy-server":
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver: Any = Chrome(options=options, service=Service("chromedriver"))
    atexit.register(driver.quit)
    probes = "(() => {\n" + (HERE / "probes.js").read_text() + "})();"  # its names must not meet those of the page
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": probes})
    return driver


class PageTest(unittest.TestCase):
    """A subclass with another `size` runs the same tests again."""

    size = DESKTOP
    maxDiff = None

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder, self.driver = Path(folder.name), chromium()
        metrics = {"width": self.size[0], "height": self.size[1], "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.set_scheme("light")

    def tearDown(self) -> None:
        self.assertEqual(self.probe("problems"), [])

    def set_scheme(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, *arguments: str | dict[str, Any]) -> None:
        """Shows the page that vstack writes with these arguments. A dict stands for a saved file."""
        words = [self.save(each) if isinstance(each, dict) else each for each in arguments]
        page = self.folder / f"{len(os.listdir(self.folder))}.html"
        done = subprocess.run([os.environ["VSTACK"], *words, "-f", "html", "-o", page], capture_output=True, text=True)
        self.assertIn(done.returncode, (0, 3, 4, 5), done.stderr)
        self.driver.get(page.as_uri())

    def save(self, document: dict[str, Any]) -> str:
        path = self.folder / f"{len(os.listdir(self.folder))}.json"
        path.write_text(json.dumps(document))
        return str(path)

    def probe(self, name: str, *arguments: Any) -> Any:
        """Calls a function of probes.js, once the page is drawn."""
        script = """const [name, values, done] = arguments;
                    requestAnimationFrame(() => setTimeout(() => done(window.probes[name](...values))));"""
        return self.driver.execute_async_script(script, name, list(arguments))

    def one(self, selector: str, text: str = "") -> WebElement:
        """The first element that is shown and has this in its text."""
        found: list[WebElement] = self.probe("shown", selector, text)
        self.assertTrue(found, f"no {selector} with {text!r} is shown")
        return found[0]

    def texts(self, selector: str) -> list[str]:
        found: list[str] = self.probe("texts", selector)
        return found

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def press(self, *keys: str) -> None:
        actions: Any = ActionChains
        actions(self.driver, duration=0).send_keys(*keys).perform()

    def hover(self, element: WebElement) -> None:
        actions: Any = ActionChains
        actions(self.driver, duration=0).move_to_element(element).perform()

    def search(self, text: str) -> None:
        self.one("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, text or Keys.DELETE)

    def back(self) -> None:
        address = self.driver.current_url
        self.driver.back()
        WebDriverWait(self.driver, PATIENCE, 0.02).until(lambda driver: driver.current_url != address)

    def paste(self) -> str:
        field = self.probe("newField")
        field.send_keys(Keys.CONTROL, "v")
        return str(field.get_property("value"))
