"""`gpu-blame`: runs the program again to find who wrote an element. The work is in native/inferior/blame."""
