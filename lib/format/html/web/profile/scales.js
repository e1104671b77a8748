// What a frame's width and colour stand for, in one profile and in a comparison of two.
/* global percent */
/* exported ProfileScale, ComparisonScale */
"use strict";

const LEAST_VIVID_CHANGE = 0.05; // so that noise stays pale where nothing has changed

// A number from 0 to 1 that is always the same for one text.
function scatter(text) {
    return [...text].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1009, 7) / 1009;
}

// "1,200 samples (65.0%)"
function amount(count, unit, share) {
    return `${count.toLocaleString("en")} ${count === 1 ? unit.replace(/s$/, "") : unit} (${percent(share)})`;
}

class ProfileScale {
    constructor(tree) {
        this.tree = tree;
    }

    size(node) {
        return this.tree.share(node);
    }

    colour(node) {
        const label = this.tree.data.labels[node.label];
        if (label && label.runtime)
            return `hsl(${100 + 20 * scatter(label.name)} 55% 74%)`;
        if (!label || !(label.module || label.kernel))
            return "hsl(220 10% 84%)";
        const hue = label.kernel ? 200 : 14 + 38 * scatter(label.module), shade = scatter(label.name);
        return `hsl(${hue + 8 * shade} 86% ${68 + 12 * shade}%)`;
    }

    describe({total, self}) {
        const {data, root, inverted} = this.tree, all = amount(total, data.unit, total / root.total);
        return inverted || self === undefined ? all : `${all}; self ${percent(self / root.total)}`;
    }
}

class ComparisonScale {
    // `widths` is "before", "after", or "" for both. With both, what has gone is as visible as what is new.
    constructor(tree, widths) {
        const largest = (most, node) => Math.max(most, Math.abs(tree.change(node)));
        Object.assign(this, {tree, widths, largestChange: tree.nodes().reduce(largest, LEAST_VIVID_CHANGE)});
    }

    size(node) {
        const before = this.tree.shareBefore(node), after = this.tree.share(node);
        return this.widths === "before" ? before : this.widths === "after" ? after : before + after;
    }

    colour(node) {
        const change = this.tree.change(node), strength = Math.sqrt(Math.abs(change) / this.largestChange);
        return `hsl(${change > 0 ? 4 : 214} ${90 * strength}% ${89 - 22 * strength}%)`;
    }

    describe(node) {
        const {tree} = this, change = tree.change(node);
        return `${amount(node.before, tree.data.unit, tree.shareBefore(node))} before, ` +
               `${amount(node.total, tree.data.unit, tree.share(node))} after, ` +
               `${change > 0 ? "+" : ""}${(100 * change).toFixed(1)} points`;
    }
}
