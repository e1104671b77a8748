// Draws the flame graph, and follows the pointer and the keys in it.
/* global briefNames, byId, counted, element, fitName, layOut, neighbour, setTabStop, tellingRows */
/* exported FlameGraph */
"use strict";

const ROW_HEIGHT = 20, NARROWEST_BOX = 1, BOX_PADDING = 6; // in pixels

function letterWidth(view) {
    const context = document.createElement("canvas").getContext("2d"), style = getComputedStyle(view);
    context.font = `${style.fontSize} ${style.fontFamily}`;
    return context.measureText("m").width;
}

class FlameGraph {
    // `zoom` is called with the node that is to fill the graph.
    constructor(data, zoom) {
        Object.assign(this, {data, view: byId("flame"), briefs: briefNames(data.labels.map(label => label.name))});
        this.letterWidth = letterWidth(this.view);
        this.nodeOf = new WeakMap();
        this.onBox("click", zoom);
        this.onBox("mouseover", (node, event) => event.target.setAttribute("title", this.tell(node)));
        this.onBox("focusin", (node, event) => {
            setTabStop(this.view, event.target);
            this.tell(node);
        });
        this.onBox("keydown", (node, event) => this.move(node, event));
        this.view.addEventListener("mouseleave", () => this.tell(this.focus));
        byId("deeper").addEventListener("click", () => this.showAllRows(!this.allRows));
        addEventListener("resize", () => this.view.clientWidth !== this.pixels && this.draw());
    }

    onBox(type, handle) {
        this.view.addEventListener(type, event => {
            if (this.nodeOf.has(event.target))
                handle(this.nodeOf.get(event.target), event);
        });
    }

    // `matches` is a set of labels.
    show(scale, focus, matches) {
        Object.assign(this, {scale, focus, matches});
        this.draw();
    }

    showAllRows(all) {
        this.allRows = all;
        this.draw();
    }

    draw() {
        const hadFocus = this.view.contains(document.activeElement), boxes = document.createDocumentFragment();
        this.pixels = this.view.clientWidth;
        this.rows = layOut(this.scale, this.focus, NARROWEST_BOX / this.pixels);
        const telling = tellingRows(this.rows, this.focus), shown = this.allRows ? this.rows.length : telling;
        this.buttons = new Map(this.rows.slice(0, shown).flat().map(box => [box.node, this.button(box)]));
        this.buttons.forEach(made => boxes.append(made));
        this.view.replaceChildren(boxes);
        this.view.style.height = shown * ROW_HEIGHT + "px";
        this.offerRows(this.rows.length - telling);
        setTabStop(this.view, this.buttons.get(this.focus));
        if (hadFocus)
            this.buttons.get(this.focus).focus({preventScroll: true});
        this.tell(this.focus);
    }

    offerRows(count) {
        byId("deeper").hidden = !count;
        byId("deeper").textContent = `${this.allRows ? "Hide" : "Show"} ${counted(count, "deeper row")}`;
    }

    button({node, left, width}) {
        const name = this.nameOf(node), room = Math.floor((width * this.pixels - BOX_PADDING) / this.letterWidth);
        const made = element("button", "", fitName(name, this.briefs.get(name) || name, room));
        made.tabIndex = -1;
        made.setAttribute("aria-label", name);
        made.classList.toggle("above", node.depth < this.focus.depth);
        made.classList.toggle("match", this.matches.has(node.label));
        Object.assign(made.style, {left: `${100 * left}%`, width: `${100 * width}%`});
        made.style.top = `${node.depth * ROW_HEIGHT}px`;
        made.style.setProperty("--colour", this.scale.colour(node));
        this.nodeOf.set(made, node);
        return made;
    }

    nameOf(node) {
        return node.parent ? this.data.labels[node.label].name : "all";
    }

    // Puts a node's name and numbers above the graph, and returns them.
    tell(node) {
        const module = node.parent && this.data.labels[node.label].module;
        const name = this.nameOf(node) + (module ? ` (${module})` : "");
        const numbers = this.scale.size(this.scale.tree.root) ? this.scale.describe(node) : `No ${this.data.unit}`;
        byId("detail").replaceChildren(element("b", "", name), element("span", "", numbers));
        return `${name}\n${numbers}`;
    }

    move(node, event) {
        if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey)
            return;
        event.preventDefault();
        const next = neighbour(this.rows, node, event.key);
        if (next && !this.buttons.has(next.node))
            this.showAllRows(true);
        if (next)
            this.buttons.get(next.node).focus();
    }
}
