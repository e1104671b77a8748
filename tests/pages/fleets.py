"""The page of many dumps."""

from browser import PHONE, PageTest
from samples import fleet, goroutines


class Fleet(PageTest):
    def test_one_bug_on_many_hosts_is_one_finding(self) -> None:
        self.open(*fleet(), {"format": "other"})
        self.assertRegex(self.text("h1"), r"^10 hosts")
        census = self.texts(".census tr")
        self.assertEqual(census[0], "3 | DEADLOCK | <forged>, elm, fir")
        self.assertRegex(census[1], r"^1 \| file skipped")
        self.assertEqual(self.text(".verdict").count("DEADLOCK (proven"), 1)
        self.assertEqual(len(self.texts(".listing tr")), 11)

    def test_the_odd_host_stands_out(self) -> None:
        self.open(*fleet())
        self.assertRegex(self.text(".verdict"), r"oak: 1 thread .* copy_ledger")
        self.assertIn("oak", self.one(".group.odd", "backup").text)

    def test_a_stack_lists_its_hosts_and_a_host_its_threads(self) -> None:
        self.open(*fleet())
        self.search("take_job")
        self.one(".group", "28 threads")
        self.assertIn("web5 | 4", self.texts(".members tr"))
        self.search("web5")
        self.assertEqual(self.text("#found"), "4 threads match")
        self.assertEqual(self.texts(".members .name"), [f"worker-{i}" for i in range(4)])
        self.search("777")
        self.assertEqual(self.text("#found"), "1 thread matches")

    def test_tasks_are_merged_too(self) -> None:
        self.open(*(goroutines() | {"host": {"name": host}} for host in ("elm", "fir")))
        self.search("sell")
        self.assertEqual(self.text("#found"), "60 goroutines match")
        self.assertEqual(self.texts(".members tr")[1:], ["elm | 30", "fir | 30"])


class FleetOnPhone(Fleet):
    size = PHONE
