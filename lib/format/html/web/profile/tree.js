// The stacks of a profile, merged into a tree of frames. `before` is the weight in the first of two profiles.
/* exported FrameTree */
"use strict";

class FrameNode {
    constructor(label, parent) {
        Object.assign(this, {label, parent, depth: parent ? parent.depth + 1 : 0, children: new Map()});
        this.total = this.self = this.before = 0;
    }

    child(label) {
        if (!this.children.has(label))
            this.children.set(label, new FrameNode(label, this));
        return this.children.get(label);
    }

    // From the root's child down to this node.
    path() {
        const nodes = [];
        for (let node = this; node.parent; node = node.parent)
            nodes.push(node);
        return nodes.reverse();
    }
}

class FrameTree {
    // `weights` has one number for each of the data's paths. An inverted tree has the callees at its root.
    constructor(data, weights, inverted) {
        Object.assign(this, {data, weights, inverted, comparing: "before" in data, root: new FrameNode(null, null)});
        data.paths.forEach((labels, i) => {
            const before = this.comparing ? data.before[i] : 0;
            if (weights[i] || before)
                this.add(inverted ? [...labels].reverse() : labels, weights[i], before);
        });
    }

    add(labels, weight, before) {
        const nodes = [this.root];
        labels.forEach((label, depth) => nodes.push(nodes[depth].child(label)));
        for (const node of nodes) {
            node.total += weight;
            node.before += before;
        }
        nodes.pop().self += weight;
    }

    // As far along the labels as this tree goes.
    follow(labels) {
        let node = this.root;
        while (node.children.has(labels[node.depth]))
            node = node.children.get(labels[node.depth]);
        return node;
    }

    nodes() {
        const nodes = [this.root];
        for (const node of nodes)
            node.children.forEach(child => nodes.push(child));
        return nodes;
    }

    share(node) {
        return node.total / (this.root.total || 1);
    }

    shareBefore(node) {
        return node.before / (this.root.before || 1);
    }

    change(node) {
        return this.share(node) - this.shareBefore(node);
    }
}
