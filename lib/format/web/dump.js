// Narrows a dump's stacks to those that hold some text, and opens the stack that a link leads to.
"use strict";

const [search, found] = ["search", "found"].map(id => document.getElementById(id));
const groups = [...document.querySelectorAll(".group")];

function narrow() {
    const wanted = search.value.toLowerCase();
    const holds = node => node.textContent.toLowerCase().includes(wanted);
    let threads = 0;
    for (const group of groups) {
        group.hidden = !holds(group);
        threads += group.hidden ? 0 : Number(group.dataset.threads);
        group.open ||= Boolean(wanted) && !group.hidden;
        for (const frame of group.querySelectorAll("tr"))
            frame.classList.toggle("match", Boolean(wanted) && holds(frame));
    }
    found.textContent = !wanted ? "" : threads === 1 ? "1 thread matches" : `${threads} threads match`;
}

search.addEventListener("input", narrow);
document.addEventListener("click", event => {
    const group = document.getElementById(event.target.closest("a")?.getAttribute("href").slice(1));
    if (group) {
        search.value = "";
        narrow();
        group.open = true;
    }
});
