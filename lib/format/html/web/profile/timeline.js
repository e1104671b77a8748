// One lane for each thread, the busiest first. Choosing a lane narrows the flame graph to its thread.
/* global button, byId, element, percent, setTabStop, sum, svgElement */
/* exported Timeline */
"use strict";

const FIRST_LANES = 6, MOST_BARS = 128, SAMPLES_PER_BAR = 8, LOWEST_BAR = 0.1;

// The slices at which the bars begin, and the end of the last. A bar with room for only a sample or two would show
// the beat of the sampler, not the work of the thread.
function barEdges(data) {
    const slices = data.slice_s ? Math.round(data.duration_s / data.slice_s) || 1 : 1;
    const ticks = data.rate_hz * data.duration_s;
    const bars = Math.min(slices, MOST_BARS, ticks ? Math.ceil(ticks / SAMPLES_PER_BAR) : Infinity);
    return Array.from({length: bars + 1}, (_, bar) => Math.round(bar * slices / bars));
}

// The events per slice in each bar.
function barsOf(timeline, edges) {
    const end = bar => bar + 2 < edges.length ? edges[bar + 1] : undefined;
    return edges.slice(0, -1).map((edge, bar) => sum(timeline.slice(edge, end(bar))) / (edges[bar + 1] - edge));
}

// A tick that comes late counts for those that it missed, so what overfills a bar belongs to the bars before it.
function spillBack(heights) {
    let excess = 0;
    return heights.reverse().map(height => {
        const wanted = height + excess;
        excess = Math.max(wanted - 1, 0);
        return Math.min(wanted, 1);
    }).reverse();
}

function laneChart(heights) {
    const svg = svgElement("svg", {viewBox: `0 0 ${heights.length} 1`, preserveAspectRatio: "none"});
    const bar = (height, i) => height ? `M${i} 1v${-Math.max(height, LOWEST_BAR)}h1V1z` : "";
    svg.append(svgElement("path", {d: heights.map(bar).join("")}));
    return svg;
}

function timeAxis(seconds) {
    const mark = quarter => element("span", "", Number((seconds * quarter / 4).toPrecision(3)) + " s");
    return element("div", "lane", element("div", "axis", ...[0, 1, 2, 3, 4].map(mark)));
}

class Timeline {
    // `choose` is called with a thread's place in the data as a string, or with "" for all threads.
    constructor(data, choose) {
        const edges = barEdges(data), view = byId("lanes");
        Object.assign(this, {data, choose, view, all: sum(data.weights), lanes: new Map()});
        this.threads = data.threads.map((thread, place) => ({
            name: thread.name, place: String(place), bars: barsOf(thread.timeline, edges),
            total: sum(thread.weights.map(([, count]) => count)), ran: sum(thread.timeline),
        })).sort((a, b) => b.ran - a.ran || b.total - a.total);
        // In a profile, a full bar is a thread that ran at every tick.
        this.fullBar = data.rate_hz * data.duration_s / edges[edges.length - 1] ||
                       this.threads.reduce((most, thread) => Math.max(most, ...thread.bars), 0);
        view.before(timeAxis(data.duration_s));
        view.addEventListener("keydown", event => this.move(event));
        view.addEventListener("focusin", event => setTabStop(view, event.target));
        byId("more").addEventListener("click", () => this.extend(Infinity));
        this.extend(FIRST_LANES);
    }

    extend(count) {
        for (const thread of this.threads.slice(this.lanes.size, count))
            this.lanes.set(thread.place, this.view.appendChild(this.lane(thread)));
        byId("more").hidden = this.lanes.size === this.threads.length;
        byId("more").textContent = `Show all ${this.threads.length} threads`;
    }

    lane(thread) {
        const lane = button("lane", "", () => this.choose(thread.place === this.chosen ? "" : thread.place));
        lane.tabIndex = this.lanes.size ? -1 : 0;
        lane.title = `${thread.name}: ${thread.total.toLocaleString("en")} ${this.data.unit}`;
        lane.setAttribute("aria-pressed", false);
        lane.append(element("span", "code", thread.name), element("span", "", this.figure(thread)),
                    laneChart(spillBack(thread.bars.map(events => events / (this.fullBar || 1)))));
        return lane;
    }

    // In a wall-clock profile all threads have the same share of the samples, which tells nothing. A thread that is
    // awake may be waiting for a CPU.
    figure({ran, total}) {
        const ticks = this.data.rate_hz * this.data.duration_s;
        return this.data.wall ? `awake ${percent(Math.min(ran / (ticks || 1), 1))}` : percent(total / (this.all || 1));
    }

    show(chosen) {
        this.chosen = chosen;
        if (chosen && !this.lanes.has(chosen))
            this.extend(Infinity);
        this.lanes.forEach((lane, place) => lane.setAttribute("aria-pressed", place === chosen));
    }

    move(event) {
        const next = {ArrowUp: event.target.previousSibling, ArrowDown: event.target.nextSibling}[event.key];
        if (next) {
            event.preventDefault();
            next.focus();
        }
    }
}
