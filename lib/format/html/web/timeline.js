// One lane for each thread, the busiest first. Choosing a lane narrows the flame graph to its thread.
"use strict";

(() => {
    const FIRST_LANES = 24, MOST_BARS = 256, SAMPLES_PER_BAR = 8, SVG = "http://www.w3.org/2000/svg";
    const [lanes, scope] = ["lanes", "scope"].map(id => document.getElementById(id));
    const sum = numbers => numbers.reduce((a, b) => a + b, 0);
    const threads = data.threads.map(thread => ({...thread, total: sum(thread.weights.map(pair => pair[1]))}))
                        .sort((a, b) => b.total - a.total || sum(b.timeline) - sum(a.timeline));
    const all = sum(data.weights);

    // A bar with room for only a sample or two would show the beat of the sampler, not the work of the thread.
    const slices = data.slice_s ? Math.round(data.duration_s / data.slice_s) || 1 : 1;
    const ticks = data.rate_hz * data.duration_s;
    const bars = Math.min(slices, MOST_BARS, ticks ? Math.ceil(ticks / SAMPLES_PER_BAR) : Infinity);
    const edge = bar => Math.round(bar * slices / bars);
    for (const thread of threads) {
        thread.bars = Array.from({length: bars}, (_, i) => {
            const events = sum(thread.timeline.slice(edge(i), i + 1 < bars ? edge(i + 1) : undefined));
            return events / (edge(i + 1) - edge(i));
        });
    }
    // In a profile, a full lane is a thread that ran at every tick.
    const tallest = ticks / slices || threads.reduce((most, thread) => Math.max(most, ...thread.bars), 0);

    function chart(thread) {
        const svg = document.createElementNS(SVG, "svg"), path = document.createElementNS(SVG, "path");
        svg.setAttribute("viewBox", `0 0 ${bars} 1`);
        svg.setAttribute("preserveAspectRatio", "none");
        const bar = (count, i) => count ? `M${i} 1v${-Math.max(count / tallest, 0.06)}h1V1z` : "";
        path.setAttribute("d", thread.bars.map(bar).join(""));
        svg.append(path);
        return svg;
    }

    function choose(lane, thread) {
        const chosen = lane.getAttribute("aria-pressed") !== "true";
        lanes.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", false);
        lane.setAttribute("aria-pressed", chosen);
        const weights = data.weights.map(() => 0);
        for (const [path, count] of thread.weights)
            weights[path] += count;
        scope.textContent = chosen ? `of thread ${thread.name}` : "";
        flame.show(chosen ? weights : data.weights);
    }

    function addLane(thread) {
        const lane = element("button", "lane", "");
        lane.title = `${thread.name}: ${thread.total.toLocaleString("en")} ${data.unit}`;
        lane.append(element("span", "code", thread.name), element("span", "", percent(thread.total / (all || 1))),
                    chart(thread));
        lane.addEventListener("click", () => choose(lane, thread));
        lanes.append(lane);
    }

    function axis() {
        const lane = element("div", "lane", ""), marks = element("div", "axis", "");
        for (let quarter = 0; quarter <= 4; quarter++)
            marks.append(element("span", "", Number((data.duration_s * quarter / 4).toPrecision(3)) + " s"));
        lane.append(element("span", "", ""), element("span", "", ""), marks);
        return lane;
    }

    lanes.append(axis());
    threads.slice(0, FIRST_LANES).forEach(addLane);
    if (threads.length > FIRST_LANES) {
        const more = element("button", "more", `Show all ${threads.length} threads`);
        more.addEventListener("click", () => {
            threads.slice(FIRST_LANES).forEach(addLane);
            more.remove();
        });
        lanes.after(more);
    }
})();
