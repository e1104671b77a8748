// The page of a profile, a count or a comparison: turns the reader's choices into a flame graph.
/* global ComparisonScale, FlameGraph, FrameTree, PageState, ProfileScale, SearchField, Timeline */
/* global byId, shortenCells, sum */
"use strict";

function weightsOf(data, thread) {
    if (!thread)
        return data.weights;
    const weights = data.weights.map(() => 0);
    for (const [path, count] of thread.weights)
        weights[path] += count;
    return weights;
}

function labelsWith(data, query) {
    return new Set([...data.labels.keys()].filter(label => query.matches(data.labels[label].name)));
}

// A stack counts once, however many of its frames match.
function describeMatches(scale, labels) {
    const {data, weights, comparing} = scale.tree;
    const paths = [...data.paths.keys()].filter(path => data.paths[path].some(label => labels.has(label)));
    const weigh = side => sum(paths.map(path => side[path]));
    const matched = {total: weigh(weights), before: comparing ? weigh(data.before) : 0};
    return matched.total || matched.before ? "Matched: " + scale.describe(matched) : "";
}

// A page that became shorter would scroll under the reader's hand.
function holdScroll() {
    document.body.style.minHeight = scrollY + innerHeight + "px";
}

class ProfilePage {
    constructor(data) {
        const state = new PageState(() => this.show());
        const zoom = node => state.push({zoom: node.path().map(each => each.label).join(".")});
        Object.assign(this, {data, state, search: new SearchField(state), flame: new FlameGraph(data, zoom)});
        shortenCells(document.querySelectorAll(".rows .key, .lead code"), this.flame.briefs);
        this.timeline = data.threads && new Timeline(data, thread => state.push({thread}));
        this.menus = [...document.querySelectorAll("select")];
        for (const menu of this.menus)
            menu.addEventListener("change", () => state.push({[menu.id]: menu.value, zoom: ""}));
        byId("reset").addEventListener("click", () => state.push({zoom: ""}));
        addEventListener("keydown", event => {
            if (event.key === "Escape" && event.target !== this.search.field)
                state.push({zoom: ""});
        });
    }

    // It is built anew only when it must be, which a search or a zoom never asks.
    scale(thread) {
        const choices = ["thread", "order", "widths"].map(name => this.state.get(name)), [, order, widths] = choices;
        if (String(choices) !== this.choices) {
            const tree = new FrameTree(this.data, weightsOf(this.data, thread), order === "callees");
            this.lastScale = tree.comparing ? new ComparisonScale(tree, widths) : new ProfileScale(tree);
            this.choices = String(choices);
        }
        return this.lastScale;
    }

    showThread() {
        const place = this.state.get("thread"), thread = /^\d+$/.test(place) && this.data.threads[place];
        this.timeline.show(thread ? place : "");
        byId("scope").textContent = thread ? `of thread ${thread.name}` : "";
        byId("unscoped").textContent = thread ? "in all threads" : "";
        return thread;
    }

    show() {
        holdScroll();
        const {data, state} = this, scale = this.scale(this.timeline && this.showThread());
        const focus = scale.tree.follow(state.get("zoom").split(".").filter(Boolean).map(Number));
        const query = this.search.show(state, each => describeMatches(scale, labelsWith(data, each)));
        for (const menu of this.menus)
            menu.value = state.get(menu.id);
        byId("reset").disabled = !focus.parent;
        this.flame.show(scale, focus, labelsWith(data, query));
    }
}

new ProfilePage(JSON.parse(byId("data").textContent)).state.load();
