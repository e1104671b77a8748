# What must stay the same of a dump, with a line for each finding, thread and frame. New members of the JSON do not show.
(.findings[] | {kind, certainty, threads, victims, fingerprint}),
(.processes[].threads[]
    | {tid, syscall: .syscall.name, wait: (.wait | {kind, object, owners}), complete, stop_reason},
      (.frames[] | {pc, function, "module": .module, line, inlined, method}))
