"""On every page, in light and dark: all text has WCAG's AA contrast, and only links look like links."""

from browser import PHONE, PageTest
from samples import fleet, goroutines, saved


class Colours(PageTest):
    def check(self) -> None:
        for scheme in "light", "dark":
            self.set_scheme(scheme)
            found = {name: self.probe(name) for name in ("faintTexts", "falseLinks", "plainLinks", "problems")}
            self.assertEqual(found, dict.fromkeys(found, []), scheme)

    def test_dumps(self) -> None:
        dumps = [[saved(f"dumps-v1/{name}.json")] for name in ("deadlock", "host", "stacks")]
        for files in *dumps, [goroutines()], fleet():
            self.open(*files)
            self.one("#unfold").click()
            self.check()
            self.search("m")
            self.check()

    def test_profiles(self) -> None:
        for name in "wall", "syscalls":
            self.open(saved(f"profiles-v1/{name}.json"))
            self.check()
        self.open("diff", saved("profiles-v1/cpu.json"), saved("profiles-v1/cpu-later.json"))
        self.check()
        self.open(saved("profiles-v1/awkward.json"))
        self.one("button.lane").click()
        self.one("#flame button", "parse").click()
        self.search("checksum")
        self.check()

    def test_the_checks_can_fail(self) -> None:
        self.open(goroutines())
        self.driver.execute_script("document.querySelector('h1').style.color = '#79f'")
        self.assertEqual((self.probe("faintTexts"), self.probe("falseLinks")), (self.texts("h1"), self.texts("h1")))


class ColoursOnPhone(Colours):
    size = PHONE
