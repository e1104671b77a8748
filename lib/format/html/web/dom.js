// Small helpers for every page. A target's text reaches a page only as a text node or as an attribute's value.
/* exported byId, element, svgElement, button, counted, percent, sum, setTabStop */
"use strict";

function byId(id) {
    return document.getElementById(id);
}

// Each of `children` is a node or a string.
function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), {className});
    made.append(...children);
    return made;
}

function svgElement(tag, attributes) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes))
        made.setAttribute(name, value);
    return made;
}

function button(className, label, onClick) {
    const made = element("button", className, label);
    made.addEventListener("click", onClick);
    return made;
}

// "1 thread", "1,200 threads"
function counted(count, noun) {
    return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(share) {
    return (100 * share).toFixed(1) + "%";
}

function sum(numbers) {
    return numbers.reduce((total, number) => total + number, 0);
}

// Of the many buttons in `container`, the Tab key reaches only one. The arrow keys lead to the others.
function setTabStop(container, stop) {
    for (const other of container.querySelectorAll("[tabindex='0']"))
        other.tabIndex = -1;
    stop.tabIndex = 0;
}
