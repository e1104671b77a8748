// Narrows a dump's stacks to those that hold some text, and opens the stack that a link leads to.
"use strict";

const [search, found, unfold] = ["search", "found", "unfold"].map(id => document.getElementById(id));
const groups = [...document.querySelectorAll(".group")];

function narrow() {
    const wanted = search.value.toLowerCase();
    const holds = node => node.textContent.toLowerCase().includes(wanted);
    let threads = 0, tasks = 0;
    for (const group of groups) {
        group.hidden = !holds(group);
        threads += group.hidden ? 0 : Number(group.dataset.threads ?? 0);
        tasks += group.hidden ? 0 : Number(group.dataset.tasks ?? 0);
        group.open ||= Boolean(wanted) && !group.hidden;
        for (const frame of group.hidden ? [] : group.querySelectorAll(".stack div"))
            frame.classList.toggle("match", Boolean(wanted) && holds(frame));
    }
    const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
    const matches = counted(threads, "thread") + (tasks ? ` and ${counted(tasks, "task")}` : "");
    found.textContent = !wanted ? "" : `${matches} ${threads === 1 && !tasks ? "matches" : "match"}`;
}

search.addEventListener("input", narrow);
unfold.addEventListener("click", () => {
    const open = unfold.textContent === "Unfold all";
    groups.forEach(group => group.open = open);
    unfold.textContent = open ? "Fold all" : "Unfold all";
});
for (const box of document.querySelectorAll(".box")) {
    box.title = box.textContent.trim();
    if (box.hash) {
        box.addEventListener("click", () => {
            search.value = "";
            narrow();
            document.querySelector(box.hash).open = true;
        });
    }
}
