// Joins the boxes of the wait-for graph, wherever the browser has put them.
/* global byId, svgElement */
/* exported keepArrowsDrawn */
"use strict";

const INNER_BEND = 28, OUTER_BEND = 48, STEM_INSET = 10; // in pixels

function edgesOf(box) {
    const {offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height} = box;
    return {left, right: left + width, bottom: top + height, y: share => top + share * height};
}

// A route is the four points of a Bézier curve, and the angle of its head. This one leads to an earlier column.
function routeAcross(from, to) {
    const middle = (from.left + to.right) / 2, [startY, endY] = [from.y(0.5), to.y(0.5)];
    return {points: [[from.left, startY], [middle, startY], [middle, endY], [to.right, endY]], angle: 180};
}

// On a narrow screen, a waiter is indented below the one that it waits for.
function routeUp(from, to) {
    const corner = [to.left + STEM_INSET, from.y(0.5)];
    return {points: [[from.left, corner[1]], corner, corner, [corner[0], to.bottom]], angle: -90};
}

// Around the left. It leaves low and arrives high, so that the arrows of a cycle lie within each other.
function routeAround(from, to) {
    const [startY, endY] = [from.y(0.7), to.y(0.3)];
    const bend = Math.min(from.left, to.left) - (endY > startY ? INNER_BEND : OUTER_BEND);
    return {points: [[from.left, startY], [bend, startY], [bend, endY], [to.left, endY]], angle: 0};
}

function route(from, to) {
    if (to.right < from.left)
        return routeAcross(from, to);
    return to.left < from.left && to.bottom < from.bottom ? routeUp(from, to) : routeAround(from, to);
}

function arrow(from, to) {
    const {points: [start, ...rest], angle} = route(edgesOf(from), edgesOf(to));
    const certainty = ["proven", "suspected"].find(name => [from, to].every(box => box.matches(".cycle." + name)));
    const made = svgElement("g", {class: from.matches(".lock") ? "guess" : certainty || "plain"});
    const transform = `translate(${rest[2]}) rotate(${angle})`;
    made.append(svgElement("path", {class: "edge", d: `M${start}C${rest}`}),
                svgElement("path", {class: "head", d: "M0 0L-8 -4v8z", transform}));
    return made;
}

function keepArrowsDrawn(drawing) {
    const svg = drawing.insertBefore(svgElement("svg", {"aria-hidden": true}), drawing.firstChild);
    const arrowsFrom = box => box.dataset.to.split(" ").filter(Boolean).map(id => arrow(box, byId(id)));
    const draw = () => svg.replaceChildren(...[...drawing.querySelectorAll(".box")].flatMap(arrowsFrom));
    new ResizeObserver(draw).observe(drawing);
}
