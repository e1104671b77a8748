// The flame graph of a profile, a count or a comparison. Names reach the page through textContent alone.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

function percent(share) {
    return (100 * share).toFixed(1) + "%";
}

function element(tag, className, text) {
    return Object.assign(document.createElement(tag), {className, textContent: text});
}

const flame = (() => {
    const ROW_HEIGHT = 20, NARROWEST_BOX = 1, NARROWEST_TEXT = 24;
    const [view, detail, search, found, reset, order, widths] =
        ["flame", "detail", "search", "found", "reset", "order", "widths"].map(id => document.getElementById(id));
    const comparing = "before" in data;
    const nodeOf = new WeakMap();
    let weights = data.weights, root, focus, largestChange, matches = new Set();

    function newNode(label, parent) {
        return {label, parent, depth: parent ? parent.depth + 1 : 0, children: new Map(), total: 0, self: 0, before: 0};
    }

    function addPath(labels, weight, before) {
        let node = root;
        for (let i = 0;; i++) {
            node.total += weight;
            node.before += before;
            if (i === labels.length)
                break;
            if (!node.children.has(labels[i]))
                node.children.set(labels[i], newNode(labels[i], node));
            node = node.children.get(labels[i]);
        }
        node.self += weight;
    }

    function build() {
        root = focus = newNode(null, null);
        data.paths.forEach((labels, i) => {
            const before = comparing ? data.before[i] : 0;
            if (weights[i] || before)
                addPath(order.value === "callees" ? [...labels].reverse() : labels, weights[i], before);
        });
        largestChange = 0.05; // so that noise stays pale where nothing has changed
        for (const pending = comparing ? [root] : []; pending.length;) {
            const node = pending.pop();
            largestChange = Math.max(largestChange, Math.abs(change(node)));
            node.children.forEach(child => pending.push(child));
        }
        find();
    }

    const nameOf = node => node.parent ? data.labels[node.label].name : "all";
    const share = node => node.total / (root.total || 1);
    const shareBefore = node => node.before / (root.before || 1);
    const change = node => share(node) - shareBefore(node);

    // With both sides in a box's width, what has gone is as visible as what is new.
    function size(node) {
        if (!comparing || widths.value === "after")
            return share(node);
        return widths.value === "before" ? shareBefore(node) : share(node) + shareBefore(node);
    }

    function colour(node) {
        if (comparing) {
            const strength = Math.sqrt(Math.abs(change(node)) / largestChange);
            return `hsl(${change(node) > 0 ? 4 : 214} ${90 * strength}% ${89 - 22 * strength}%)`;
        }
        const label = data.labels[node.label];
        if (!label || !(label.module || label.kernel))
            return "hsl(220 10% 84%)";
        const scatter = text => [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 1009, 7) / 1009;
        const hue = label.kernel ? 200 : 14 + 38 * scatter(label.module);
        return `hsl(${hue + 8 * scatter(label.name)} 86% ${68 + 12 * scatter(label.name)}%)`;
    }

    function describe(node) {
        const module = node.parent && data.labels[node.label].module;
        const name = nameOf(node) + (module ? ` (${module})` : "");
        if (comparing) {
            const points = (change(node) > 0 ? "+" : "") + (100 * change(node)).toFixed(1);
            return `${name}: ${percent(shareBefore(node))} before, ${percent(share(node))} after, ${points} points`;
        }
        const self = order.value === "callees" ? "" : `; self ${percent(node.self / root.total)}`;
        return `${name}: ${node.total.toLocaleString("en")} ${data.unit}, ${percent(share(node))}${self}`;
    }

    function box(node, left, width, pixels) {
        const button = element("button", "", width * pixels >= NARROWEST_TEXT ? nameOf(node) : "");
        button.classList.toggle("above", node.depth < focus.depth);
        button.classList.toggle("match", matches.has(node.label));
        Object.assign(button.style, {
            left: 100 * left + "%",
            width: 100 * width + "%",
            top: node.depth * ROW_HEIGHT + "px",
            background: colour(node),
        });
        nodeOf.set(button, node);
        return button;
    }

    function draw() {
        const boxes = document.createDocumentFragment(), pixels = view.clientWidth;
        for (let node = focus.parent; node; node = node.parent)
            boxes.prepend(box(node, 0, 1, pixels));
        let deepest = focus.depth;
        for (const pending = size(focus) ? [[focus, 0]] : []; pending.length;) {
            let [node, left] = pending.pop();
            boxes.append(box(node, left, size(node) / size(focus), pixels));
            deepest = Math.max(deepest, node.depth);
            for (const child of [...node.children.values()].sort((a, b) => size(b) - size(a))) {
                const width = size(child) / size(focus);
                if (width * pixels < NARROWEST_BOX)
                    break;
                pending.push([child, left]);
                left += width;
            }
        }
        view.replaceChildren(boxes);
        view.style.height = (deepest + 1) * ROW_HEIGHT + "px";
        reset.disabled = focus === root;
        detail.textContent = size(root) ? describe(focus) : `No ${data.unit}.`;
    }

    // A stack counts once, however many of its frames match.
    function matchedShare(side) {
        let matched = 0, all = 0;
        data.paths.forEach((labels, i) => {
            all += side[i];
            if (labels.some(label => matches.has(label)))
                matched += side[i];
        });
        return percent(matched / (all || 1));
    }

    function find() {
        const wanted = search.value.toLowerCase();
        matches = new Set();
        data.labels.forEach((label, i) => {
            if (wanted && label.name.toLowerCase().includes(wanted))
                matches.add(i);
        });
        if (!matches.size)
            found.textContent = wanted ? "no match" : "";
        else if (comparing)
            found.textContent = `${matchedShare(data.before)} before, ${matchedShare(weights)} after`;
        else
            found.textContent = `${matchedShare(weights)} of ${data.unit} match`;
        draw();
    }

    function zoom(node) {
        focus = node;
        draw();
    }

    function point(event) {
        const node = nodeOf.get(event.target);
        if (node)
            event.target.title = detail.textContent = describe(node);
    }

    view.addEventListener("click", event => nodeOf.has(event.target) && zoom(nodeOf.get(event.target)));
    view.addEventListener("mouseover", point);
    view.addEventListener("focusin", point);
    reset.addEventListener("click", () => zoom(root));
    search.addEventListener("input", find);
    order.addEventListener("change", build);
    widths?.addEventListener("change", () => zoom(root));
    window.addEventListener("resize", draw);
    document.addEventListener("keydown", event => {
        if (event.key === "Escape") {
            zoom(root);
        } else if (event.key === "/" && event.target !== search) {
            event.preventDefault();
            search.focus();
        }
    });
    build();

    return {
        // Shows other weights, one for each path.
        show(chosen) {
            weights = chosen;
            build();
        },
    };
})();
