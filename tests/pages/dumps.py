"""The page of one dump."""

from selenium.webdriver import Keys

from browser import PHONE, PageTest
from samples import Json, dump, frame, goroutines, libc, process, saved, server, thread

OPEN_HEADINGS = ".group[open] .heading > :first-child"


class Dump(PageTest):
    def test_a_search_finds_functions_and_not_the_word_thread(self) -> None:
        self.open(server())
        self.search("read ")
        self.assertEqual(self.text("#found"), "49 threads match")
        self.assertEqual(len(self.texts(".group")), 2)
        self.assertCountEqual(self.texts(".stack .match td:nth-child(2)"), ["__libc_read", "sslRead"])
        self.one("#inside").click()
        self.assertEqual(self.text("#found"), "401 threads match")
        self.search("asleep")
        self.assertEqual((self.text("#found"), self.texts(".group")), ("No match", []))

    def test_a_search_finds_a_thread_within_a_range(self) -> None:
        self.open(server())
        for wanted in "1234", "worker-184":
            self.search(wanted)
            self.assertEqual(self.text("#found"), "1 thread matches")
            self.assertEqual(self.texts(".members .match"), ["1234 | worker-184 | 5.0s ago"])

    def test_a_search_takes_a_name_as_it_is_copied_and_prefers_a_whole_number(self) -> None:
        self.open(server())
        for wanted in "Thread 1051", '"worker-1"', "worker-1":
            self.search(wanted)
            self.assertEqual(self.texts(".members .name"), ["worker-1"])
        self.one("#inside").click()
        self.assertEqual(self.text("#found"), "111 threads match")
        self.open(dump(process([thread(5, "db64", [frame("main")])])))
        self.search("db6")
        self.assertEqual(self.text("#found"), "1 thread matches")

    def test_a_search_finds_the_thread_that_has_a_string(self) -> None:
        queries = [[{"name": "sql", "value": f'0x4020 "{verb} orders"'}] for verb in ("SELECT", "DROP", "SELECT")]
        saved_with_args = dump(process([thread(5 + i, "t", [frame("run", args=a)]) for i, a in enumerate(queries)]))
        self.open("--args", saved_with_args)
        self.search("drop orders")
        self.assertEqual((self.text("#found"), self.texts(".members .id")), ("1 thread matches", ["6"]))
        self.assertIn("DROP", self.text(".stack .match"))
        self.open(saved_with_args)
        self.assertNotIn("DROP", self.driver.page_source)

    def test_a_group_lists_its_threads(self) -> None:
        self.open(server())
        self.assertEqual(len(self.texts(".members .id")), 10)
        self.one(".members button", "List the other 43").click()
        self.assertEqual([name for name in self.texts(".members .name") if name.startswith("net")],
                         [f"net-{i}" for i in range(48)])

    def test_a_list_shows_names_as_they_are(self) -> None:
        names = ["</div><forged>", '&quot;&lt;"\\']
        self.open(dump(process([thread(5 + i, name, [frame("main")]) for i, name in enumerate(names)])))
        self.assertEqual(self.texts(".members .name"), names)

    def test_a_stack_is_copied_whole_with_its_origin(self) -> None:
        self.open(server())
        self.search("take_job")
        self.assertNotIn("futex_wait", self.text(".stack tr"))
        self.one(".copy").click()
        lines = [" ".join(line.split()) for line in self.paste().splitlines()]
        self.assertRegex("\n".join(lines[:3]), r"^PID 1000 shop: 402 threads\n2026-01-02T03:04:05Z · db1\n352 threads")
        self.assertEqual(lines[3:], ["#0 futex_wait libc.so.6", "#1 pthread_cond_wait libc.so.6",
                                     "#2 take_job pool.c:1234 shop", "#3 start_thread libc.so.6",
                                     "#4 clone3 libc.so.6"])
        self.one(".fold").click()
        self.assertIn("futex_wait", self.text(".stack tr"))

    def test_the_graph_leads_to_a_stack_and_back_to_the_search(self) -> None:
        deadlock = saved("dumps-v1/deadlock.json")
        next(each for each in deadlock["processes"][0]["threads"] if each["name"] == "audit")["name"] = "\33<forged>\n"
        self.open(deadlock)
        self.assertRegex(self.text(".verdict .alarm"), r"^DEADLOCK \(proven")
        self.assertEqual(self.probe("arrows"), ['3 threads "worker-*" > 4713 "debit"', '4713 "debit" > 4714 "credit"',
                                                '4714 "credit" > 4713 "debit"', '4717 "worker-2" > 4714 "credit"'])
        self.one("#unfold").click()
        self.one("#unfold").click()
        self.press("/", "checksum", Keys.ENTER)
        self.assertEqual(self.texts(OPEN_HEADINGS), [r'Thread 4721 "\x1b<forged>\x0a"'])
        self.one(".box.proven", "credit").click()
        self.assertEqual(self.texts(OPEN_HEADINGS), ['Thread 4714 "credit"'])
        self.assertTrue(self.probe("isUncovered", self.one(OPEN_HEADINGS)))
        self.one(OPEN_HEADINGS).click()
        self.one(".box.proven", "credit").click()
        self.assertEqual(self.texts(OPEN_HEADINGS), ['Thread 4714 "credit"'])
        self.back()
        self.assertEqual(self.text("#found"), "1 thread matches")

    def test_the_graph_follows_waits_through_processes_and_out_of_the_dump(self) -> None:
        def waiter(tid: int, pid: int, owner: int | None) -> Json:
            return thread(tid, "t", [], wait={"kind": "mutex", "key": f"{pid}/{owner}", "ownership": "known",
                                              "owners": [{"pid": pid, "tid": owner}]})

        lost = thread(32, "t", [], wait={"kind": "mutex", "key": "k", "object": "lost", "ownership": "exited"})
        self.open(dump(process([waiter(10, 20, None), waiter(11, 10, 10)], name="a"), process([waiter(20, 10, None)]),
                       process([waiter(30, 30, 30), waiter(31, 99, 99), lost])))
        self.assertEqual(self.probe("arrows"), ['10 "t" > 20 "t"', '11 "t" > 10 "t"', '20 "t" > PID 10 a',
                                                '30 "t" > 30 "t"', '31 "t" > thread 99', '32 "t" > mutex lost',
                                                'PID 10 a > 10 "t"'])

    def test_an_idle_reader_of_its_own_pipe_is_not_drawn_behind_a_deadlock(self) -> None:
        deadlock = saved("dumps-v1/deadlock.json")
        bank = deadlock["processes"][0]
        wait = {"kind": "pipe", "object": "pipe:[1]", "ownership": "known", "owners": [{"pid": bank["pid"]}]}
        bank["threads"].append(thread(9000, "idle", [frame("read_job")], wait=wait))
        self.open(deadlock)
        self.assertEqual([arrow for arrow in self.probe("arrows") if "PID" in arrow],
                         [f'9000 "idle" > PID {bank["pid"]} {bank["name"]}'])

    def test_tasks_and_their_suspect(self) -> None:
        self.open(goroutines())
        self.assertIn("Suspect: goroutine 7", self.text(".verdict"))
        self.assertEqual(self.probe("arrows"), ["30 goroutines > mutex main.stock", "mutex main.stock ? goroutine 7"])
        self.one(".box.suspect").click()
        self.assertEqual(self.texts(".group:target .stack tr"),
                         ["#1 | main.restock | shop.go:12 | Go", "created by main.listen at shop.go:3"])
        for wanted, found in ("listen", "31 goroutines match"), ("main.stock", "30 goroutines match"), \
                             ("25", "1 goroutine matches"):
            self.search(wanted)
            self.assertEqual(self.text("#found"), found)

    def test_a_runtime_shows_its_own_frames_and_folds_its_machinery(self) -> None:
        frames = [libc("poll"), frame("_PyEval_EvalFrameDefault", internal=True),
                  frame("<module>", language="python", file="/srv/app.py", line=9), frame("Py_Main", internal=True)]
        self.open(dump(process([thread(5, "python3", frames)])))
        self.assertEqual(self.texts(".stack tr"), ["#0 | poll | libc.so.6", "#2 | <module> | app.py:9 | Python"])
        self.one(".fold", "Show 2 folded frames").click()
        self.assertEqual(len(self.texts(".stack tr")), 4)

    def test_a_frame_that_is_in_doubt_says_so(self) -> None:
        frames = [frame("lock_a", folded_with=["<forged>"]), frame("pass_on", tail_call=True),
                  frame("main", method="scan")]
        self.open(dump(process([thread(5, "t", frames)])))
        self.assertEqual(self.texts(".stack tr"),
                         ["#0 | lock_a (or <forged>) | shop", "#1 | pass_on | (tail call)", "#2 | main (guess) | shop"])

    def test_recursion_is_folded_across_machinery(self) -> None:
        call = [frame("descend", language="python"), frame("_PyEval_Vector", internal=True)]
        self.open(dump(process([thread(5, "python3", [*call * 50, frame("<module>", language="python")])])))
        self.assertEqual(self.texts(".stack tr"), ["#0 | descend | Python",
                                                   "... #2 to #98: the function above, 49 more times",
                                                   "#100 | <module> | Python"])

    def test_arguments_are_text_and_say_who_has_which(self) -> None:
        def greeter(tid: int) -> Json:
            return thread(tid, "t", [frame("greet", args=[{"name": "id", "value": str(tid)}, {"name": "mode"},
                                                          {"name": "text", "value": '"<forged>' + "x" * 200 + '"'}])])

        self.open("--args", dump(process([greeter(5), greeter(6)])))
        lines = ["mode=?", "id=5 (thread 5), 6 (thread 6)", f'text="<forged>{"x" * 200}"']
        self.assertEqual(self.texts(".stack tr"), ["#0 | greet | shop", *lines])
        self.one(".copy").click()
        self.assertEqual([line.strip() for line in self.paste().splitlines()[-3:]], lines)

    def test_a_crash_comes_first_with_its_whole_stack(self) -> None:
        self.open(saved("dumps-v1/core.json"))
        self.assertRegex(self.text(".verdict .alarm"), r"^KILLED by SIG")
        self.assertIn("took the fatal signal", self.text("#group0.proven[open] .heading"))
        self.assertEqual(self.texts("#group0 .stack td:first-child")[0], "#0")


class DumpOnPhone(Dump):
    size = PHONE
