// The page of a dump or a fleet: searches its groups, and opens the one that a link leads to.
/* global Group, PageState, SearchField, byId, counted, keepArrowsDrawn */
"use strict";

const MOST_OPENED = 20; // by a search

// "3 threads and 1 goroutine match"
function describeMatches(groups, query) {
    const counts = new Map();
    for (const group of groups) {
        const count = group.membersWith(query).length;
        if (count)
            counts.set(group.noun, count + (counts.get(group.noun) || 0));
    }
    const words = [...counts].map(([noun, count]) => counted(count, noun)).join(" and ");
    return words && `${words} ${counts.size === 1 && words.startsWith("1 ") ? "matches" : "match"}`;
}

function narrowGroups(groups, query) {
    let shown = 0;
    for (const group of groups) {
        shown += group.narrow(query);
        group.openForSearch(query.text ? shown <= MOST_OPENED : null);
    }
    byId("stacks").classList.toggle("searched", Boolean(query.text));
}

// The browser cannot scroll to a group that a search was hiding.
function followLink(groups) {
    const linked = groups.find(group => "#" + group.details.id === location.hash);
    if (linked) {
        linked.details.open = true;
        linked.details.scrollIntoView();
    }
}

function offerToOpenAll(groups) {
    const unfold = byId("unfold");
    unfold.addEventListener("click", () => {
        const open = unfold.classList.toggle("opened");
        groups.forEach(group => group.details.toggleAttribute("open", open));
        unfold.textContent = open ? "Close all" : "Open all";
    });
}

function start() {
    const groups = [...document.querySelectorAll(".group")].map(details => new Group(details));
    const state = new PageState(() => {
        narrowGroups(groups, search.show(state, query => describeMatches(groups, query)));
        if (!state.get("search"))
            followLink(groups);
    });
    const search = new SearchField(state);
    state.load();
    offerToOpenAll(groups);
    if (byId("drawing"))
        keepArrowsDrawn(byId("drawing"));
}

start();
