# `timed LABEL REPEATS COMMAND` runs a command several times, and prints a line of JSON about it.
python
import json, time

class Timed(gdb.Command):
    def invoke(self, line, from_tty):
        label, repeats, command = line.split(None, 2)
        samples = []
        for _ in range(int(repeats)):
            start = time.perf_counter()
            output = gdb.execute(command, to_string=True)
            samples.append((time.perf_counter() - start) * 1000)
        print("TIMED", json.dumps({"label": label, "samples": samples, "output": output[-3000:]}))

Timed("timed", gdb.COMMAND_USER)

def show_memory():
    """Of the debugger, the engine and the program together, in MiB."""
    import gpudiff_gdb.engine
    from gpudiff_common.protocol.jobs import EngineStatus
    pids = ["self", gpudiff_gdb.engine.run(EngineStatus()).pid, gdb.selected_inferior().pid]
    pages = [int(open(f"/proc/{pid}/statm").read().split()[1]) for pid in pids]
    print("MEMORY", sum(pages) / 256)
end
