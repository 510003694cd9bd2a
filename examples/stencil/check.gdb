# Stops at the first step that differs from the recording.
gpu-watch step_done plate@(n,n) run:good
