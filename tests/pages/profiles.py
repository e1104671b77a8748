"""The pages of a profile and of a comparison."""

from selenium.webdriver import Keys
from selenium.webdriver.remote.webelement import WebElement

from browser import PHONE, PageTest
from samples import profile, saved

AWKWARD = saved("profiles-v1/awkward.json")
MARKUP = "</script><script>forged=1</script>"


class Profile(PageTest):
    def box(self, name: str) -> WebElement:
        return self.one(f"#flame [aria-label='{name}']")

    def percent_wide(self, *names: str) -> list[int]:
        whole = self.probe("place", self.one("#flame"))["width"]
        return [round(100 * self.probe("place", self.box(name))["width"] / whole) for name in names]

    def top(self, element: WebElement) -> float:
        return float(self.probe("place", element)["top"])

    def test_the_graph_is_to_scale_zooms_and_turns_over(self) -> None:
        self.open(AWKWARD)
        self.assertEqual(self.percent_wide("main", "parse", "checksum", "vfs_read"), [100, 85, 65, 20])
        self.hover(self.box("checksum"))
        self.assertEqual(self.text("#detail"), "checksum (shop) 65 samples (65.0%); self 65.0%")
        self.box("checksum").click()
        self.assertEqual(self.texts("#flame button"), ["all", "main", "parse", "checksum"])
        self.one("#reset").click()
        self.box("vfs_read").click()
        self.press(Keys.ESCAPE)
        self.assertEqual(self.percent_wide("vfs_read"), [20])
        self.one("#order").send_keys(Keys.DOWN)
        self.assertLess(self.top(self.box("checksum")), self.top(self.box("main")))

    def test_nothing_covers_the_graph_and_the_lanes_have_room(self) -> None:
        self.open(profile({";".join(f"level{i}" for i in range(40)): 100}))
        self.assertGreater(self.probe("place", self.one(".lane svg"))["width"], self.size[0] / 2)
        self.probe("scrollTo", self.box("level0"))
        self.assertEqual([i for i in range(17) if not self.probe("isUncovered", self.box(f"level{i}"))], [])

    def test_the_graph_is_one_tab_stop_and_the_arrow_keys_move(self) -> None:
        self.open(profile({"main;wide;leaf": 200, "main;narrow": 100} | {f"main;f{i};g;h": 3 for i in range(100)}))
        self.assertGreater(len(self.texts("#flame button")), 300)
        self.assertLess(self.probe("tabStops"), 8)
        self.one("#order").send_keys(Keys.TAB)
        for key, name in (Keys.DOWN, "main"), (Keys.DOWN, "wide"), (Keys.RIGHT, "narrow"), (Keys.DOWN, "narrow"), \
                         (Keys.LEFT, "wide"), (Keys.ENTER, "wide"), (Keys.DOWN, "leaf"), (Keys.UP, "wide"):
            self.press(key)
            self.assertEqual(self.probe("focused"), name)
        self.assertEqual(self.percent_wide("wide"), [100])

    def test_a_few_deep_stacks_do_not_push_the_table_down(self) -> None:
        for share, callers in (1, "".join(f"level{i};" for i in range(2000))), (10, "descend;" * 600):
            self.open(profile({"main;work": 100 - share, f"main;{callers}bottom": share}))
            self.assertLess(self.top(self.one(".rows")), 1.2 * self.size[1])
            self.one("#deeper").click()
            self.assertEqual(self.percent_wide("bottom"), [share])

    def test_a_stack_of_20000_frames_is_drawn(self) -> None:
        self.open(profile({"main;" + "descend;" * 20000 + "bottom": 1}))
        self.assertEqual((self.percent_wide("descend"), self.text("#deeper")), ([100], "Show 19,955 deeper rows"))

    def test_a_cut_name_keeps_the_part_that_differs(self) -> None:
        scope = "company::storage::engine::detail::" * 2
        names = [f"{scope}Table<{scope}Row>::{own}" for own in ("get", "put")]
        names += [f"{scope}Map<{scope}{kind}, int>::at" for kind in ("Cat", "Dog")]
        self.open(profile({f"{i % 2};{name}": 25 for i, name in enumerate(names)}))
        for part in "get", "put", "Cat", "Dog":
            self.assertFalse(self.probe("isClipped", self.one("#flame button", part)))

    def test_an_operator_loses_its_template_arguments_and_not_its_name(self) -> None:
        traits = "std::char_traits<char>, " * 9 + "std::allocator<char> "
        self.open(profile({f"std::operator< <{traits}>;Less::operator()<{traits}>": 100}))
        self.assertEqual(self.texts("#flame button"), ["all", "std::operator< <…>", "Less::operator()<…>"])

    def test_a_cut_falls_between_words(self) -> None:
        twins = ("Cat", "at"), ("Dog", "at"), ("Ant" * 20, "get"), ("Bee" * 20, "get")
        self.open(profile({f"{'Tree' * 40}<{kind}, int>::{own}": 25 for kind, own in twins}))
        self.assertCountEqual(self.texts("#flame button"), ["all", "…Cat…>::at", "…Dog…>::at", "…get", "…get"])

    def test_a_long_name_does_not_fill_the_table(self) -> None:
        names = [f"std::map<{kind}, {'std::allocator<char>, ' * 30}int>::at" for kind in ("Cat", "Dog")]
        self.open(profile(dict(zip(names, (60, 40)))))
        for cells in ".rows td.key", ".lead code":
            self.assertEqual(self.texts(cells), ["std::map<…Cat…>::at", "std::map<…Dog…>::at"])
            self.assertEqual(self.one(cells).get_attribute("title"), names[0])

    def test_a_search_ignores_case_and_outer_spaces_and_counts_a_stack_once(self) -> None:
        self.open(AWKWARD)
        for wanted in "PARSE", " parse ":
            self.search(wanted)
            self.assertEqual(self.text("#found"), "Matched: 85 samples (85.0%)")
            self.assertEqual(len(self.texts("#flame .match")), 2)
        self.search("[(")
        self.assertEqual(self.text("#found"), "No match")

    def test_a_lane_narrows_the_graph_and_stays_in_place(self) -> None:
        deep = AWKWARD | {"stacks": [[2] + [1] * 40 + [0], *AWKWARD["stacks"][1:]], "tallies": AWKWARD["tallies"][:3]}
        self.open(deep)
        self.assertEqual(self.texts("button.lane"), [r"7/7 main\x0aforged 7 84.2%", "7/8 <b>late</b> 15.8%"])
        lane = self.one("button.lane", "late")
        self.assertEqual(self.probe("laneBars", lane), [75, 25, 80])
        self.driver.execute_script("arguments[0].scrollIntoView()", lane)
        place = self.top(lane)
        lane.click()
        self.assertEqual((self.percent_wide(MARKUP), self.top(lane)), ([100], place))
        lane.click()
        self.assertEqual((self.percent_wide(MARKUP), self.top(lane)), ([16], place))

    def test_back_and_a_reload_show_the_state_that_was(self) -> None:
        def state() -> list[str]:
            return [self.text(each) for each in ("#flame button", "#found", "#scope", "[aria-pressed=true]")]

        self.open(AWKWARD)
        self.search("checksum")
        self.box("parse").click()
        zoomed = state()
        self.one("button.lane", "late").click()
        narrowed = state()
        self.assertEqual(narrowed[:2], ["all\nmain\nparse\nchecksum", "Matched: 5 samples (25.0%)"])
        self.driver.refresh()
        self.assertEqual(state(), narrowed)
        self.driver.get("about:blank")
        self.back()
        self.assertEqual(state(), narrowed)
        self.back()
        self.assertEqual(state(), zoomed)

    def test_the_lanes_of_a_wall_clock_profile_are_filled(self) -> None:
        self.open(saved("profiles-v1/wall.json"))
        self.assertEqual(self.probe("laneBars", self.one("button.lane", "serve awake 100.0%")), [0, 100, 100])
        self.assertIn("keep_journal", self.texts(".lead code"))
        sleeper = self.one("button.lane", "journal awake 0.0%")
        self.assertEqual((self.probe("laneBars", sleeper), self.probe("laneIsTinted", sleeper)), ([0, 0, 0], True))

    def test_many_lanes_are_one_tab_stop(self) -> None:
        threads = [{"pid": 7, "tid": 7 + i, "name": f"t{i}", "timeline": [50 - i]} for i in range(40)]
        tallies = [{"thread": i, "stack": 0, "count": 50 - i} for i in range(40)]
        self.open(profile({"main": 1}, threads=threads, tallies=tallies))
        self.one("#more", "Show all 40 threads").click()
        self.assertLess(self.probe("tabStops"), 8)
        self.one("button.lane", "t30").send_keys(Keys.DOWN, Keys.ENTER)
        self.assertEqual(self.text("#scope"), "of thread 7/38 t31")

    def test_a_profile_without_samples_says_so(self) -> None:
        self.open(AWKWARD | {"tallies": [], "threads": []})
        self.assertEqual((self.text("#detail"), self.texts("button.lane")), ("all No samples", []))

    def test_a_comparison_has_counts_beside_shares(self) -> None:
        self.open("diff", AWKWARD, AWKWARD | {"tallies": [{"thread": 0, "stack": 0, "count": 600}], "duration_s": 6})
        self.assertEqual([self.probe("tint", self.box(name)) for name in ("checksum", "main", "vfs_read")], [1, 0, -1])
        self.hover(self.box("checksum"))
        self.assertEqual(self.text("#detail"),
                         "checksum (shop) 65 samples (65.0%) before, 600 samples (100.0%) after, +35.0 points")
        self.assertRegex(self.texts(".rows tr")[1], r"^\+35\.0.* \| 65\.0% \| 100\.0% \| .*65 \| 600 \| checksum$")
        self.one("#widths").send_keys(Keys.END)
        self.assertEqual(self.texts("#flame button"), ["all", "main", "parse", "checksum"])


class ProfileOnPhone(Profile):
    size = PHONE
