about: A NAOqi 2.9 robot neither accepts nor refuses the old port.
robot: {model: pepper-2.9, faults: connection_hangs}
gives_up: [no answer, "tcps://127.0.0.1:9503 with --password"]
