// The list of the threads or tasks that share a stack.
/* global button, element */
/* exported isWanted, memberList */
"use strict";

const FIRST_ROWS = 5, MORE_ROWS = 500;
const COLUMNS = {
    host: "Host", count: "Count", id: "ID", name: "Name", pid: "PID", process: "Process",
    ran: "Last ran", age: "Waited", wait: "Wait",
};
const SEARCHED_FIELDS = ["host", "id", "name", "pid", "process", "object", "strings"];

function isWanted(member, query) {
    const isSearched = field => field in member && !(query.isNumber && field === "strings");
    return SEARCHED_FIELDS.some(field => isSearched(field) && query.matches(String(member[field])));
}

// Of a fleet, the first question is how many each host has. A search for a host then lists its threads.
function byHost(members) {
    const hosts = new Map();
    for (const {host} of members)
        hosts.set(host, (hosts.get(host) || 0) + 1);
    if (hosts.size < 2 || hosts.size === members.length)
        return members;
    return [...hosts].map(([host, count]) => ({host, count})).sort((a, b) => b.count - a.count);
}

function memberRow(member, fields, query) {
    const cells = fields.map(field => element("td", field, field in member ? String(member[field]) : ""));
    return element("tr", isWanted(member, query) ? "match" : "", ...cells);
}

function memberList(members, query) {
    const rows = byHost(members), fields = Object.keys(COLUMNS).filter(field => rows.some(row => field in row));
    const headings = element("tr", "", ...fields.map(field => element("th", "", COLUMNS[field])));
    const table = element("table", "", headings), more = button("more", "", () => extend(MORE_ROWS));

    function extend(count) {
        const shown = table.rows.length - 1, left = rows.length - shown - count;
        table.append(...rows.slice(shown, shown + count).map(row => memberRow(row, fields, query)));
        more.hidden = left <= 0;
        more.textContent = left > MORE_ROWS ? `List ${MORE_ROWS} more of ${left}` : `List the other ${left}`;
    }

    extend(rows.length <= FIRST_ROWS + 2 ? rows.length : FIRST_ROWS);
    return element("div", "members", element("div", "pane", table), more);
}
