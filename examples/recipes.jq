# Questions to ask of a dump. With this file in FOLDER:
#
#     vstack --json 4711 | jq -r -L FOLDER 'include "recipes"; verdict'

# One line for each finding.
def verdict: .findings[] | "\(.kind) (\(.certainty)): \(.summary)";

# The PIDs of the processes on a proven deadlock: those to restart.
def deadlocked_pids: [.findings[] | select(.kind == "deadlock" and .certainty == "proven") | .threads[].pid] | unique[];

# Who waits for whom.
def waiters:
    .processes[].threads[] | select(.wait.owners[0])
    | "\(.tid) \(.name) waits for \(.wait.kind) \(.wait.object), held by \([.wait.owners[] | .tid // .pid] | join(" "))";

# How many threads wait for each kind of thing, most first.
def wait_counts:
    [.processes[].threads[] | .wait.kind // "none"] | group_by(.) | sort_by(-length)[] | "\(length) \(.[0])";

# The threads that are inside a function whose name matches: inside("^malloc$").
def inside($pattern): .processes[].threads[] | select(any(.frames[]; .function // "" | test($pattern))) | .tid;

# Programs and libraries that were deleted or replaced since they were loaded, as by an upgrade.
def stale_modules: [.processes[].modules[] | select(.deleted) | .path] | unique[];
