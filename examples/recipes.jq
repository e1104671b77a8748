# Questions to ask of a dump. With this file in FOLDER:
#
#     vstack --json 4711 | jq -r -L FOLDER 'include "recipes"; verdict'

# In the JSON of a fleet, an ID comes after the name of its host.
def on_host($text): if has("dump") then "\(.host // "dump \(.dump)"): \($text)" else $text end;

# The threads, each with its host if it is in a fleet.
def threads: .processes[] | with_entries(select(.key | IN("host", "dump"))) + .threads[];

# One line for each finding.
def verdict: .findings[] | on_host("\(.kind) (\(.certainty)): \(.summary)");

# In a fleet, one line for each bug, with the hosts that have it.
def bugs: .findings | group_by(.fingerprint)[] | "\(.[0].fingerprint) \(.[0].kind): \(map(.host) | unique | join(" "))";

# The PIDs of the processes on a proven deadlock: those to restart.
def deadlocked_pids:
    [.findings[] | select(.kind == "deadlock" and .certainty == "proven") | .threads[] | on_host(.pid)] | unique[];

# Who waits for whom.
def waiters:
    threads | select(.wait.owners[0]) | ([.wait.owners[] | .tid // .pid] | join(" ")) as $owners
    | on_host("\(.tid) \(.name) waits for \(.wait.kind) \(.wait.object), held by \($owners)");

# How many threads wait for each kind of thing, most first.
def wait_counts:
    [.processes[].threads[] | .wait.kind // "none"] | group_by(.) | sort_by(-length)[] | "\(length) \(.[0])";

# The threads that are inside a function whose name matches: inside("^malloc$").
def inside($pattern): threads | select(any(.frames[]; .function // "" | test($pattern))) | on_host(.tid);

# Programs and libraries that were deleted or replaced since they were loaded, as by an upgrade.
def stale_modules: [.processes[].modules[] | select(.deleted) | .path] | unique[];
