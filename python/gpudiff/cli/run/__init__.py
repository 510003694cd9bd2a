"""`gpudiff run`: a program under a file of checks, with nobody at the prompt."""
